use std::process::Command;

use deskgate::Actuator;
use deskgate::contracts::ActionClass;
use deskgate::local::PolicyFile;
use deskgate::mcp::{Connection, McpActuator};
use serde_json::{Value, json};

use crate::desk::action;

/// Fails a live test that was started without its runner, as it might be on a real desktop.
pub(crate) fn require_runner() {
    let modules = std::env::var_os("DESKGATE_LIVE_NODE_MODULES");
    assert!(modules.is_some(), "run this through tests/live/run");
}

/// Every tool that a real server lists must be one that its profile knows, with a schema that can
/// be enforced. Only for an unknown tool can a `[[tool]]` table lower the class.
pub(crate) async fn assert_profile_is_complete(command: Command) {
    let policy: PolicyFile = "[[tool]]\nname = '*'\nclass = 'navigate'".parse().unwrap();
    let connection = Connection::spawn(command).await.unwrap();
    let server = McpActuator::builder(connection.clone()).build();
    let with_table = McpActuator::builder(connection)
        .tool_classes(&policy)
        .build();
    let tools = server.tools().await.unwrap();
    assert!(!tools.is_empty());
    for tool in tools.iter() {
        let schema = Value::Object((*tool.input_schema).clone());
        assert!(jsonschema::validator_for(&schema).is_ok(), "{}", tool.name);
        // Classifying sends none of these calls.
        let call = action(&tool.name, least(&schema));
        let class = server.classify(&call).await.map(|call| call.class);
        if tool.name == "parallel_mouse_drag" {
            // Its profile shows that it knows the tool by refusing the made-up windows.
            assert!(class.unwrap_err().to_string().contains("cannot be told"));
            continue;
        }
        let class = class.unwrap_or_else(|error| panic!("{}: {error}", tool.name));
        let tabled = with_table.classify(&call).await.unwrap().class;
        let unknown = (ActionClass::Destructive, ActionClass::Navigate);
        assert_ne!((class, tabled), unknown, "{}", tool.name);
        let hint = tool
            .annotations
            .as_ref()
            .and_then(|hints| hints.destructive_hint);
        let is_multiplexed = schema["properties"]["action"].is_object();
        assert!(
            class.is_mutation() || hint != Some(true) || is_multiplexed,
            "{}",
            tool.name
        );
    }
    server.shutdown().await;
}

/// A small value that fits a schema.
fn least(schema: &Value) -> Value {
    if let Some(choice) = schema["enum"].get(0) {
        return choice.clone();
    }
    match schema["type"].as_str() {
        Some("object") => {
            let required = schema["required"].as_array().into_iter().flatten();
            let member = |name| (name, least(&schema["properties"][name]));
            required.filter_map(Value::as_str).map(member).collect()
        }
        Some("array") => {
            let count = schema["minItems"].as_u64().unwrap_or(0) as usize;
            vec![least(&schema["items"]); count].into()
        }
        Some("integer" | "number") => json!(100),
        Some("boolean") => json!(false),
        _ => json!("a"),
    }
}
