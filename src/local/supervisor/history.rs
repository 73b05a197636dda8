//! The supervisor's access to what has happened.

use std::io::Write;

use super::{Pruned, Supervisor};
use crate::contracts::Timestamp;
use crate::local::audit::{AuditError, Head, Verifier};
use crate::{ComputerUseError, Result};

const PAGE: usize = 2000;

impl Supervisor {
    /// Hands each line of the audit log to `each`, oldest first, up to the entry that is newest now.
    ///
    /// It reads a page at a time, so its memory is constant and others can write meanwhile.
    pub async fn read_audit(
        &self,
        mut each: impl FnMut(&str) -> Result<(), AuditError>,
    ) -> Result<(), AuditError> {
        let mut after = 0;
        let (first, last) = self
            .look(|ledger| Ok((ledger.first_entry()?, ledger.tables.head().sequence)))
            .await?;
        while after < last {
            let page = self.look(move |ledger| {
                // Otherwise the gap would look like tampering.
                if ledger.first_entry()? != first {
                    return Err(ComputerUseError::Unavailable(
                        "the log was pruned meanwhile; try again".into(),
                    ));
                }
                ledger.tables.lines(after, PAGE)
            });
            let page = page.await?;
            after = page.last().map_or(last, |(sequence, _)| *sequence);
            page.iter()
                .take_while(|(sequence, _)| *sequence <= last)
                .try_for_each(|(_, line)| each(line))?;
        }
        Ok(())
    }

    /// Writes the audit log as JSON Lines.
    pub async fn export_audit(&self, mut out: impl Write) -> Result<(), AuditError> {
        self.read_audit(|line| Ok(writeln!(out, "{line}")?)).await?;
        Ok(out.flush()?)
    }

    /// Checks the log in the store as [`audit::verify`](crate::local::audit::verify) does an export.
    pub async fn verify_audit(&self, noted: Option<Head>) -> Result<Head, AuditError> {
        let mut verifier = Verifier::new(noted);
        self.read_audit(|line| verifier.line(line)).await?;
        verifier.finish()
    }

    /// Removes the actions that ended before `before`, and the audit entries up to that time or to
    /// the proposal of the oldest action that has not ended. The log still verifies.
    ///
    /// A pruned action's checkpoint no longer resumes, and its id would be taken for a new one.
    pub async fn prune(&self, before: Timestamp) -> Result<Pruned> {
        let last = self
            .look(|ledger| Ok(ledger.tables.head().sequence))
            .await?;
        let mut total = Pruned::default();
        loop {
            let batch = self
                .decide(&(), move |ledger, (), decider| {
                    ledger.prune(before, last, decider)
                })
                .await?;
            if batch == Pruned::default() {
                return Ok(total);
            }
            total.actions += batch.actions;
            total.entries += batch.entries;
        }
    }
}
