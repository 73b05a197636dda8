use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use crate::contracts::{
    Action, ActionEnvelope, ActionPreview, Approval, ControlLease, ExecutionReceipt, Identity,
    ReservationScope, TargetReservation, VerificationOutcome,
};
use crate::runtime::Standing;
use crate::{ComputerUseRuntime, Permit, Result};

/// The runtime on trial, which the checks reach both through a governor and behind its back.
pub(super) struct Shared<R> {
    pub(super) runtime: R,
    /// Lets any approval through to `execute_action`, as a careless client would.
    pub(super) is_credulous: AtomicBool,
}

macro_rules! forward {
    ($($method:ident($($name:ident: $type:ty),*) -> $reply:ty;)*) => {$(
        async fn $method(&self, $($name: $type),*) -> Result<$reply> {
            self.0.runtime.$method($($name),*).await
        }
    )*};
}

pub(super) struct Handle<R>(pub(super) Arc<Shared<R>>);

impl<R: ComputerUseRuntime> ComputerUseRuntime for Handle<R> {
    forward! {
        admit(identity: &Identity) -> ();
        preview_action(identity: &Identity, action: &Action) -> ActionPreview;
        refresh_action(identity: &Identity, action: &Action) -> ActionPreview;
        standing(identity: &Identity, action: &Action, preview: &ActionPreview, wait: Duration) -> Standing;
        reserve_target(envelope: &ActionEnvelope, scope: ReservationScope) -> TargetReservation;
        acquire_lease(envelope: &ActionEnvelope) -> ControlLease;
        execute_action(permit: Permit) -> ExecutionReceipt;
        verify(envelope: &ActionEnvelope, receipt: &ExecutionReceipt) -> VerificationOutcome;
        release_lease(lease: &ControlLease) -> ();
        release_target(identity: &Identity, reservation: &TargetReservation) -> ();
    }

    async fn confirm_approval(&self, envelope: &ActionEnvelope, approval: &Approval) -> Result<()> {
        if self.0.is_credulous.load(SeqCst) {
            return Ok(());
        }
        self.0.runtime.confirm_approval(envelope, approval).await
    }
}
