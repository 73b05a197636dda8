use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, SecondsFormat};
use serde::{Deserialize, Serialize, Serializer};

use crate::ComputerUseError;

/// A moment, to the microsecond, written in RFC 3339. An unreadable time cannot become one.
///
/// Adding or subtracting a [`Duration`] saturates at the years that RFC 3339 can write.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Timestamp {
    unix_micros: i64,
}

impl Timestamp {
    const MIN: Self = Self {
        unix_micros: -62_167_219_200_000_000,
    };
    pub(crate) const MAX: Self = Self {
        unix_micros: 253_402_300_799_000_000,
    };

    /// The system clock, to the millisecond.
    pub fn now() -> Self {
        let since_epoch = micros(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default());
        Self::saturating(since_epoch - since_epoch % 1000)
    }

    /// The time from `earlier` to this moment, or zero if `earlier` is later.
    pub fn duration_since(self, earlier: Self) -> Duration {
        Duration::from_micros(
            (self.unix_micros - earlier.unix_micros)
                .try_into()
                .unwrap_or(0),
        )
    }

    /// Milliseconds since the Unix epoch.
    pub fn unix_millis(self) -> i64 {
        self.unix_micros.div_euclid(1000)
    }

    fn saturating(unix_micros: i64) -> Self {
        Self { unix_micros }.clamp(Self::MIN, Self::MAX)
    }

    fn text(self) -> String {
        let precision = if self.unix_micros % 1000 == 0 {
            SecondsFormat::Millis
        } else {
            SecondsFormat::Micros
        };
        let time =
            DateTime::from_timestamp_micros(self.unix_micros).expect("it is within MIN and MAX");
        time.to_rfc3339_opts(precision, true)
    }
}

fn micros(duration: Duration) -> i64 {
    duration.as_micros().try_into().unwrap_or(i64::MAX)
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self::saturating(self.unix_micros.saturating_add(micros(duration)))
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self::saturating(self.unix_micros.saturating_sub(micros(duration)))
    }
}

impl FromStr for Timestamp {
    type Err = ComputerUseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time = DateTime::parse_from_rfc3339(text).map_err(|_| {
            ComputerUseError::invalid("time", "must be RFC 3339, as in 2027-01-31T09:30:00Z")
        })?;
        // An offset can carry a time out of the years that can be written back.
        Ok(Self::saturating(time.timestamp_micros()))
    }
}

impl TryFrom<String> for Timestamp {
    type Error = ComputerUseError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text())
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.text())
    }
}
