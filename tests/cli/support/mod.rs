//! A folder with a store in it, and the command run against that store.

#![allow(dead_code, reason = "each test program uses a part of this")]

mod client;

use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) use client::{Answer, Client};

pub(crate) const DESKGATE: &str = env!("CARGO_BIN_EXE_deskgate");

/// Long enough for a very busy machine. Only a failing test waits for it.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

pub(crate) struct Site {
    _folder: TempDir,
    root: PathBuf,
}

/// How a command ended.
#[derive(Debug)]
pub(crate) struct Ended {
    pub(crate) is_success: bool,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Site {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        fs::create_dir(root.join("files")).unwrap();
        Self {
            _folder: folder,
            root,
        }
    }

    /// A site whose gateways use this policy.
    pub(crate) fn with_policy(policy: &str) -> Self {
        let site = Self::new();
        site.write("policy.toml", policy);
        site
    }

    pub(crate) fn path(&self, name: &str) -> String {
        self.root.join(name).to_str().unwrap().to_owned()
    }

    pub(crate) fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    pub(crate) fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.path(name)).ok()
    }

    /// How many times the scripted server has done a tool's work.
    pub(crate) fn effects(&self) -> usize {
        self.read("effects").unwrap_or_default().lines().count()
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(DESKGATE);
        command.args(arguments).current_dir(&self.root);
        command.env("DESKGATE_STORE", self.path("store/store.db"));
        for variable in ["NO_COLOR", "CLICOLOR_FORCE", "VISUAL"] {
            command.env_remove(variable);
        }
        command
    }

    /// Runs a command that must succeed, and returns its output.
    pub(crate) fn run(&self, arguments: &[&str]) -> String {
        let ended = finish(&mut self.command(arguments), "");
        assert!(ended.is_success, "{arguments:?}: {ended:?}");
        ended.stdout
    }

    /// Runs a command that must fail, and returns its message.
    pub(crate) fn refuse(&self, arguments: &[&str]) -> String {
        let ended = finish(&mut self.command(arguments), "");
        assert!(!ended.is_success && ended.stdout.is_empty(), "{ended:?}");
        ended.stderr
    }

    pub(crate) fn gateway_command(&self, options: &[&str], server: &[&str]) -> Command {
        let mut command = self.command(&["gateway"]);
        if self.read("policy.toml").is_some() {
            command.args(["--policy", "policy.toml"]);
        }
        command.args(options).arg("--").args(server);
        command
    }

    pub(crate) fn pending(&self) -> Vec<Value> {
        serde_json::from_str(&self.run(&["pending", "--json"])).unwrap()
    }

    /// Waits until `N` requests wait, and returns their ids, the oldest first.
    pub(crate) fn await_requests<const N: usize>(&self) -> [String; N] {
        eventually(|| {
            let requests = self.pending().into_iter();
            let ids = requests.map(|request| request["id"].as_str().unwrap().to_owned());
            ids.collect::<Vec<_>>().try_into().ok()
        })
    }

    /// Waits until `status` has this line, give or take its spacing.
    pub(crate) fn await_status(&self, line: &str) {
        let is_it = |shown: &str| shown.split_whitespace().eq(line.split_whitespace());
        eventually(|| self.run(&["status"]).lines().any(is_it).then_some(()));
    }

    pub(crate) fn events(&self) -> Vec<Value> {
        let log = self.run(&["audit", "export"]);
        let entry = |line| serde_json::from_str(line).unwrap();
        log.lines().map(entry).collect()
    }

    /// Whether any file of the store holds this text.
    pub(crate) fn store_holds(&self, text: &str) -> bool {
        let files = fs::read_dir(self.path("store")).unwrap();
        let mut contents = files.filter_map(|file| fs::read(file.unwrap().path()).ok());
        contents.any(|bytes| String::from_utf8_lossy(&bytes).contains(text))
    }
}

pub(crate) fn finish(command: &mut Command, input: &str) -> Ended {
    let command = command.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    // A command may end before it has read its input.
    child.stdin.take().unwrap().write_all(input.as_bytes()).ok();
    let output = child.wait_with_output().unwrap();
    Ended {
        is_success: output.status.success(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

#[track_caller]
pub(crate) fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "it never happened");
        thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub(crate) fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
