use std::future::{pending, poll_fn};
use std::mem;
use std::panic::resume_unwind;
use std::task::Poll;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Gate;
use crate::contracts::from_value;
use crate::{ComputerUseError, Result};

/// Something that goes wrong in one call of a [`ScriptedRuntime`](super::ScriptedRuntime).
///
/// A call's *work* is what it changes: it grants, performs or frees.
#[derive(Debug)]
#[non_exhaustive]
pub enum Fault {
    /// The call returns this error, and does no work.
    Error(ComputerUseError),
    /// The call panics, and does no work. The panic prints nothing.
    Panic,
    /// The call never does its work, and never returns.
    Hang,
    /// The call waits at the gate before its work.
    LateStart(Gate),
    /// The call does its work, and its reply waits at the gate.
    LateReply(Gate),
    /// The call does its work, and then returns a [`Runtime`](ComputerUseError::Runtime) error.
    LostReply,
    /// The call does its work, and one field of its reply is changed: see [`Fault::change`].
    #[non_exhaustive]
    Change {
        /// The field's path.
        field: String,
        /// What it becomes.
        value: Value,
    },
}

impl Fault {
    /// Sets one field of the reply's wire form, such as `envelope.tool` or `boundaries.appIds`.
    ///
    /// Missing members are added, and `null` makes an optional one absent. If the reply can then no
    /// longer be read, the call returns [`InvalidInput`](ComputerUseError::InvalidInput).
    pub fn change(field: impl Into<String>, value: impl Into<Value>) -> Self {
        Self::Change {
            field: field.into(),
            value: value.into(),
        }
    }
}

/// The faults of one call, sorted by when they strike.
#[derive(Default)]
pub(super) struct Faults {
    pub(super) is_yielding: bool,
    before_work: Vec<Fault>,
    after_work: Vec<Fault>,
    changes: Vec<(String, Value)>,
}

impl Faults {
    pub(super) fn add(&mut self, fault: Fault) {
        match fault {
            Fault::Change { field, value } => self.changes.push((field, value)),
            Fault::LateReply(_) | Fault::LostReply => self.after_work.push(fault),
            _ => self.before_work.push(fault),
        }
    }

    pub(super) async fn around<T>(&mut self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        strike(mem::take(&mut self.before_work), self.is_yielding).await?;
        let reply = work()?;
        strike(mem::take(&mut self.after_work), self.is_yielding).await?;
        Ok(reply)
    }

    pub(super) fn alter<T: Serialize + DeserializeOwned>(self, reply: T) -> Result<T> {
        if self.changes.is_empty() {
            return Ok(reply);
        }
        let mut wire = serde_json::to_value(reply).map_err(ComputerUseError::runtime)?;
        for (field, value) in self.changes {
            *field.split('.').fold(&mut wire, member) = value;
        }
        from_value(wire)
    }
}

fn member<'a>(parent: &'a mut Value, name: &str) -> &'a mut Value {
    match name.parse::<usize>() {
        Ok(index) if parent.is_array() => &mut parent[index],
        _ => &mut parent[name],
    }
}

async fn strike(faults: Vec<Fault>, is_yielding: bool) -> Result<()> {
    if is_yielding {
        yield_once().await;
    }
    for fault in faults {
        match fault {
            Fault::Error(error) => return Err(error),
            Fault::LostReply => return Err(ComputerUseError::runtime("the reply was lost")),
            Fault::Panic => resume_unwind(Box::new("an injected panic")),
            Fault::Hang => pending().await,
            Fault::LateStart(gate) | Fault::LateReply(gate) => gate.pass().await,
            Fault::Change { .. } => {}
        }
    }
    Ok(())
}

async fn yield_once() {
    let mut has_yielded = false;
    poll_fn(|context| {
        if mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
