//! Fresh looks at a target: to tell that it is stale, to get evidence, and to settle the unknown.

use serde_json::{Value, json};

use super::Shared;
use crate::Result;
use crate::contracts::{ContentDigest, Expected, ReceiptStatus, RequestId, Subject, WindowId};
use crate::local::record::{Footprint, Phase, Sighting};
use crate::local::rules::Decider;
use crate::local::store::Survives;
use crate::local::{Actuator, Probe, Reading};

impl<A: Actuator> Shared<A> {
    async fn read(&self, subject: &Subject, footprint: &Footprint) -> Option<Reading> {
        self.actuator
            .read_back(Probe::new(subject, &footprint.resource))
            .await
            .ok()
    }

    /// The state of each path and of the window, unless the actuator has given it already.
    pub(super) async fn read_target(
        &self,
        footprint: &Footprint,
        given: Option<ContentDigest>,
    ) -> Vec<Option<Reading>> {
        if let Some(state) = given {
            return vec![Some(Reading::Digest(state))];
        }
        let mut subjects: Vec<_> = footprint
            .paths
            .iter()
            .map(|path| Subject::Filesystem { path: path.clone() })
            .collect();
        if let Some(WindowId::Number(window_id)) = footprint.resource.target_window_id {
            subjects.push(Subject::Window { window_id });
        }
        let mut readings = Vec::with_capacity(subjects.len());
        for subject in &subjects {
            let reading = self
                .ask("read_back", async {
                    Ok(self.read(subject, footprint).await)
                })
                .await;
            readings.push(reading.ok().and_then(Result::ok).flatten());
        }
        readings
    }

    /// The `verification` member of a receipt, or `None` if a read failed and none contradicts.
    pub(super) async fn evidence(&self, sighting: &Sighting) -> Option<Value> {
        let first = sighting.postconditions.first()?;
        let gather = async {
            let (mut all_hold, mut observed) = (Some(true), None);
            for postcondition in &sighting.postconditions {
                let reading = self
                    .read(postcondition.subject(), &sighting.footprint)
                    .await;
                if let (true, Some(Reading::Digest(digest))) = (postcondition == first, reading) {
                    observed = first.expected().digest().and(Some(digest));
                }
                match reading.and_then(|reading| holds(postcondition.expected(), reading)) {
                    Some(true) => {}
                    Some(false) => return Ok(Some((false, observed))),
                    None => all_hold = None,
                }
            }
            Ok(all_hold.map(|satisfied| (satisfied, observed)))
        };
        Some(match self.ask("read_back", gather).await.ok()?.ok()?? {
            (satisfied, Some(observed)) => {
                json!({ "satisfied": satisfied, "observedDigest": observed })
            }
            (satisfied, None) => json!({ "satisfied": satisfied }),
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
        let Some(record) = unknown else {
            return Ok(false);
        };
        let evidence = self.evidence(&record.facts.sighting).await;
        if evidence
            .as_ref()
            .is_none_or(|evidence| evidence["satisfied"] != true)
        {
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

fn holds(expected: Expected, reading: Reading) -> Option<bool> {
    match (expected, reading) {
        (Expected::Digest(_), Reading::Present) => None,
        (Expected::Digest(expected), Reading::Digest(observed)) => Some(expected == observed),
        (expected, reading) => Some((expected == Expected::Absent) == (reading == Reading::Absent)),
    }
}
