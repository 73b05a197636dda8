//! Dispatches an action, calls the actuator once, and records what came of it.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::Shared;
use crate::contracts::{
    Action, ActionEnvelope, Effect, ExecutionReceipt, Identity, ReceiptError, ReceiptStatus,
    RequestId,
};
use crate::local::actuator::Failure;
use crate::local::record::{Evidence, Record};
use crate::local::rules::{Clearance, Execution, Ledger, indeterminate_receipt, receipt_for};
use crate::local::store::Survives;
use crate::local::{Actuator, ActuatorError, Dispatch};
use crate::runtime::Permit;
use crate::runtime::executor::Executor;
use crate::{ComputerUseError, Result};

type Reply = Result<Value, ActuatorError>;

impl<A: Actuator> Shared<A> {
    pub(super) async fn execute(self: Arc<Self>, permit: Permit) -> Result<ExecutionReceipt> {
        let action = permit.action()?.clone();
        let (envelope, lease_revision) = (
            permit.envelope(),
            permit.lease().map(|lease| lease.revision),
        );
        let second_look =
            self.assess(permit.identity(), &action)
                .await
                .map_err(|error| match error {
                    // The actuator accepted these same arguments at the preview.
                    ComputerUseError::InvalidInput { .. } => ComputerUseError::StaleTarget,
                    other => other.before_dispatch(),
                });
        let execution = Execution {
            proposed: self.proposed(permit.identity(), permit.action()?),
            envelope: envelope.clone(),
            approval: permit.approval().cloned(),
            lease: lease_revision,
        };
        let is_mutation = envelope.action_class.is_mutation();
        let survives = if is_mutation || execution.approval.is_some() {
            Survives::PowerLoss
        } else {
            Survives::Crash
        };
        let id = execution.proposed.id();
        let record = match self
            .books
            .apply(survives, move |ledger| {
                ledger.dispatch(&execution, second_look)
            })
            .await?
        {
            Clearance::Dispatched(record) => record,
            Clearance::Observe => return Ok(self.look(permit.action()?, envelope).await),
            Clearance::Replay(receipt) if receipt.effect() != Effect::Unknown => {
                return Ok(*receipt);
            }
            Clearance::Replay(receipt) => {
                return Box::pin(self.replay_once_settled(id, *receipt)).await;
            }
        };

        let receipt = match permit.action() {
            // Its caller went away while the dispatch was being written.
            Err(_) => receipt_for(envelope, ReceiptStatus::Interrupted, self.books.clock.now()),
            Ok(_) if is_mutation => {
                return self
                    .mutate(
                        record,
                        Dispatch {
                            action,
                            lease_revision,
                        },
                    )
                    .await
                    .map_err(outcome_unknown);
            }
            Ok(_) => self.look(&action, envelope).await,
        };
        self.record(record, receipt, None).await
    }

    /// Performs the mutation. Past the time limit its outcome is unknown, and we go on listening.
    async fn mutate(
        self: Arc<Self>,
        record: Record,
        dispatch: Dispatch,
    ) -> Result<ExecutionReceipt> {
        let shared = Arc::clone(&self);
        let mut call = self.ask(
            "perform",
            async move { shared.actuator.perform(dispatch).await },
        );
        if let Some(reply) = call.in_time().await {
            return self.conclude(record, reply).await;
        }
        let receipt = self.lose_track(&record).await;
        Executor::current().spawn(async move {
            // If this cannot be recorded, the target stays closed, which is safe.
            let _ = self.conclude(record, call.eventually().await).await;
        });
        receipt
    }

    async fn conclude(&self, record: Record, reply: Result<Reply>) -> Result<ExecutionReceipt> {
        let reply = match reply {
            Ok(Err(ActuatorError {
                kind: Failure::Lost,
                ..
            }))
            | Err(_) => return self.lose_track(&record).await,
            Ok(reply) => reply,
        };
        let evidence = match reply {
            Ok(_) => self.evidence(&record.facts.sighting).await,
            Err(_) => None,
        };
        let receipt = self.receipt(record.envelope(), reply, evidence);
        self.record(record, receipt, evidence).await
    }

    async fn record(
        &self,
        record: Record,
        mut receipt: ExecutionReceipt,
        evidence: Option<Evidence>,
    ) -> Result<ExecutionReceipt> {
        let id = record.id().clone();

        self.books
            .apply(Survives::PowerLoss, move |ledger| {
                ledger
                    .record_reply(&id, &mut receipt, evidence)
                    .map(|()| receipt)
            })
            .await
    }

    async fn lose_track(&self, record: &Record) -> Result<ExecutionReceipt> {
        let id = record.id().clone();
        let lose = move |ledger: &mut Ledger<'_>| {
            Ok(indeterminate_receipt(&ledger.lose_track(&id)?, ledger.now))
        };
        self.books.apply(Survives::PowerLoss, lose).await
    }

    async fn replay_once_settled(
        &self,
        id: RequestId,
        unknown: ExecutionReceipt,
    ) -> Result<ExecutionReceipt> {
        if !self
            .settle_by_read_back(&id)
            .await
            .map_err(outcome_unknown)?
        {
            return Ok(unknown);
        }
        self.books
            .apply(Survives::Crash, move |ledger| ledger.replay_of(&id))
            .await
            .map_err(outcome_unknown)
    }

    /// Makes an observation. It changes nothing, so it can be abandoned at the time limit.
    async fn look(&self, action: &Action, envelope: &ActionEnvelope) -> ExecutionReceipt {
        let dispatch = Dispatch {
            action: action.clone(),
            lease_revision: None,
        };
        let reply = self.ask("perform", self.actuator.perform(dispatch)).await;
        self.receipt(
            envelope,
            reply.unwrap_or_else(|error| Err(error.into())),
            None,
        )
    }

    /// Makes the observation that the actuator suggests, if it is one and policy allows it.
    pub(super) async fn observe(
        &self,
        identity: &Identity,
        action: &Action,
    ) -> Result<Option<Value>> {
        let assessment = self.assess(identity, action).await?;
        let proposed = self.proposed(identity, action);
        let cleared = self.books.apply(Survives::Crash, move |ledger| {
            ledger.observe_unasked(&proposed, &assessment)
        });
        if !cleared.await? {
            return Ok(None);
        }
        let dispatch = Dispatch {
            action: action.clone(),
            lease_revision: None,
        };
        let reply = self.ask("perform", self.actuator.perform(dispatch)).await?;
        // The tool's own words may be the screen's contents.
        reply.map(Some).map_err(|_| {
            ComputerUseError::runtime(format!("the observation `{}` failed", action.tool()))
        })
    }

    fn receipt(
        &self,
        envelope: &ActionEnvelope,
        reply: Reply,
        evidence: Option<Evidence>,
    ) -> ExecutionReceipt {
        let (status, output, error) = match reply {
            Ok(output) => (ReceiptStatus::Committed, Some(output), None),
            Err(ActuatorError {
                kind,
                cause,
                output,
            }) => {
                let may_have_mutated =
                    kind != Failure::Refused && envelope.action_class.is_mutation();
                let status = if may_have_mutated {
                    ReceiptStatus::Indeterminate
                } else {
                    ReceiptStatus::Rejected
                };
                let code = if kind == Failure::Refused {
                    "refused"
                } else {
                    "execution_failed"
                };
                (
                    status,
                    output,
                    Some(ReceiptError {
                        code: code.to_owned(),
                        message: cause.to_string(),
                    }),
                )
            }
        };
        let mut receipt = receipt_for(envelope, status, self.books.clock.now());
        let mut result = Map::new();
        result.extend(output.map(|output| ("output".to_owned(), output)));
        result.extend(evidence.map(|evidence| ("verification".to_owned(), json!(evidence))));
        (receipt.result, receipt.error) = (Some(result.into()), error);
        receipt
    }
}

/// After dispatch, even a failure of the store no longer means that nothing ran.
fn outcome_unknown(cause: ComputerUseError) -> ComputerUseError {
    ComputerUseError::OutcomeUnknown {
        cause: Box::new(cause),
    }
}
