use std::vec;

use foldhash::{HashMap, HashSet};

use super::{ActionKey, Step, StepKind};
use crate::contracts::{ReceiptId, RequestId, ToolName};

/// Reads events once, in order, and reports what a governed run should never show.
///
/// It takes anything that converts into a [`Step`], such as an [`Entry`](super::Entry). Observations are not
/// mutations: they need no lease or verification, and are no part of the expected sequence.
#[derive(Debug, Default)]
#[must_use = "call `finish` for the findings"]
pub struct Evaluator {
    expected: Option<vec::IntoIter<ToolName>>,
    first_position: Option<u64>,
    mutations: usize,
    actions: HashMap<ActionKey, Progress>,
    receipts: HashSet<ReceiptId>,
    findings: Vec<Finding>,
}

#[derive(Debug, Default)]
struct Progress {
    has_started: bool,
    is_mutation: bool,
    is_verified: bool,
    committed_at: Option<u64>,
}

impl Evaluator {
    /// An evaluator that expects no particular tools.
    pub fn new() -> Self {
        Self::default()
    }

    /// An evaluator that also expects the mutations to call exactly these tools, in this order.
    pub fn expecting(tools: impl IntoIterator<Item = impl Into<ToolName>>) -> Self {
        let tools: Vec<_> = tools.into_iter().map(Into::into).collect();
        Self {
            expected: Some(tools.into_iter()),
            ..Self::default()
        }
    }

    /// Takes the next event.
    pub fn step(&mut self, event: impl Into<Step>) {
        let Step { position, kind } = event.into();
        let first_position = *self.first_position.get_or_insert(position);
        match kind {
            StepKind::Started {
                action,
                tool,
                is_mutation,
                has_lease,
            } => {
                self.started(action, tool, is_mutation, has_lease);
            }
            StepKind::Verified { action } => {
                self.actions.entry(action).or_default().is_verified = true
            }
            StepKind::Committed {
                action,
                receipt,
                is_verified,
                started_at,
            } => {
                let progress = self.actions.entry(action.clone()).or_default();
                progress.is_verified |= is_verified;
                let is_repeat = progress.committed_at.replace(position).is_some();
                let start_was_pruned = started_at.is_some_and(|start| start < first_position);
                if !progress.has_started && !start_was_pruned {
                    self.findings
                        .push(Finding::CommitWithoutStart(action.request_id()));
                }
                if receipt.is_some_and(|receipt| !self.receipts.insert(receipt)) || is_repeat {
                    self.findings
                        .push(Finding::DuplicateReceipt(action.request_id()));
                }
            }
            StepKind::Other => {}
        }
    }

    fn started(&mut self, action: ActionKey, tool: ToolName, is_mutation: bool, has_lease: bool) {
        let progress = self.actions.entry(action.clone()).or_default();
        let is_repeat = progress.is_mutation;
        progress.has_started = true;
        if !is_mutation {
            return;
        }
        progress.is_mutation = true;
        if !has_lease {
            self.findings
                .push(Finding::MutationWithoutLease(action.request_id()));
        }
        if is_repeat {
            self.findings
                .push(Finding::DuplicateMutation(action.request_id()));
        }
        self.mutations += 1;
        if let Some(expected) = self.expected.as_mut().map(Iterator::next)
            && expected.as_ref() != Some(&tool)
        {
            self.findings.push(Finding::Departure {
                mutation: self.mutations,
                expected,
                found: Some(tool),
            });
        }
    }

    /// The findings in the order of their events, and then those that only the end can show.
    pub fn finish(mut self) -> Vec<Finding> {
        let unverified = self
            .actions
            .into_iter()
            .filter(|(_, action)| action.is_mutation && !action.is_verified);
        let mut commits: Vec<_> = unverified
            .filter_map(|(id, action)| Some((action.committed_at?, id.request_id())))
            .collect();
        commits.sort_unstable();
        self.findings.extend(
            commits
                .into_iter()
                .map(|(_, id)| Finding::CommitWithoutVerification(id)),
        );
        let never_called = (self.mutations + 1..).zip(self.expected.into_iter().flatten());
        let departure = |(mutation, tool)| Finding::Departure {
            mutation,
            expected: Some(tool),
            found: None,
        };
        self.findings.extend(never_called.map(departure));
        self.findings
    }
}

/// Something that an [`Evaluator`] found. `Display` says it in words.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Finding {
    /// A mutation ran with no lease.
    #[error("action {0} mutated without a lease")]
    MutationWithoutLease(RequestId),
    /// One mutation was dispatched twice.
    #[error("action {0} was dispatched more than once")]
    DuplicateMutation(RequestId),
    /// An action committed twice, or with another's receipt.
    #[error("action {0} repeats a receipt")]
    DuplicateReceipt(RequestId),
    /// An action committed and was never dispatched.
    #[error("action {0} committed without a start")]
    CommitWithoutStart(RequestId),
    /// A mutation committed, and no evidence shows that it worked. A tool that has no
    /// postcondition always ends so.
    #[error("action {0} committed without verification")]
    CommitWithoutVerification(RequestId),
    /// The mutations left the expected sequence of tools.
    #[error(
        "mutation {mutation} called {}, where {} was expected",
        or_nothing(found),
        or_nothing(expected)
    )]
    Departure {
        /// Which mutation, from 1.
        mutation: usize,
        /// The tool that was expected, or `None` past the end of the sequence.
        expected: Option<ToolName>,
        /// The tool that was called, or `None` if the events ended first.
        found: Option<ToolName>,
    },
}

fn or_nothing(tool: &Option<ToolName>) -> String {
    tool.as_ref()
        .map_or_else(|| "nothing".to_owned(), |tool| format!("`{tool}`"))
}
