//! Spans: one for each action, and inside it one for each runtime call.

pub(crate) use imp::Span;

#[cfg(feature = "tracing")]
mod imp {
    use crate::contracts::{Action, Identity};

    #[derive(Clone)]
    pub(crate) struct Span(tracing::Span);

    impl Span {
        pub(crate) fn current() -> Self {
            Self(tracing::Span::current())
        }

        pub(crate) fn of_action(identity: &Identity, action: &Action) -> Self {
            Self(tracing::info_span!(
                target: "deskgate",
                "action",
                action_id = %action.id(),
                tool = %action.tool(),
                session_id = %identity.session_id,
                principal_id = %identity.principal_id,
                tenant_id = identity.tenant_id.as_ref().map(display),
                agent_id = identity.agent_id.as_ref().map(display),
                execution_group_id = identity.execution_group_id.as_ref().map(display),
                correlation_id = identity.correlation_id.as_ref().map(display),
            ))
        }

        pub(crate) fn of_call(&self, call: &'static str) -> Self {
            Self(tracing::info_span!(target: "deskgate", parent: &self.0, "call", call))
        }

        pub(crate) fn in_scope<T>(&self, work: impl FnOnce() -> T) -> T {
            self.0.in_scope(work)
        }
    }
}

#[cfg(not(feature = "tracing"))]
mod imp {
    use crate::contracts::{Action, Identity};

    #[derive(Clone)]
    pub(crate) struct Span;

    impl Span {
        pub(crate) fn current() -> Self {
            Self
        }

        pub(crate) fn of_action(_: &Identity, _: &Action) -> Self {
            Self
        }

        pub(crate) fn of_call(&self, _: &'static str) -> Self {
            Self
        }

        pub(crate) fn in_scope<T>(&self, work: impl FnOnce() -> T) -> T {
            work()
        }
    }
}
