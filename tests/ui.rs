//! Each file in `ui-tests/fail` makes one mistake and must not compile. Those in `pass` must.
//!
//! After a deliberate change to a message, run this with `TRYBUILD=overwrite` and read the diff.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use trybuild::TestCases;

/// The compiler whose wording the `.stderr` files hold.
const SNAPSHOT_COMPILER: &str = "rustc 1.95.";

/// Tells the child process where the failing cases are.
const FAIL_FOLDER: &str = "DESKGATE_UI_FAIL_FOLDER";

fn cases_in(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let files = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let mut cases: Vec<_> = files
        .filter(|file| file.extension() == Some("rs".as_ref()))
        .collect();
    assert!(!cases.is_empty(), "no cases were found");
    cases.sort();
    cases
}

fn is_snapshot_compiler() -> bool {
    let rustc = env::var_os("RUSTC").unwrap_or("rustc".into());
    let version = Command::new(rustc).arg("--version").output().unwrap();
    version.stdout.starts_with(SNAPSHOT_COMPILER.as_bytes())
}

/// Two batches, because one passing case would make trybuild build the failing ones one by one.
fn compile(fail_folder: &Path) {
    let failing = TestCases::new();
    cases_in(fail_folder)
        .iter()
        .for_each(|case| failing.compile_fail(case));
    drop(failing);

    let passing = TestCases::new();
    cases_in("ui-tests/pass")
        .iter()
        .for_each(|case| passing.pass(case));
}

#[test]
fn mistakes_do_not_compile() {
    if let Some(folder) = env::var_os(FAIL_FOLDER) {
        return compile(folder.as_ref());
    }

    // trybuild finds the enabled features by this program's name. Under another name it uses the
    // default ones, so the messages are always the same, and SQLite and MCP are not built again.
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let program = scratch
        .path()
        .join("ui")
        .with_extension(env::consts::EXE_EXTENSION);
    fs::copy(env::current_exe().unwrap(), &program).unwrap();
    let mut child = Command::new(program);

    if is_snapshot_compiler() {
        child.env(FAIL_FOLDER, "ui-tests/fail");
    } else {
        // Each case must still fail. Its new wording is written beside a copy, and thrown away.
        for case in cases_in("ui-tests/fail") {
            fs::copy(&case, scratch.path().join(case.file_name().unwrap())).unwrap();
        }
        child
            .env(FAIL_FOLDER, scratch.path())
            .env("TRYBUILD", "overwrite");
    }
    let output = child.output().unwrap();
    let log = [output.stderr, output.stdout].concat();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&log));
}
