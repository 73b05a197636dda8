use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::contracts::from_value;
use crate::{ComputerUseError, Result};

/// The members of a request or a reply. `null` is never written, and is read as absent.
#[derive(Default)]
pub(crate) struct Members(pub(crate) Map<String, Value>);

impl Members {
    pub(crate) fn of(name: &str, value: impl Serialize) -> Self {
        Self::default().with(name, value)
    }

    /// The members of something that serialises as an object.
    pub(crate) fn spread(object: impl Serialize) -> Self {
        match to_json(object) {
            Value::Object(members) => Self(members),
            _ => Self::default(),
        }
    }

    pub(crate) fn with(mut self, name: &str, value: impl Serialize) -> Self {
        let value = to_json(value);
        if !value.is_null() {
            self.0.insert(name.to_owned(), value);
        }
        self
    }

    /// Moves JSON in, where [`with`](Self::with) would copy it.
    pub(crate) fn put(&mut self, name: &str, value: Option<Value>) {
        self.0.extend(value.map(|value| (name.to_owned(), value)));
    }

    /// Takes a member out.
    pub(crate) fn optional<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        let value = self.0.remove(name).unwrap_or_default();
        from_value(value).map_err(|error| match error {
            ComputerUseError::InvalidInput { field, reason } if field == "." => {
                ComputerUseError::invalid(name, reason)
            }
            ComputerUseError::InvalidInput { field, reason } => {
                ComputerUseError::invalid(format!("{name}.{field}"), reason)
            }
            error => error,
        })
    }

    pub(crate) fn required<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        self.optional(name)?
            .ok_or_else(|| ComputerUseError::invalid(name, "is missing"))
    }

    /// Reads all that is left as one value.
    pub(crate) fn parse<T: DeserializeOwned>(self) -> Result<T> {
        from_value(self.0.into())
    }
}

pub(crate) fn to_json(value: impl Serialize) -> Value {
    serde_json::to_value(value).expect("the wire types have only strings for keys")
}
