use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::contracts::{ActionResource, ReservationScope};

/// Where an action has its effect.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(in crate::local) struct Footprint {
    pub(in crate::local) resource: ActionResource,
    pub(in crate::local) paths: Vec<String>,
}

impl Footprint {
    pub(in crate::local) fn is_known(&self) -> bool {
        !self.paths.is_empty() || self.resource != ActionResource::default()
    }

    /// Whether an action here could meet one there. Only what both name can tell them apart.
    pub(in crate::local) fn overlaps(&self, other: &Self) -> bool {
        let scope = |resource: &ActionResource| {
            let app_id = resource.target_app_id.clone()?;
            Some(ReservationScope {
                app_id,
                window_id: resource.target_window_id.clone(),
            })
        };
        let (ours, theirs) = (&self.resource, &other.resource);
        let windows = ours
            .target_window_id
            .as_ref()
            .zip(theirs.target_window_id.as_ref());
        let on_screen = match scope(ours).zip(scope(theirs)) {
            Some((ours, theirs)) => Some(ours.overlaps(&theirs)),
            None => windows.map(|(ours, theirs)| ours == theirs),
        };
        let on_disk = (!self.paths.is_empty() && !other.paths.is_empty()).then(|| {
            self.paths
                .iter()
                .any(|ours| other.paths.iter().any(|theirs| may_be_nested(ours, theirs)))
        });
        match (on_screen, on_disk) {
            (None, None) => true,
            _ => on_screen == Some(true) || on_disk == Some(true),
        }
    }
}

/// Letter case may not count on the target's disk, and a relative path could be anywhere.
fn may_be_nested(first: &str, second: &str) -> bool {
    let (first, second) = (first.to_lowercase(), second.to_lowercase());
    let (first, second) = (Path::new(&first), Path::new(&second));
    !first.has_root()
        || !second.has_root()
        || first.starts_with(second)
        || second.starts_with(first)
}
