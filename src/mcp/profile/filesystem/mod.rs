//! @modelcontextprotocol/server-filesystem.

mod encoding;
mod look;
mod roots;

use tokio::sync::OnceCell;

use self::look::Look;
use self::roots::Roots;
use super::vocabulary::{Classes, argument, class_in, items, text};
use super::{Profile, Server};
use crate::contracts::{Action, ActionClass, ActionPostcondition, ContentDigest, Expected};
use crate::local::{ActuatorError, Classification, Probe, Reading};

const CLASSES: &Classes = &[
    (
        ActionClass::Observe,
        "read_text_file read_file read_media_file read_multiple_files get_file_info list_directory
         list_directory_with_sizes directory_tree search_files list_allowed_directories",
    ),
    (ActionClass::EditReversible, "create_directory"),
    (ActionClass::Destructive, "write_file edit_file move_file"),
];

#[derive(Default)]
pub(super) struct Filesystem {
    roots: OnceCell<Roots>,
}

impl Filesystem {
    async fn roots(&self, server: &Server) -> Result<&Roots, ActuatorError> {
        self.roots.get_or_try_init(|| Roots::ask(server)).await
    }
}

impl Profile for Filesystem {
    async fn classify(
        &self,
        action: &Action,
        server: &Server,
    ) -> Result<Option<Classification>, ActuatorError> {
        let tool = action.tool().as_str();
        let class = match class_in(CLASSES, tool) {
            None => return Ok(None),
            Some(_) if tool == "edit_file" && argument(action, "dryRun") == true => {
                ActionClass::Observe
            }
            Some(class) => class,
        };
        let given = match tool {
            "list_allowed_directories" => Vec::new(),
            "read_multiple_files" => items(argument(action, "paths")).iter().map(text).collect(),
            "move_file" => vec![action.text("source")?, action.text("destination")?],
            _ => vec![action.text("path")?],
        };
        let roots = self.roots(server).await?;
        let mut classification = Classification::new(class);
        classification.paths = given.iter().map(|path| roots.locate(path)).collect();
        if !class.is_mutation() {
            return Ok(Some(classification));
        }

        let mut looks = Vec::new();
        for path in &classification.paths {
            let look = Look::before(path.as_path(), roots, server).await?;
            if tool == "edit_file" {
                encoding::check_editable(path.as_path(), &look, roots).await?;
            }
            looks.push(look);
        }
        let expected = match tool {
            "write_file" => vec![Expected::content(action.text("content")?)],
            "edit_file" => Vec::from_iter(edited(&looks[0], action).map(Expected::content)),
            "move_file" => vec![Expected::Absent, looks[0].as_expected()],
            _ => vec![Expected::Present],
        };
        // An exact edit holds all that it removes.
        if tool == "edit_file" && !expected.is_empty() && looks[0].survives_editing() {
            classification.class = ActionClass::EditReversible;
        }
        for (path, expected) in classification.paths.iter().zip(expected) {
            let postcondition = ActionPostcondition::file(path.as_path(), expected)?;
            classification.postconditions.push(postcondition);
        }
        let state = looks.iter().map(Look::state).collect::<Vec<_>>().join("\n");
        Ok(Some(classification.target_state(ContentDigest::of(state))))
    }

    async fn read_back(&self, probe: Probe<'_>, server: &Server) -> Result<Reading, ActuatorError> {
        let roots = self.roots(server).await?;
        let path = roots.locate(&probe.path()?.to_string_lossy());
        Look::after(path.as_path(), roots, server).await
    }
}

/// The file after its edits, with the line ends that the server leaves.
///
/// Where an old text is not there exactly, the server guesses at indentation, and so no result
/// follows from the arguments.
fn edited(look: &Look, action: &Action) -> Option<String> {
    let unix = |text: &str| text.replace("\r\n", "\n");
    let mut content = unix(look.text()?);
    for edit in items(argument(action, "edits")) {
        let old = unix(edit["oldText"].as_str()?);
        let start = content.find(&old)?;
        content.replace_range(start..start + old.len(), &unix(edit["newText"].as_str()?));
    }
    Some(content)
}
