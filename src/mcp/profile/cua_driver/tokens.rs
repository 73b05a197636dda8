//! What the agent's element tokens stand for, learnt from the replies that gave them out.
//!
//! Roles and labels here are only hints for finding a row. What is found is checked by its index.

use std::collections::{HashMap, VecDeque};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::Value;

use super::Window;
use super::lookup::Selector;
use crate::contracts::Action;
use crate::mcp::profile::vocabulary::{argument, items, sounds_secret, text};

const MAX_WINDOWS: usize = 32;

/// A token is `<snapshot>:<row>`.
pub(super) struct Token {
    pub(super) window: Window,
    pub(super) row: u64,
    pub(super) selectors: Vec<Selector>,
}

/// The latest snapshot of each window, the newest last.
#[derive(Default)]
pub(super) struct Tokens(Mutex<VecDeque<Snapshot>>);

struct Snapshot {
    id: String,
    window: Window,
    rows: HashMap<u64, Row>,
}

#[derive(Default)]
struct Row {
    role: String,
    label: String,
    /// The start of what was last entered. A field with no label takes its value for one.
    input: String,
}

impl Tokens {
    pub(super) fn find(&self, token: &str) -> Option<Token> {
        let (id, row) = split(token)?;
        let snapshots = self.lock();
        let snapshot = snapshots.iter().find(|snapshot| snapshot.id == id)?;
        let role = snapshot.rows.get(&row).map_or("text", |row| &row.role);
        Some(Token {
            window: snapshot.window,
            row,
            selectors: selectors(role, snapshot.rows.get(&row)),
        })
    }

    /// The selectors that may single out a row.
    pub(super) fn selectors(&self, window: u64, row: u64, role: &str) -> Vec<Selector> {
        let snapshots = self.lock();
        let snapshot = snapshots.iter().find(|kept| kept.window.id == window);
        selectors(role, snapshot.and_then(|snapshot| snapshot.rows.get(&row)))
    }

    pub(super) fn note_snapshot(&self, reply: &Value) {
        // A batch gives its closing read as a member.
        let mut states = [reply]
            .into_iter()
            .chain(reply.as_object().into_iter().flat_map(|m| m.values()));
        let Some(state) = states.find(|state| state["snapshot_id"].is_string()) else {
            return;
        };
        let Some(window) = Window::of(state) else {
            return;
        };
        let mut snapshots = self.lock();
        let place = snapshots.iter().position(|kept| kept.window == window);
        let earlier = place.and_then(|place| snapshots.remove(place));
        // A read with `since` lists only what has changed.
        let earlier = earlier.filter(|_| state["tree_diff"].is_string());
        let mut rows = earlier.map(|earlier| earlier.rows).unwrap_or_default();
        let trees = [&state["tree_markdown"], &state["tree_diff"]];
        let lines = trees.into_iter().flat_map(|tree| text(tree).lines());
        rows.extend(lines.filter_map(parse_line));
        rows.extend(items(&state["elements"]).iter().filter_map(parse_element));
        if snapshots.len() == MAX_WINDOWS {
            snapshots.pop_front();
        }
        let id = text(&state["snapshot_id"]).to_owned();
        snapshots.push_back(Snapshot { id, window, rows });
    }

    pub(super) fn note_input(&self, action: &Action) {
        let input = argument(action, "text").as_str();
        let input = input.unwrap_or(text(argument(action, "value")));
        let mut snapshots = self.lock();
        if let Some((id, row)) = split(text(argument(action, "element_token")))
            && let Some(snapshot) = snapshots.iter_mut().find(|snapshot| snapshot.id == id)
            && let Some(row) = snapshot.rows.get_mut(&row)
            && !sounds_secret(&row.role)
        {
            row.input = start(input, 64).to_owned();
        }
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<Snapshot>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn selectors(role: &str, row: Option<&Row>) -> Vec<Selector> {
    let (label, input) = row.map_or(("", ""), |row| (&row.label, &row.input));
    // The shorter starts find a field that has lost the end of its input.
    let half = start(input, input.chars().count().div_ceil(2));
    let labels = [label, input, half, start(input, 2)];
    let labels = labels.into_iter().filter(|label| !label.trim().is_empty());
    let all = [""].into_iter().chain(labels);
    all.map(|label| Selector::new(role, label)).collect()
}

fn split(token: &str) -> Option<(&str, u64)> {
    let (snapshot, row) = token.split_once(':')?;
    Some((snapshot, row.parse().ok()?))
}

fn start(text: &str, characters: usize) -> &str {
    let end = text.char_indices().nth(characters);
    end.map_or(text, |(end, _)| &text[..end])
}

/// Reads `- [1] push button "Cancel" [actions=[click]]`.
fn parse_line(line: &str) -> Option<(u64, Row)> {
    let line = line.trim_start_matches([' ', '-', '+', '~']);
    let (index, rest) = line.strip_prefix('[')?.split_once("] ")?;
    let mut parts = rest.split('"');
    Some((
        index.parse().ok()?,
        row(parts.next()?.trim(), parts.next()?),
    ))
}

fn parse_element(element: &Value) -> Option<(u64, Row)> {
    let row = row(element["role"].as_str()?, text(&element["label"]));
    Some((element["element_index"].as_u64()?, row))
}

fn row(role: &str, label: &str) -> Row {
    Row {
        role: role.to_owned(),
        label: start(label, 64).to_owned(),
        ..Row::default()
    }
}
