use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::{Duration, SystemTime};

use chrono::{DateTime, SecondsFormat, SubsecRound, TimeDelta, Utc};
use serde::{Deserialize, Serialize, Serializer};

use crate::ComputerUseError;

/// A moment, written in RFC 3339. A time that cannot be read cannot become one.
///
/// Adding or subtracting a [`Duration`] saturates at the years that RFC 3339 can write.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub struct Timestamp(DateTime<Utc>);

impl Timestamp {
    pub(crate) const MIN: Self = Self(DateTime::from_timestamp(-62_167_219_200, 0).unwrap());
    pub(crate) const MAX: Self = Self(DateTime::from_timestamp(253_402_300_799, 0).unwrap());

    /// The system clock, to the millisecond.
    pub fn now() -> Self {
        Self(DateTime::<Utc>::from(SystemTime::now()).trunc_subsecs(3))
    }

    /// The time from `earlier` to this moment, or zero if `earlier` is later.
    pub fn duration_since(self, earlier: Self) -> Duration {
        (self.0 - earlier.0).to_std().unwrap_or_default()
    }

    /// Milliseconds since the Unix epoch.
    pub fn unix_millis(self) -> i64 {
        self.0.timestamp_millis()
    }

    fn text(self) -> String {
        let is_whole_millis = self.0.timestamp_subsec_nanos().is_multiple_of(1_000_000);
        let precision = if is_whole_millis {
            SecondsFormat::Millis
        } else {
            SecondsFormat::AutoSi
        };
        self.0.to_rfc3339_opts(precision, true)
    }
}

fn delta(duration: Duration) -> TimeDelta {
    TimeDelta::from_std(duration).unwrap_or(TimeDelta::MAX)
}

impl Add<Duration> for Timestamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        self.0
            .checked_add_signed(delta(duration))
            .map_or(Self::MAX, Self)
            .min(Self::MAX)
    }
}

impl Sub<Duration> for Timestamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        self.0
            .checked_sub_signed(delta(duration))
            .map_or(Self::MIN, Self)
            .max(Self::MIN)
    }
}

impl FromStr for Timestamp {
    type Err = ComputerUseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let time = DateTime::parse_from_rfc3339(text).map_err(|_| {
            ComputerUseError::invalid("time", "must be RFC 3339, as in 2027-01-31T09:30:00Z")
        })?;
        // An offset can carry a time out of the years that can be written back.
        Ok(Self(time.to_utc()).clamp(Self::MIN, Self::MAX))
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
