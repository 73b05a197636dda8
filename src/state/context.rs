//! What every state carries.

use std::sync::Arc;
use std::time::Duration;

use super::Cleanups;
use crate::Result;
use crate::contracts::Approval;
use crate::runtime::executor::BoxFuture;
use crate::runtime::{Call, Case, ErasedRuntime, Mandate, Span};

/// What one governor shares with all its actions.
pub(crate) struct Context {
    pub(crate) runtime: Arc<dyn ErasedRuntime>,
    pub(crate) mandate: Arc<Mandate>,
    pub(crate) cleanups: Arc<Cleanups>,
    pub(crate) call_limit: Duration,
}

impl Context {
    pub(crate) fn call<'a, T>(
        &self,
        name: &'static str,
        span: &Span,
        future: BoxFuture<'a, Result<T>>,
    ) -> Call<'a, T> {
        Call::new(name, self.call_limit, span, future)
    }
}

/// One action on its way through the states.
#[derive(Clone)]
pub(super) struct Job {
    pub(super) context: Arc<Context>,
    pub(super) case: Arc<Case>,
    pub(super) approval: Option<Arc<Approval>>,
}

impl Job {
    pub(super) fn runtime(&self) -> Arc<dyn ErasedRuntime> {
        Arc::clone(&self.context.runtime)
    }

    pub(super) fn call<'a, T>(
        &self,
        name: &'static str,
        future: BoxFuture<'a, Result<T>>,
    ) -> Call<'a, T> {
        self.context.call(name, &self.case.span, future)
    }

    pub(super) fn check_in_force(&self) -> Result<()> {
        self.case.check_in_force(self.case.mandate.now())
    }

    pub(super) fn is_mutation(&self) -> bool {
        self.case.envelope().action_class.is_mutation()
    }
}
