//! Who decides whether an action may run.

pub(super) mod exposure;
#[cfg(feature = "policy-file")]
pub(super) mod file;

use std::borrow::Cow;
use std::path::Path;

use super::Classification;
use crate::contracts::{Action, ActionClass, DataLabel, Decision, Identity, PolicyDigest};

/// Decides whether an action runs, waits for a person, or is refused. A closure can be one.
///
/// It is asked at the preview and again at dispatch, so it should have no side effects. Whatever
/// it says, an action that [derives from untrusted instructions](Proposal::is_untrusted) or
/// [touches a secret](Proposal::touches_secret) does not run without asking.
///
/// ```
/// use deskgate::contracts::ActionClass;
/// use deskgate::local::{Policy, Proposal, Ruling};
///
/// fn edits_are_fine(proposal: &Proposal<'_>) -> Ruling {
///     match proposal.classification.class {
///         ActionClass::Observe | ActionClass::EditReversible => Ruling::allow("it can be undone"),
///         _ => Ruling::confirm("it cannot be undone"),
///     }
/// }
/// # fn is_policy(_: impl Policy) {}
/// # is_policy(edits_are_fine);
/// ```
pub trait Policy: Send + Sync + 'static {
    /// The decision, with the rule behind it.
    fn decide(&self, proposal: &Proposal<'_>) -> Ruling;

    /// Names this policy's meaning. An approval given under one digest is void under another.
    ///
    /// It is read once. The default is the name of the type, which does not follow changes to
    /// your code: give a version of your own if approvals outlive the process.
    fn digest(&self) -> PolicyDigest {
        crate::contracts::ContentDigest::of(std::any::type_name::<Self>())
            .to_string()
            .into()
    }

    /// The file that the policy was read from, which no governed action may change.
    fn source(&self) -> Option<&Path> {
        None
    }
}

impl<F: Fn(&Proposal<'_>) -> Ruling + Send + Sync + 'static> Policy for F {
    fn decide(&self, proposal: &Proposal<'_>) -> Ruling {
        self(proposal)
    }
}

/// Allows observation, and asks a person about every mutation.
#[derive(Debug, Clone, Copy, Default)]
pub struct DefaultPolicy;

impl Policy for DefaultPolicy {
    fn decide(&self, proposal: &Proposal<'_>) -> Ruling {
        if proposal.classification.class.is_mutation() {
            Ruling::confirm("every mutation needs approval")
        } else {
            Ruling::allow("observation is allowed")
        }
    }

    fn digest(&self) -> PolicyDigest {
        "deskgate-default-1".into()
    }
}

/// What a [`Policy`] decides on.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Proposal<'a> {
    /// Who proposes.
    pub identity: &'a Identity,
    /// What they propose.
    pub action: &'a Action,
    /// What the actuator says that it would do.
    pub classification: &'a Classification,
}

impl<'a> Proposal<'a> {
    /// Puts a proposal together, to try a policy on it.
    pub fn new(
        identity: &'a Identity,
        action: &'a Action,
        classification: &'a Classification,
    ) -> Self {
        Self {
            identity,
            action,
            classification,
        }
    }

    /// Whether the instruction came from content that the agent read, and not from its user.
    pub fn is_untrusted(&self) -> bool {
        self.action
            .provenance()
            .is_some_and(|provenance| provenance.untrusted_instruction)
    }

    /// Whether its class, an argument or a data label says that a secret is involved.
    pub fn touches_secret(&self) -> bool {
        let is_secret = |label| matches!(label, &DataLabel::Credential | &DataLabel::Payment);
        self.classification.class == ActionClass::SecretAccess
            || !self.classification.secret_arguments.is_empty()
            || self.action.data_labels().iter().any(is_secret)
    }

    /// The policy's ruling, raised to `confirm` where nothing may run without asking.
    pub fn ruling(&self, policy: &(impl Policy + ?Sized)) -> Ruling {
        let ruling = policy.decide(self);
        match ruling.decision {
            Decision::Allow if self.is_untrusted() => {
                Ruling::confirm("it derives from untrusted instructions")
            }
            Decision::Allow if self.touches_secret() => Ruling::confirm("it touches a secret"),
            _ => ruling,
        }
    }
}

/// A policy's decision, and the rule behind it.
///
/// The reason is shown to the agent and written to the audit log, so keep arguments out of it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub struct Ruling {
    decision: Decision,
    reason: Cow<'static, str>,
}

impl Ruling {
    /// Run it.
    pub fn allow(reason: impl Into<Cow<'static, str>>) -> Self {
        Self {
            decision: Decision::Allow,
            reason: reason.into(),
        }
    }

    /// Ask a person first.
    pub fn confirm(reason: impl Into<Cow<'static, str>>) -> Self {
        Self {
            decision: Decision::Confirm,
            reason: reason.into(),
        }
    }

    /// Do not run it.
    pub fn deny(reason: impl Into<Cow<'static, str>>) -> Self {
        Self {
            decision: Decision::Deny,
            reason: reason.into(),
        }
    }

    /// The decision.
    pub fn decision(&self) -> Decision {
        self.decision
    }

    /// The rule behind it.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}
