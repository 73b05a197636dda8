//! Asks the actuator what an action would do, and the policy whether it may.

use std::cell::LazyCell;

use serde_json::Value;

use super::Shared;
use crate::contracts::{
    Action, ActionClass, ActionPostcondition, Decision, Identity, PolicyDecision, Subject, WindowId,
};
use crate::local::policy::exposure::{Exposure, Reach};
use crate::local::record::{Footprint, Sighting, TargetState};
use crate::local::rules::Assessment;
use crate::local::{Actuator, ActuatorError, Classification, Proposal, Ruling, TouchedPath};
use crate::{ComputerUseError, Result};

impl<A: Actuator> Shared<A> {
    pub(super) async fn assess(&self, identity: &Identity, action: &Action) -> Result<Assessment> {
        let classified = self.ask("classify", self.actuator.classify(action)).await?;
        let classification = classified.map_err(ActuatorError::into_refusal)?;
        check_claims(action, &classification)?;

        let proposal = Proposal::new(identity, action, &classification);
        let ruling = self.protecting_own_files(&classification, proposal.ruling(&*self.policy));
        let mut policy = PolicyDecision::new(ruling.decision(), self.policy_digest.clone());
        policy.reasons.push(ruling.reason().to_owned());
        let is_harmless = !proposal.is_untrusted() && !proposal.touches_secret();

        let Classification {
            class,
            resource,
            paths,
            mut postconditions,
            secret_arguments,
            target_state,
        } = classification;
        let paths_are_local = paths.iter().all(|path| path.resolved().is_some());
        let paths = paths
            .iter()
            .map(|path| path.as_path().to_string_lossy().into_owned())
            .collect();
        let footprint = Footprint { resource, paths };
        // The first one goes into the envelope, where the proposer expects its own.
        if let Some(declared) = action.postcondition() {
            postconditions.retain(|derived| derived != declared);
            postconditions.insert(0, declared.clone());
        }
        let may_mutate = class.is_mutation() && ruling.decision() != Decision::Deny;
        let state = match may_mutate {
            true => {
                self.read_target(&footprint, target_state, action.postcondition())
                    .await
            }
            false => TargetState::default(),
        };
        let can_be_remembered =
            class == ActionClass::EditReversible && is_harmless && footprint.is_known();
        let sighting = Sighting {
            class,
            footprint,
            postconditions,
            paths_are_local,
            state,
        };
        Ok(Assessment {
            sighting,
            policy,
            secret_arguments,
            can_be_remembered,
        })
    }

    /// No policy can let an action change the policy file, or read or change the store.
    fn protecting_own_files(&self, classification: &Classification, ruling: Ruling) -> Ruling {
        // Resolving paths takes system calls, and there may be no file to protect.
        let exposure = LazyCell::new(|| Exposure::of(classification));
        let store = self
            .books
            .store
            .files()
            .iter()
            .chain(&self.other_store_files);
        let store = store.map(|file| exposure.reach(file)).max();
        let policy = (self.policy_file.iter())
            .filter(|_| classification.class.is_mutation())
            .flat_map(|file| [file.given(), file.as_path()]);
        let policy = policy.map(|file| exposure.reach(file)).max();
        match (store, policy) {
            (Some(Reach::Directly), _) => Ruling::deny("it touches deskgate's own store"),
            (_, Some(Reach::Directly)) => Ruling::deny("it would change the policy file"),
            (Some(Reach::Remotely), _) | (_, Some(Reach::Remotely))
                if ruling.decision() == Decision::Allow =>
            {
                Ruling::confirm("it names a folder that may hold deskgate's store or policy file")
            }
            _ => ruling,
        }
    }
}

/// What the proposer says of its target and postcondition must fit what the action really does.
fn check_claims(action: &Action, classification: &Classification) -> Result<()> {
    const OTHER_TARGET: &str = "is not the one that the arguments name";
    let resource = &classification.resource;
    if let Some(target) = action.target() {
        if resource
            .target_app_id
            .as_ref()
            .is_some_and(|app| !app.as_str().eq_ignore_ascii_case(target.app_id.as_str()))
        {
            return Err(ComputerUseError::invalid("target.app_id", OTHER_TARGET));
        }
        if resource
            .target_window_id
            .as_ref()
            .zip(target.window_id.as_ref())
            .is_some_and(|(real, claimed)| real != claimed)
        {
            return Err(ComputerUseError::invalid("target.window_id", OTHER_TARGET));
        }
    }
    match action.postcondition() {
        // Otherwise a proposer could be "verified" by anything, or guess at any file's content.
        Some(declared)
            if !classification.class.is_mutation()
                || !concerns(declared, action, classification) =>
        {
            Err(ComputerUseError::invalid(
                "postcondition",
                "must be about something that the action changes; name a file by its full path",
            ))
        }
        _ => Ok(()),
    }
}

fn concerns(
    postcondition: &ActionPostcondition,
    action: &Action,
    classification: &Classification,
) -> bool {
    let resource = &classification.resource;
    let is_argument = |wanted: Value| {
        action
            .arguments()
            .values()
            .any(|argument| *argument == wanted)
    };
    match postcondition.subject() {
        Subject::UiElement { .. } => true,
        Subject::Filesystem { path } => {
            let declared = TouchedPath::resolve(path);
            classification
                .paths
                .iter()
                .any(|touched| touched.as_path() == declared.as_path())
        }
        Subject::Registry { path, .. } => {
            resource.registry_path.as_ref() == Some(path) || is_argument(path.as_str().into())
        }
        Subject::Process { pid } => resource.process_id == Some(*pid) || is_argument((*pid).into()),
        Subject::Window { window_id } => {
            let claimed = action.target().and_then(|target| target.window_id.as_ref());
            resource.target_window_id.as_ref().or(claimed) == Some(&WindowId::Number(*window_id))
        }
    }
}
