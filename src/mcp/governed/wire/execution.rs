//! Carries a receipt and the tool's reply across, so that a large reply is on the wire once.
//!
//! | In a receipt's `result` here | On the wire |
//! |---|---|
//! | `verification` | `receipt.result.verification` |
//! | `replayed` | `replay` |
//! | `output.content` | The reply's own blocks |
//! | `output.structuredContent`, or an `output` that is no MCP result | `output` |
//! | The rest of an MCP result | `output_members` |
//!
//! Nothing of the tool's is ever put in `receipt.result`, so it cannot pass for evidence.

use serde_json::{Map, Value};

use super::reply::take_blocks;
use super::{Members, Reply};
use crate::Result;
use crate::contracts::{ExecutionReceipt, ReceiptStatus};

pub(crate) fn receipt_reply(mut receipt: ExecutionReceipt) -> Reply {
    let mut result = take_result(&mut receipt);
    let output = result.remove("output");
    let is_replay = result.remove("replayed") == Some(true.into());
    receipt.result = Some(result.into());
    let failure = (receipt.status != ReceiptStatus::Committed).then_some(receipt.status);
    let body = Members::of("receipt", receipt)
        .with("replay", is_replay)
        .with("error", failure);
    put_output(body.into(), output)
}

pub(crate) fn take_receipt(mut reply: Reply) -> Result<ExecutionReceipt> {
    // Taken out first, since a parse would rebuild it.
    let result = (reply.body.0.get_mut("receipt"))
        .and_then(Value::as_object_mut)
        .and_then(|receipt| receipt.remove("result"));
    let mut receipt: ExecutionReceipt = reply.body.required("receipt")?;
    receipt.result = result;
    let mut theirs = take_result(&mut receipt);
    let mut ours = Map::from_iter(theirs.remove_entry("verification"));
    // A failure comes with its receipt only on a replay, unless the server says otherwise.
    let is_failure = reply.error_code().is_some();
    if reply.body.optional("replay")?.unwrap_or(is_failure) {
        ours.insert("replayed".to_owned(), true.into());
    }
    let output = if theirs.contains_key("content") {
        Some(theirs.into())
    } else {
        take_output(reply)
    };
    ours.extend(output.map(|output| ("output".to_owned(), output)));
    receipt.result = Some(ours.into());
    Ok(receipt)
}

fn take_result(receipt: &mut ExecutionReceipt) -> Map<String, Value> {
    match receipt.result.take() {
        Some(Value::Object(result)) => result,
        _ => Map::new(),
    }
}

pub(crate) fn put_output(mut reply: Reply, output: Option<Value>) -> Reply {
    let structured = match output {
        Some(Value::Object(mut members)) if members.get("content").is_some_and(are_blocks) => {
            reply.blocks = take_blocks(&mut members);
            let structured = members.remove("structuredContent");
            reply.body.put("output_members", Some(members.into()));
            structured
        }
        output => output,
    };
    reply.body.put("output", structured);
    reply
}

pub(crate) fn take_output(Reply { mut body, blocks }: Reply) -> Option<Value> {
    let structured = body.0.remove("output");
    let mut output = match body.0.remove("output_members") {
        Some(Value::Object(members)) => Members(members),
        _ if blocks.is_empty() => return structured,
        _ => Members::default(),
    };
    output.put("content", Some(blocks.into()));
    output.put("structuredContent", structured);
    Some(output.0.into())
}

/// An actuator's reply may have a `content` that no MCP client could read as blocks.
fn are_blocks(content: &Value) -> bool {
    let is_block = |block: &Value| {
        let texts: &[&str] = match block["type"].as_str() {
            Some("text") => &["text"],
            Some("image" | "audio") => &["data", "mimeType"],
            Some("resource_link") => &["uri", "name"],
            Some("resource") => return block["resource"]["uri"].is_string(),
            _ => return false,
        };
        texts.iter().all(|name| block[name].is_string())
    };
    let blocks = content.as_array();
    blocks.is_some_and(|blocks| blocks.iter().all(is_block))
}
