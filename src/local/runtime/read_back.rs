//! Fresh looks at a target: to tell that it is stale, to get evidence, and to settle the unknown.

use std::path::Path;

use super::Shared;
use crate::Result;
use crate::contracts::{
    ActionPostcondition, ContentDigest, Expected, ReceiptStatus, RequestId, Subject, WindowId,
};
use crate::local::record::{Evidence, Footprint, Phase, Sighting, TargetState};
use crate::local::rules::Decider;
use crate::local::store::Survives;
use crate::local::{Actuator, Probe, Reading, TouchedPath};

impl<A: Actuator> Shared<A> {
    async fn read(&self, subject: &Subject, footprint: &Footprint) -> Option<Reading> {
        self.ask(
            "read_back",
            self.actuator
                .read_back(Probe::new(subject, &footprint.resource)),
        )
        .await
        .ok()?
        .ok()
    }

    pub(super) async fn read_target(
        &self,
        footprint: &Footprint,
        given: Option<ContentDigest>,
        declared: Option<&ActionPostcondition>,
    ) -> TargetState {
        let mut state = TargetState {
            given,
            ..TargetState::default()
        };
        if given.is_none() {
            for path in &footprint.paths {
                state.readings.push(
                    self.read(&Subject::Filesystem { path: path.clone() }, footprint)
                        .await,
                );
            }
            if let Some(WindowId::Number(window_id)) = footprint.resource.target_window_id {
                state
                    .readings
                    .push(self.read(&Subject::Window { window_id }, footprint).await);
            }
        }
        if let Some(declared) = declared {
            let reading = self.read(declared.subject(), footprint).await;
            state.declared_may_hold = holds(declared, reading) != Some(false);
        }
        state
    }

    /// `None` if there is no postcondition, or if a read failed and none contradicts.
    pub(super) async fn evidence(&self, sighting: &Sighting) -> Option<Evidence> {
        let first = sighting.postconditions.first()?;
        let (mut satisfied, mut observed) = (Some(true), None);
        for postcondition in &sighting.postconditions {
            let reading = self
                .read(postcondition.subject(), &sighting.footprint)
                .await;
            if let (true, Some(Reading::Digest(digest))) = (postcondition == first, reading) {
                observed = first.expected().digest().and(Some(digest));
            }
            match holds(postcondition, reading) {
                Some(true) => {}
                None => satisfied = None,
                Some(false) => {
                    satisfied = Some(false);
                    break;
                }
            }
        }
        Some(Evidence {
            satisfied: satisfied?,
            observed_digest: observed,
        })
    }

    /// If the action's outcome is unknown and its intended effect is there to see, commits it.
    /// Returns whether it did. Not seeing the effect settles nothing: it may be yet to come.
    pub(super) async fn settle_by_read_back(&self, id: &RequestId) -> Result<bool> {
        let unsettled = self
            .books
            .apply(Survives::Crash, |ledger| ledger.unsettled())
            .await?;
        let unknown = unsettled.into_iter().find(|record| {
            record.id() == id
                && record.facts.backend == self.backend
                && matches!(record.phase, Phase::Unknown { .. })
        });
        let Some(record) = unknown.filter(|record| can_show_effect(&record.facts.sighting)) else {
            return Ok(false);
        };
        let evidence = self.evidence(&record.facts.sighting).await;
        if !evidence.is_some_and(|evidence| evidence.satisfied) {
            return Ok(false);
        }
        let settler = Decider {
            by: "deskgate".into(),
            channel: "read-back".into(),
        };
        let settled = self.books.apply(Survives::PowerLoss, move |ledger| {
            ledger.settle(record.id(), ReceiptStatus::Committed, evidence, &settler)
        });
        match settled.await {
            Ok(()) | Err(crate::ComputerUseError::AlreadyDecided { .. }) => Ok(true),
            Err(error) => Err(error),
        }
    }
}

/// A postcondition that held before the action says nothing of whether the action has run.
fn can_show_effect(sighting: &Sighting) -> bool {
    let Sighting {
        footprint,
        postconditions,
        state,
        ..
    } = sighting;
    let before = |postcondition: &ActionPostcondition| {
        let Subject::Filesystem { path } = postcondition.subject() else {
            return None;
        };
        let path = TouchedPath::resolve(path);
        let place = footprint
            .paths
            .iter()
            .position(|touched| path.as_path() == Path::new(touched))?;
        *state.readings.get(place)?
    };
    let mut candidates = postconditions
        .iter()
        .skip(usize::from(state.declared_may_hold));
    candidates.any(|postcondition| holds(postcondition, before(postcondition)) != Some(true))
}

/// `None` if the reading does not tell.
fn holds(postcondition: &ActionPostcondition, reading: Option<Reading>) -> Option<bool> {
    match (postcondition.expected(), reading?) {
        (Expected::Digest(_), Reading::Present) => None,
        (Expected::Digest(expected), Reading::Digest(observed)) => Some(expected == observed),
        (expected, reading) => Some((expected == Expected::Absent) == (reading == Reading::Absent)),
    }
}
