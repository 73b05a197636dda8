//! An action's digest: SHA-256 over RFC 8785 JSON.
//!
//! serde_json already escapes strings as the RFC asks, which leaves the order of members and the
//! form of numbers. A general canonicaliser buffers every member, at a cost that shows in
//! every action; the tests compare this with one.

use std::io;

use serde::{Serialize, Serializer};
use serde_json::ser::Formatter;
use serde_json::{Map, Value};

use super::Content;
use crate::contracts::{ActionDigest, DataLabel, ExecutionMode, Sha256Hex, ToolName};

/// The members of [`Content`], in sorted order.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SortedContent<'a> {
    #[serde(serialize_with = "members")]
    arguments: &'a Map<String, Value>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    data_labels: &'a [DataLabel],
    mode: ExecutionMode,
    #[serde(skip_serializing_if = "Option::is_none")]
    operation: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    postcondition: Option<Sorted<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provenance: Option<Sorted<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<Sorted<'a>>,
    tool: &'a ToolName,
}

pub(super) fn digest(content: &Content) -> ActionDigest {
    fn value(member: &Option<impl Serialize>) -> Option<Value> {
        member.as_ref().map(|member| serde_json::json!(member))
    }
    // Destructured, so that a member added to an action cannot be left out of its digest.
    let Content {
        tool,
        operation,
        arguments,
        mode,
        target,
        postcondition,
        provenance,
        data_labels,
    } = content;
    let (postcondition, provenance, target) =
        (value(postcondition), value(provenance), value(target));
    let sorted = SortedContent {
        arguments,
        data_labels,
        mode: *mode,
        operation: operation.as_deref(),
        postcondition: postcondition.as_ref().map(Sorted),
        provenance: provenance.as_ref().map(Sorted),
        target: target.as_ref().map(Sorted),
        tool,
    };
    let mut json = Vec::with_capacity(512);
    let mut serializer = serde_json::Serializer::with_formatter(&mut json, JavaScriptNumbers);
    sorted
        .serialize(&mut serializer)
        .expect("plain data is written to memory");
    Sha256Hex::of_parts(&[&json]).as_str().into()
}

struct Sorted<'a>(&'a Value);

impl Serialize for Sorted<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.0 {
            Value::Object(object) => members(object, serializer),
            Value::Array(items) => serializer.collect_seq(items.iter().map(Sorted)),
            scalar => scalar.serialize(serializer),
        }
    }
}

/// A map's own order is by UTF-8 or, if any crate in the build asks for that, by insertion.
fn members<S: Serializer>(object: &Map<String, Value>, serializer: S) -> Result<S::Ok, S::Error> {
    let mut members: Vec<_> = object
        .iter()
        .map(|(name, value)| (name, Sorted(value)))
        .collect();
    members.sort_unstable_by(|(a, _), (b, _)| a.encode_utf16().cmp(b.encode_utf16()));
    serializer.collect_map(members)
}

/// Integers need nothing: the builder admits only those that a double holds exactly.
struct JavaScriptNumbers;

impl Formatter for JavaScriptNumbers {
    fn write_f64<W: io::Write + ?Sized>(&mut self, writer: &mut W, number: f64) -> io::Result<()> {
        writer.write_all(ryu_js::Buffer::new().format_finite(number).as_bytes())
    }
}
