//! Keeps arguments within limits, and to values that have exactly one digest.

use std::io;

use serde::Serialize;
use serde_json::{Map, Value};

use crate::contracts::json::shortened;
use crate::{ComputerUseError, Result};

const MAX_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 64;

/// RFC 8785 writes numbers as doubles, so two integers above this could share a digest.
pub(super) const MAX_EXACT_INTEGER: f64 = 9_007_199_254_740_991.0;

pub(super) fn inexact_number(field: impl Into<String>) -> ComputerUseError {
    ComputerUseError::invalid(field, "is beyond ±(2^53 - 1); send it as a string")
}

pub(super) fn normalise(arguments: &mut Map<String, Value>) -> Result<()> {
    arguments
        .iter_mut()
        .try_for_each(|(name, value)| normalise_value(name, value, 1))
}

fn normalise_value(argument: &str, value: &mut Value, depth: usize) -> Result<()> {
    ComputerUseError::check_limit("levels of nesting in arguments", depth, MAX_DEPTH)?;
    let descend = |inner| normalise_value(argument, inner, depth + 1);
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(descend),
        Value::Object(members) => members.values_mut().try_for_each(descend),
        Value::Number(number) => {
            let exact = number
                .as_f64()
                .filter(|double| double.abs() <= MAX_EXACT_INTEGER);
            let double =
                exact.ok_or_else(|| inexact_number(shortened(format!("arguments.{argument}"))))?;
            if double.fract() == 0.0 {
                *number = (double as i64).into();
            }
            Ok(())
        }
        Value::Null | Value::Bool(_) | Value::String(_) => Ok(()),
    }
}

pub(super) fn check_size(action: &impl Serialize) -> Result<()> {
    serde_json::to_writer(Room(MAX_BYTES), action).map_err(|_| ComputerUseError::LimitExceeded {
        limit: "bytes in an action",
        max: MAX_BYTES,
    })
}

/// Discards what is written to it, and fails once that is too much.
struct Room(usize);

impl io::Write for Room {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self
            .0
            .checked_sub(bytes.len())
            .ok_or(io::ErrorKind::FileTooLarge)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
