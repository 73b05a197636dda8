use std::process::Command;

use serde_json::json;

use super::site::{Client, DESKGATE, Site, assert_has, eventually, finish};

/// `deskgate review` in a tmux server of its own.
struct Terminal {
    socket: String,
}

impl Terminal {
    fn open(site: &Site) -> Self {
        let terminal = Self {
            socket: site.path("tmux"),
        };
        // An editor that needs the keyboard: it asks for the new content.
        site.write(
            "editor",
            r#"printf 'content? '; read new; sed -i "s/draft/$new/" "$1""#,
        );
        let editor = format!("VISUAL=sh {}", site.path("editor"));
        let store = site.path("store/store.db");
        let session = [
            "-f",
            "/dev/null",
            "new-session",
            "-d",
            "-x",
            "120",
            "-y",
            "150",
        ];
        let review = [
            "env", "-u", "NO_COLOR", &editor, DESKGATE, "review", "--store", &store,
        ];
        terminal.tmux(&[&session[..], &review].concat());
        terminal
    }

    fn command(&self) -> Command {
        let mut tmux = Command::new("tmux");
        tmux.args(["-S", &self.socket]);
        tmux
    }

    fn tmux(&self, arguments: &[&str]) -> String {
        let ended = finish(self.command().args(arguments), "");
        assert!(ended.is_success, "{ended:?}");
        ended.stdout
    }

    /// Waits until the screen holds `text` and ends with `prompt`, and returns it with its colours.
    fn expect(&self, text: &str, prompt: &str) -> String {
        eventually(|| {
            let screen = self.tmux(&["capture-pane", "-p"]);
            (screen.contains(text) && screen.trim_end().ends_with(prompt)).then_some(())
        });
        self.tmux(&["capture-pane", "-p", "-e"])
    }

    fn enter(&self, lines: &str) {
        self.tmux(&["send-keys", "-l", lines]);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        finish(self.command().arg("kill-server"), "");
    }
}

#[test]
#[ignore = "live"]
fn review_in_a_real_terminal() {
    let site = Site::new();
    site.write("files/a.txt", "one\ntwo\n");
    let [program, folder] = site.file_server();
    let mut gateway = Client::start(site.gateway_command(&[], &[&program, &folder]));
    let terminal = Terminal::open(&site);
    terminal.expect("Waiting for requests", "quit)");

    let mut write =
        |path, content| gateway.begin("write_file", json!({"path": path, "content": content}));
    // This "a" is typed before the request is shown, and entered after.
    terminal.enter("a");
    terminal.expect("", "\na");
    let first = write("a.txt", "one\n2\u{1b}[2J\n");
    terminal.expect(r"+2\u{1b}[2J", "[q]uit >");
    terminal.enter("\n");
    let screen = terminal.expect("type one of the letters", "[q]uit >");
    assert_has(&screen, "\u{1b}[31m-two");
    assert_has(&screen, "Waiting for requests");
    let second = write("b.txt", "unwanted\n");
    site.await_requests::<2>();

    // The second "a" is typed before the second request is shown.
    terminal.enter("a\na\n");
    terminal.expect("+unwanted", "[q]uit >");
    terminal.enter("what\n");
    terminal.expect("what\ntype one of the letters", "[q]uit >");
    terminal.enter("r\n");
    terminal.expect("Reason", "empty) >");
    terminal.enter("not needed\n");
    terminal.expect("Rejected", "quit)");

    let third = write("c.txt", "draft\n");
    terminal.expect("+draft", "[q]uit >");
    terminal.enter("e\n");
    terminal.expect("", "content?");
    terminal.enter("final\n");
    terminal.expect("+final", "[q]uit >");
    terminal.enter("a\n");

    gateway.answer(first).succeeds_with("verified");
    gateway.answer(second).fails_with("not needed");
    gateway.answer(third).succeeds_with("a person edited");
    assert_eq!(site.read("files/b.txt"), None);
    assert_eq!(site.read("files/c.txt").unwrap(), "final\n");
}
