use std::fmt;

use serde::{Deserialize, Serialize};

use super::{AppId, DisplayId, ObservationId, Timestamp, Visible};
use crate::ComputerUseError;

/// Names a window. Window `42` and window `"42"` differ.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged, expecting = "a window id must be a string or a whole number")]
pub enum WindowId {
    /// A numeric handle.
    Number(u64),
    /// A textual handle.
    Text(String),
}

impl From<u64> for WindowId {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for WindowId {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl fmt::Display for WindowId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => write!(f, "\"{}\"", Visible(text)),
        }
    }
}

/// A number from 0 to 1.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Confidence(f64);

impl Confidence {
    /// No doubt.
    pub const CERTAIN: Self = Self(1.0);
}

impl TryFrom<f64> for Confidence {
    type Error = ComputerUseError;

    fn try_from(value: f64) -> Result<Self, Self::Error> {
        if (0.0..=1.0).contains(&value) {
            Ok(Self(value))
        } else {
            Err(ComputerUseError::invalid(
                "confidence",
                "must be from 0 to 1",
            ))
        }
    }
}

impl From<Confidence> for f64 {
    fn from(confidence: Confidence) -> Self {
        confidence.0
    }
}

/// A rectangle on the screen.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// The left edge.
    pub x: f64,
    /// The top edge.
    pub y: f64,
    /// The width.
    pub width: f64,
    /// The height.
    pub height: f64,
}

/// What the proposer saw of the app or window that an action is aimed at.
///
/// It is also read with snake_case names, as requests spell them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct TargetEvidence {
    /// The platform, such as `darwin`, `win32` or `linux`.
    pub platform: String,
    /// The application.
    #[serde(alias = "app_id")]
    pub app_id: AppId,
    /// Its process.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pid: Option<u32>,
    /// The window.
    #[serde(alias = "window_id", skip_serializing_if = "Option::is_none")]
    pub window_id: Option<WindowId>,
    /// A digest of the window's title.
    #[serde(alias = "window_title_digest", skip_serializing_if = "Option::is_none")]
    pub window_title_digest: Option<String>,
    /// The display.
    #[serde(alias = "display_id", skip_serializing_if = "Option::is_none")]
    pub display_id: Option<DisplayId>,
    /// The element's accessibility role.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub role: Option<String>,
    /// A digest of the element's label.
    #[serde(alias = "label_digest", skip_serializing_if = "Option::is_none")]
    pub label_digest: Option<String>,
    /// Where the target was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bounds: Option<Bounds>,
    /// The observation that showed it.
    #[serde(alias = "observation_id")]
    pub observation_id: ObservationId,
    /// A digest of that observation's screenshot.
    #[serde(alias = "screenshot_hash", skip_serializing_if = "Option::is_none")]
    pub screenshot_hash: Option<String>,
    /// The revision of that observation's accessibility tree.
    #[serde(alias = "ui_tree_revision", skip_serializing_if = "Option::is_none")]
    pub ui_tree_revision: Option<String>,
    /// How sure the proposer is.
    pub confidence: Confidence,
    /// When the target was seen.
    #[serde(alias = "captured_at")]
    pub captured_at: Timestamp,
}

impl TargetEvidence {
    /// An app on this platform, seen just now in `observation`.
    pub fn new(app: impl Into<AppId>, observation: impl Into<ObservationId>) -> Self {
        let platform = match std::env::consts::OS {
            "macos" => "darwin",
            "windows" => "win32",
            other => other,
        };
        Self {
            platform: platform.to_owned(),
            app_id: app.into(),
            pid: None,
            window_id: None,
            window_title_digest: None,
            display_id: None,
            role: None,
            label_digest: None,
            bounds: None,
            observation_id: observation.into(),
            screenshot_hash: None,
            ui_tree_revision: None,
            confidence: Confidence::CERTAIN,
            captured_at: Timestamp::now(),
        }
    }

    /// Narrows the target to one window.
    #[must_use]
    pub fn window(self, id: impl Into<WindowId>) -> Self {
        Self {
            window_id: Some(id.into()),
            ..self
        }
    }
}

/// What a runtime found that an action's arguments refer to.
///
/// `Debug` shows the app, window and process, and leaves out paths and names: they are arguments.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ActionResource {
    /// The application.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_app_id: Option<AppId>,
    /// The window.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_window_id: Option<WindowId>,
    /// The file or folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filesystem_path: Option<String>,
    /// Where it is copied or moved to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filesystem_destination: Option<String>,
    /// The registry key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registry_path: Option<String>,
    /// The process, by name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process_name: Option<String>,
    /// The process, by id.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub process_id: Option<u32>,
    /// The web site.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub browser_domain: Option<String>,
}

impl fmt::Debug for ActionResource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ActionResource")
            .field("target_app_id", &self.target_app_id)
            .field("target_window_id", &self.target_window_id)
            .field("process_id", &self.process_id)
            .finish_non_exhaustive()
    }
}
