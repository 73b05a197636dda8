use std::process::Command;

use serde_json::{Deserializer, Value, json};

use super::node_modules;
use super::site::{Answer, Site, finish};

fn inspect(site: &Site, arguments: &str) -> Value {
    let mut inspector = Command::new(format!("{}/.bin/mcp-inspector", node_modules()));
    inspector.env("HOME", site.path("home"));
    inspector.args([
        "--cli",
        "--config",
        &site.path("mcp.json"),
        "--server",
        "files",
    ]);
    let ended = finish(inspector.args(arguments.split(' ')), "");
    let printed = Deserializer::from_str(&ended.stdout).into_iter().next();
    printed
        .and_then(Result::ok)
        .unwrap_or_else(|| panic!("{ended:?}"))
}

#[test]
#[ignore = "live"]
fn the_inspector_lists_is_held_and_writes_once_approved() {
    let site = Site::new();
    let line = site.governed_file_server("0");
    let config = json!({"mcpServers": {"files": {"command": line[0], "args": line[1..]}}});
    site.write("mcp.json", &config.to_string());
    let listed = inspect(&site, "--method tools/list");
    assert_eq!(listed["tools"].as_array().unwrap().len(), 14);

    let write = "--method tools/call --tool-name write_file --tool-arg path=a.txt content=hello";
    let id = Answer(inspect(&site, write)).request();
    site.run(&["approve", &id]);
    assert_eq!(site.read("files/a.txt"), None);
    Answer(inspect(&site, write)).succeeds_with("deskgate: verified");
    assert_eq!(site.read("files/a.txt").unwrap(), "hello");
}
