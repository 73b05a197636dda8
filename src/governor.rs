use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use crate::contracts::{Action, Halt, Identity, Observations, Scope};
use crate::runtime::{
    Call, Clock, ComputerUseRuntime, ErasedRuntime, Mandate, Span, SystemClock, View, join,
};
use crate::state::{Checkpoint, Cleanups, Context, FailureHook, Outcome, Preview, Resumed};
use crate::{ComputerUseError, Result};

/// The agent's handle: it proposes actions for one [`Identity`]. Clones share everything.
///
/// It can give authority up, and has no way to gain any: it cannot approve, change policy or lift
/// a stop. Those belong to the [`Supervisor`](crate::Supervisor).
#[derive(Clone)]
pub struct Governor {
    context: Arc<Context>,
}

impl Governor {
    /// Opens a governor with the default settings.
    ///
    /// # Errors
    ///
    /// As [`GovernorBuilder::open`].
    pub async fn open(runtime: impl ComputerUseRuntime, identity: Identity) -> Result<Self> {
        Self::builder(runtime, identity).open().await
    }

    /// Starts a governor with settings of your own.
    pub fn builder(runtime: impl ComputerUseRuntime, identity: Identity) -> GovernorBuilder {
        GovernorBuilder {
            runtime: Arc::new(runtime),
            identity,
            clock: Arc::new(SystemClock),
            call_limit: Duration::from_secs(5 * 60),
            hook: None,
        }
    }

    /// The identity that it opened with.
    pub fn identity(&self) -> &Identity {
        &self.context.mandate.identity
    }

    /// Proposes an action. Nothing is held or changed.
    ///
    /// # Errors
    ///
    /// If the scope is missing, the runtime fails, or its preview is stale or of something else.
    pub async fn preview(&self, action: Action) -> Result<Preview> {
        let span = Span::of_action(self.identity(), &action);
        Preview::propose(&self.context, action, span).await
    }

    /// Gathers the capabilities, the visual view and the semantic view for an action, concurrently.
    ///
    /// # Errors
    ///
    /// If the scope is missing, or else the first of the three, in that order, that failed.
    pub async fn observe(&self, action: &Action) -> Result<Observations> {
        self.observe_in(action, &Span::of_action(self.identity(), action))
            .await
    }

    async fn observe_in(&self, action: &Action, span: &Span) -> Result<Observations> {
        let (context, identity) = (&*self.context, self.identity());
        context.mandate.authorise(action.mode())?;
        let look = |view| {
            context.call(
                "observe",
                span,
                context.runtime.observe(identity, action, view),
            )
        };
        let discover = context.runtime.capabilities(identity, action);
        let discover = context.call("discover_capabilities", span, discover);
        let (capabilities, visual, semantic) =
            join(discover, look(View::Visual), look(View::Semantic)).await;
        Ok(Observations {
            capabilities: capabilities?,
            visual: visual?,
            semantic: semantic?,
        })
    }

    /// Observes, previews, and takes the action as far as it can go without a person.
    ///
    /// # Errors
    ///
    /// Those of each step.
    pub async fn run(&self, action: Action) -> Result<Outcome> {
        let span = Span::of_action(self.identity(), &action);
        let halts = self.context.mandate.halts();
        let observations = self.observe_in(&action, &span).await?;
        self.context.mandate.check_no_halt_since(halts)?;
        let route = Preview::propose(&self.context, action, span).await?.route();
        let mut outcome = Resumed::from(route).run().await?;
        if let Outcome::Finished(report) = &mut outcome {
            report.observations = observations;
        }
        Ok(outcome)
    }

    /// Takes up an action that was waiting for approval, in this process or another.
    ///
    /// However often a checkpoint is resumed, its action is performed at most once.
    ///
    /// # Errors
    ///
    /// If the checkpoint is another identity's, was changed or voided, or is unknown to the
    /// runtime. Nothing has been reserved by then.
    pub async fn resume(&self, checkpoint: Checkpoint) -> Result<Resumed> {
        Resumed::restore(&self.context, checkpoint).await
    }

    /// Gives up a scope for good. Actions under way that need it stop before their mutation.
    pub fn revoke_scope(&self, scope: Scope) {
        self.context.mandate.revoke_scope(scope);
    }

    /// Revokes authority, and then calls `interrupt` to stop the agent's own work.
    ///
    /// `interrupt` is called exactly once: also if revoking fails, takes more than two seconds, or
    /// this future is dropped midway. Whatever the runtime does, no state that this governor has
    /// handed out so far leads to a dispatch. New previews and resumes are the runtime's to refuse.
    ///
    /// ```
    /// # use deskgate::{Governor, Halt, Result};
    /// async fn on_ctrl_c(governor: &Governor, agent: tokio::task::AbortHandle) -> Result<()> {
    ///     governor.halt(Halt::Stop, || agent.abort()).await
    /// }
    /// ```
    ///
    /// # Errors
    ///
    /// If the runtime failed to revoke, or has not answered yet. A slow call goes on in the
    /// background.
    pub async fn halt(&self, halt: Halt, interrupt: impl FnOnce()) -> Result<()> {
        const PATIENCE: Duration = Duration::from_secs(2);
        let _interrupt = OnDrop(Some(interrupt));
        let context = &*self.context;
        context.mandate.halt();
        let revoke = Arc::clone(&context.runtime).halt(self.identity().clone(), halt);
        let revoke = Call::new(
            "halt",
            PATIENCE.min(context.call_limit),
            &Span::current(),
            revoke,
        );
        revoke.finishing_on(context.cleanups.executor()).await
    }

    /// Waits for the releases that dropped states and futures have left to the background.
    ///
    /// Call it before the program exits, or what they held is left to expire.
    ///
    /// # Errors
    ///
    /// [`CleanupFailed`](ComputerUseError::CleanupFailed), with the releases that failed since the
    /// last call and the calls that are past their time limit and still unanswered.
    pub async fn shutdown(&self) -> Result<()> {
        self.context.cleanups.settled().await;
        let failures = self.context.cleanups.take_failures();
        if failures.is_empty() {
            Ok(())
        } else {
            Err(ComputerUseError::CleanupFailed { failures })
        }
    }
}

impl fmt::Debug for Governor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Governor")
            .field("identity", self.identity())
            .finish_non_exhaustive()
    }
}

/// Settings for a [`Governor`].
#[must_use = "call `open` to get the governor"]
pub struct GovernorBuilder {
    runtime: Arc<dyn ErasedRuntime>,
    identity: Identity,
    clock: Arc<dyn Clock>,
    call_limit: Duration,
    hook: Option<FailureHook>,
}

impl GovernorBuilder {
    /// Judges expiry by `clock` in place of the system's.
    pub fn clock(self, clock: impl Clock) -> Self {
        Self {
            clock: Arc::new(clock),
            ..self
        }
    }

    /// Limits each runtime call; by default to five minutes.
    ///
    /// An execution that outlasts it has an unknown outcome, and keeps its lease until it ends.
    pub fn call_limit(self, call_limit: Duration) -> Self {
        Self { call_limit, ..self }
    }

    /// Calls `hook` whenever a release that was started by a drop fails.
    pub fn on_cleanup_failure(
        self,
        hook: impl Fn(&ComputerUseError) + Send + Sync + 'static,
    ) -> Self {
        Self {
            hook: Some(Box::new(hook)),
            ..self
        }
    }

    /// Opens the governor. Its clean-ups run on the current Tokio runtime, or else on threads.
    ///
    /// # Errors
    ///
    /// If one of the identity's ids is empty or longer than 256 bytes, or the runtime does not admit it.
    pub async fn open(self) -> Result<Governor> {
        let Self {
            runtime,
            identity,
            clock,
            call_limit,
            hook,
        } = self;
        identity.validate()?;
        Call::new(
            "admit",
            call_limit,
            &Span::current(),
            runtime.admit(&identity),
        )
        .await?;
        let mandate = Arc::new(Mandate::new(identity, clock));
        let cleanups = Arc::new(Cleanups::new(hook));
        Ok(Governor {
            context: Arc::new(Context {
                runtime,
                mandate,
                cleanups,
                call_limit,
            }),
        })
    }
}

impl fmt::Debug for GovernorBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GovernorBuilder")
            .field("identity", &self.identity)
            .finish_non_exhaustive()
    }
}

struct OnDrop<F: FnOnce()>(Option<F>);

impl<F: FnOnce()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        if let Some(action) = self.0.take() {
            action();
        }
    }
}
