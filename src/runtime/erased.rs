//! Hides a runtime's type, so that the states need no type parameter.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::executor::BoxFuture;
use super::{Case, ComputerUseRuntime, Permit, Standing, View};
use crate::Result;
use crate::contracts::{
    Action, ActionPreview, Approval, ControlLease, ExecutionCapability, ExecutionReceipt, Halt,
    Identity, ReservationScope, TargetReservation, VerificationOutcome,
};

type Reply<'a, T> = BoxFuture<'a, Result<T>>;

/// Declares each method once, for the trait and for its one implementation.
macro_rules! erased_runtime {
    ($(fn $name:ident $(<$life:lifetime>)? ($($parameter:tt)*) -> $reply:ty $body:block)*) => {
        /// The methods that take `Arc<Self>` own all that they use, and can outlive their caller.
        pub(crate) trait ErasedRuntime: Send + Sync {
            $(fn $name $(<$life>)? ($($parameter)*) -> $reply;)*
        }

        impl<R: ComputerUseRuntime> ErasedRuntime for R {
            // Called inside the box, so that even a method that is not `async fn` runs, and
            // panics, only when it is polled.
            $(fn $name $(<$life>)? ($($parameter)*) -> $reply { Box::pin(async move $body) })*
        }
    };
}

erased_runtime! {
    fn admit<'a>(&'a self, identity: &'a Identity) -> Reply<'a, ()> {
        R::admit(self, identity).await
    }

    fn capabilities<'a>(&'a self, identity: &'a Identity, action: &'a Action)
        -> Reply<'a, Vec<ExecutionCapability>>
    {
        self.discover_capabilities(identity, action).await
    }

    fn observe<'a>(&'a self, identity: &'a Identity, action: &'a Action, view: View)
        -> Reply<'a, Option<Value>>
    {
        R::observe(self, identity, action, view).await
    }

    fn preview<'a>(&'a self, identity: &'a Identity, action: &'a Action) -> Reply<'a, ActionPreview> {
        self.preview_action(identity, action).await
    }

    fn refresh<'a>(&'a self, identity: &'a Identity, action: &'a Action) -> Reply<'a, ActionPreview> {
        self.refresh_action(identity, action).await
    }

    fn confirm<'a>(&'a self, case: &'a Case, approval: &'a Approval) -> Reply<'a, ()> {
        self.confirm_approval(case.envelope(), approval).await
    }

    fn standing<'a>(&'a self, case: &'a Case, wait: Duration) -> Reply<'a, Standing> {
        R::standing(self, &case.mandate.identity, &case.action, &case.preview, wait).await
    }

    fn verify<'a>(&'a self, case: &'a Case, receipt: &'a ExecutionReceipt)
        -> Reply<'a, VerificationOutcome>
    {
        R::verify(self, case.envelope(), receipt).await
    }

    fn reserve(self: Arc<Self>, case: Arc<Case>, scope: ReservationScope)
        -> Reply<'static, TargetReservation>
    {
        self.reserve_target(case.envelope(), scope).await
    }

    fn lease(self: Arc<Self>, case: Arc<Case>) -> Reply<'static, ControlLease> {
        self.acquire_lease(case.envelope()).await
    }

    fn execute(self: Arc<Self>, permit: Permit) -> Reply<'static, ExecutionReceipt> {
        self.execute_action(permit).await
    }

    fn free_lease(self: Arc<Self>, lease: Arc<ControlLease>) -> Reply<'static, ()> {
        self.release_lease(&lease).await
    }

    fn free_target(self: Arc<Self>, case: Arc<Case>, reservation: Arc<TargetReservation>)
        -> Reply<'static, ()>
    {
        self.release_target(&case.mandate.identity, &reservation).await
    }

    fn halt(self: Arc<Self>, identity: Identity, halt: Halt) -> Reply<'static, ()> {
        R::halt(&self, &identity, halt).await
    }
}
