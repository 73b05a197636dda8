//! Real clients, through the gateway, to the real file server; and `review` in a real terminal.

mod inspector;
mod sdk;
#[path = "../../cli/support/mod.rs"]
mod site;
mod terminal;

use site::{DESKGATE, Site};

fn node_modules() -> String {
    std::env::var("DESKGATE_LIVE_NODE_MODULES").expect("run this through tests/live/run")
}

impl Site {
    fn file_server(&self) -> [String; 2] {
        let program = format!("{}/.bin/mcp-server-filesystem", node_modules());
        [program, self.path("files")]
    }

    /// The command line that a host's configuration would hold.
    fn governed_file_server(&self, wait: &str) -> Vec<String> {
        let store = self.path("store/store.db");
        let gateway = [DESKGATE, "gateway", "--store", &store, "--wait", wait, "--"];
        [&gateway.map(str::to_owned)[..], &self.file_server()].concat()
    }
}
