//! What a request would do to a file, as a diff.

use std::fs;
use std::io::ErrorKind;
use std::time::Duration;

use deskgate::contracts::{ContentDigest, Subject};
use deskgate::local::ApprovalRequest;
use deskgate::mcp::Summary;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::failure::Result;
use crate::style::{BAD, FAINT, GOOD, NOTE, say};

const MAX_FILE_BYTES: u64 = 16 << 20;

const UNSEEN: &str = "the new content; what it replaces cannot be shown here";

/// After this the diff is still right, and may be longer than it need be.
const PATIENCE: Duration = Duration::from_secs(1);

pub(crate) struct Change {
    title: String,
    old: String,
    new: String,
}

/// How much of a diff to show.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub(crate) lines: usize,
    pub(crate) chars: usize,
}

impl Change {
    /// The change to the whole file where that is certain, and otherwise each edit by itself.
    pub(crate) fn all_in(request: &ApprovalRequest) -> Vec<Self> {
        if !request.secret_arguments.is_empty() {
            return Vec::new();
        }
        let alone = |(number, (old, new)): (usize, (&str, &str))| Self {
            title: format!("replacement {number}"),
            old: format!("{old}\n"),
            new: format!("{new}\n"),
        };
        match Self::of_file(request) {
            Some(change) => vec![change],
            None => (1..).zip(edits(request)).map(alone).collect(),
        }
    }

    /// The new content is guessed from the arguments, and believed only if it has the digest that
    /// the runtime will verify.
    fn of_file(request: &ApprovalRequest) -> Option<Self> {
        let postcondition = request.envelope.postcondition.as_ref()?;
        let (Subject::Filesystem { path }, Some(digest)) =
            (postcondition.subject(), postcondition.expected().digest())
        else {
            return None;
        };
        let (title, old) = if request.paths_are_local {
            present_text(path)
        } else {
            (UNSEEN, String::new())
        };
        let content = request.action.text("content").ok();
        let edited = edits(request).fold(old.replace("\r\n", "\n"), |text, (from, to)| {
            text.replacen(&from.replace("\r\n", "\n"), &to.replace("\r\n", "\n"), 1)
        });
        let written = content
            .into_iter()
            .flat_map(|content| [content.to_owned(), format!("{old}{content}")]);
        let new = written
            .chain([edited])
            .find(|new| ContentDigest::of(new) == digest)?;
        let title = title.to_owned();
        Some(Self { title, old, new })
    }

    pub(crate) fn show(&self, room: Room) -> Result {
        say!("  {FAINT}{}{FAINT:#}", self.title);
        let mut config = TextDiff::configure();
        let diff = config.timeout(PATIENCE).diff_lines(&self.old, &self.new);
        let mut lines = 0;
        for hunk in diff.unified_diff().iter_hunks() {
            if lines < room.lines {
                say!("    {NOTE}{}{NOTE:#}", hunk.header());
            }
            for change in hunk.iter_changes() {
                lines += 1;
                if lines <= room.lines {
                    show_line(change.tag(), change.value(), room.chars)?;
                }
            }
        }
        if lines == 0 {
            say!("    (no difference)");
        } else if lines > room.lines {
            say!(
                "    {NOTE}... ({} more lines not shown){NOTE:#}",
                lines - room.lines
            );
        }
        Ok(())
    }
}

fn show_line(tag: ChangeTag, line: &str, max_chars: usize) -> Result {
    let colour = match tag {
        ChangeTag::Delete => BAD,
        ChangeTag::Insert => GOOD,
        ChangeTag::Equal => anstyle::Style::new(),
    };
    let text = Summary::excerpt(line.strip_suffix('\n').unwrap_or(line), max_chars);
    say!("    {colour}{tag}{text}{colour:#}");
    if !line.ends_with(['\n', '\r']) {
        say!("    {FAINT}\\ no newline at the end{FAINT:#}");
    }
    Ok(())
}

/// A title that says what is known of the file, and its text.
fn present_text(path: &str) -> (&'static str, String) {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => ("a new file", String::new()),
        // Reading a pipe or a device could block, or take what is another's.
        Ok(file) if file.is_file() && file.len() <= MAX_FILE_BYTES => fs::read_to_string(path)
            .map_or((UNSEEN, String::new()), |text| ("change to the file", text)),
        _ => (UNSEEN, String::new()),
    }
}

fn edits(request: &ApprovalRequest) -> impl Iterator<Item = (&str, &str)> {
    let edits = request
        .action
        .arguments()
        .get("edits")
        .and_then(Value::as_array);
    let edits = edits.into_iter().flatten();
    edits.filter_map(|edit| Some((edit["oldText"].as_str()?, edit["newText"].as_str()?)))
}
