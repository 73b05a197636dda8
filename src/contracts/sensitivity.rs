use serde::{Deserialize, Serialize};

use super::Timestamp;
use crate::{ComputerUseError, Result};

/// Whether the fields that an action fills hold secrets, and how a runtime knows.
///
/// It never carries a field's value, so it refuses any member that it does not know.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Findings")]
pub struct TargetSensitivity(Findings);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Findings {
    assessment: Assessment,
    source: SensitivitySource,
    signals: Vec<SensitivitySignal>,
    fields_checked: u8,
    observed_at: Timestamp,
}

impl TargetSensitivity {
    /// Records what an inspection found.
    ///
    /// # Errors
    ///
    /// [`InvalidInput`](ComputerUseError::InvalidInput) if the findings do not support the
    /// assessment, a signal repeats, or more than 100 fields were checked.
    pub fn new(
        assessment: Assessment,
        source: SensitivitySource,
        signals: Vec<SensitivitySignal>,
        fields_checked: u8,
        observed_at: Timestamp,
    ) -> Result<Self> {
        Findings {
            assessment,
            source,
            signals,
            fields_checked,
            observed_at,
        }
        .try_into()
    }

    /// The conclusion.
    pub fn assessment(&self) -> Assessment {
        self.0.assessment
    }

    /// Where the findings came from.
    pub fn source(&self) -> SensitivitySource {
        self.0.source
    }

    /// What was noticed.
    pub fn signals(&self) -> &[SensitivitySignal] {
        &self.0.signals
    }

    /// How many fields were inspected.
    pub fn fields_checked(&self) -> u8 {
        self.0.fields_checked
    }

    /// When they were inspected.
    pub fn observed_at(&self) -> Timestamp {
        self.0.observed_at
    }
}

impl TryFrom<Findings> for TargetSensitivity {
    type Error = ComputerUseError;

    fn try_from(findings: Findings) -> Result<Self> {
        let Findings {
            assessment,
            source,
            ref signals,
            fields_checked,
            ..
        } = findings;
        let is_conclusive = assessment != Assessment::Unknown;
        let (field, reason) = if (1..signals.len()).any(|i| signals[..i].contains(&signals[i])) {
            ("signals", "must not repeat")
        } else if fields_checked > 100 {
            ("fieldsChecked", "must be at most 100")
        } else if is_conclusive && source != SensitivitySource::Accessibility {
            (
                "source",
                "must be `accessibility` unless the assessment is `unknown`",
            )
        } else if is_conclusive && fields_checked == 0 {
            (
                "fieldsChecked",
                "must be at least 1 unless the assessment is `unknown`",
            )
        } else if assessment == Assessment::Sensitive && signals.is_empty() {
            ("signals", "must say why the target is sensitive")
        } else {
            return Ok(Self(findings));
        };
        Err(ComputerUseError::invalid(field, reason))
    }
}

/// The conclusion of a [`TargetSensitivity`].
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Assessment {
    /// A field holds a secret.
    Sensitive,
    /// No field does.
    NonSensitive,
    /// The runtime could not tell.
    Unknown,
}

/// Where the findings of a [`TargetSensitivity`] came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SensitivitySource {
    /// The platform's accessibility tree.
    Accessibility,
    /// Nothing could be inspected.
    Unavailable,
}

/// Something noticed while inspecting a field.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum SensitivitySignal {
    /// Its role is a secure one.
    SecureRole,
    /// Its subrole is a secure one.
    SecureSubrole,
    /// Its content is marked as protected.
    ProtectedContent,
    /// UI Automation calls it a password.
    UiaIsPassword,
    /// Its label suggests a secret.
    SensitiveLabel,
    /// More than one element matched.
    AmbiguousMatch,
    /// No element matched.
    ElementNotFound,
    /// The inspection failed.
    InspectionError,
    /// The field was not well described.
    InvalidField,
    /// The platform gives no such signal.
    NativeSignalUnavailable,
}
