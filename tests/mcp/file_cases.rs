//! What must hold of the file server. It runs on the stand-in, and live on the real one.

use std::fs;
use std::path::Path;
use std::process::Command;

use deskgate::contracts::{ActionPostcondition, ActionResource, Expected, Subject};
use deskgate::local::{Limits, PolicyFile, Probe, Reading};
use deskgate::mcp::profile::{Builtin, Files};
use deskgate::mcp::{Connection, McpActuator};
use deskgate::{Actuator, ComputerUseError, Effect, Route};
use serde_json::json;

use crate::desk::{Desk, FAILED, Folder, VERIFIED, action, said};

/// Declares each case as a test, twice: with the files read directly, and through the server.
macro_rules! file_cases {
    ($start:path $(, #[$attribute:meta])?) => {
        crate::file_cases::file_cases!(@each $start, [$(#[$attribute])?],
            writes_edits_and_moves_are_verified
            files_as_people_save_them_are_verified
            a_file_changed_after_approval_is_not_overwritten
            access_denied_is_not_taken_for_absent
            a_wrong_result_is_performed_and_fails_verification
            a_path_rule_judges_where_the_server_will_write
            an_edit_of_a_file_that_is_not_utf8_is_refused
            random_edits_give_the_predicted_file
        );
    };
    (@each $start:path, $attributes:tt, $($case:ident)*) => {$(
        crate::file_cases::file_cases!(@one $start, $attributes, $case);
    )*};
    (@one $start:path, [$($attributes:tt)*], $case:ident) => {
        #[tokio::test]
        $($attributes)*
        async fn $case() {
            use deskgate::mcp::profile::Files::{Local, Remote};
            for files in [Local, Remote] {
                let site = crate::file_cases::Site::new($start, files).await;
                crate::file_cases::$case(&site).await;
                site.desk.server.shutdown().await;
            }
        }
    };
}
pub(crate) use file_cases;

/// A server that may use `inside`, which has `outside` beside it.
pub(crate) struct Site {
    pub(crate) folder: Folder,
    pub(crate) desk: Desk,
    files: Files,
}

impl Site {
    pub(crate) async fn new(start: fn(&Path) -> Command, files: Files) -> Self {
        let folder = Folder::new();
        for name in ["inside", "outside"] {
            fs::create_dir(folder.path(name)).unwrap();
        }
        let mut command = start(&folder.path("inside"));
        command.env("HOME", folder.path("inside"));
        let server = McpActuator::builder(Connection::spawn(command).await.unwrap());
        let desk = Desk::new(server.files(files).build()).await;
        assert_eq!(desk.server.builtin(), Some(Builtin::Filesystem));
        Self {
            folder,
            desk,
            files,
        }
    }

    pub(crate) fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.folder.path("inside").join(name), content).unwrap();
    }

    pub(crate) fn get(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.folder.path("inside").join(name)).ok()
    }

    /// The same server, where `open` may be written and `closed` may not be touched.
    pub(crate) async fn under_path_rules(&self) -> Desk {
        let [open, closed] = ["open", "closed"].map(|name| self.folder.path("inside").join(name));
        fs::create_dir(&open).and(fs::create_dir(&closed)).unwrap();
        let (open, closed) = (open.display(), closed.display());
        let policy = format!(
            "[[rule]]\npath = '{open}/**'\ndecision = 'allow'\n\
             [[rule]]\npath = '{closed}/**'\ndecision = 'deny'"
        );
        let policy: PolicyFile = policy.parse().unwrap();
        Desk::with(self.desk.server.clone(), policy, Limits::default()).await
    }
}

pub(crate) async fn writes_edits_and_moves_are_verified(site: &Site) {
    let edits = json!([{"oldText": "one", "newText": "$& 1"}, {"oldText": "two", "newText": "2"}]);
    let calls = [
        ("create_directory", json!({"path": "a/b"})),
        (
            "write_file",
            json!({"path": "a/x.txt", "content": "one two one"}),
        ),
        ("edit_file", json!({"path": "a/x.txt", "edits": edits})),
        (
            "move_file",
            json!({"source": "a/x.txt", "destination": "a/b/y.txt"}),
        ),
        ("move_file", json!({"source": "a/b", "destination": "c"})),
    ];
    for (tool, arguments) in calls {
        let report = site
            .desk
            .approve(site.desk.pending(tool, arguments).await)
            .await;
        assert_eq!(report.unwrap().outcome().status(), VERIFIED, "{tool}");
    }
    assert_eq!(site.get("c/y.txt").unwrap(), "$& 1 2 one");

    let dry = json!({"path": "c/y.txt", "edits": [], "dryRun": true});
    for (tool, arguments) in [
        ("edit_file", dry),
        ("read_text_file", json!({"path": "c/y.txt"})),
    ] {
        let route = site.desk.route(tool, arguments).await;
        assert!(matches!(route, Route::Allowed(_)), "{tool}");
    }
}

pub(crate) async fn files_as_people_save_them_are_verified(site: &Site) {
    for content in ["", "\u{feff}Zoë\r\nzwei\r\n", "ENOENT: not an error"] {
        let write = json!({"path": "né w.txt", "content": content});
        assert_eq!(site.desk.status("write_file", write).await, VERIFIED);
        assert_eq!(site.get("né w.txt").unwrap(), content);
    }
    site.put("dos.txt", "\u{feff}eins\r\nzwei\r\n");
    let edits = json!([{"oldText": "eins\r\nzwei", "newText": "drei"}]);
    let edit = json!({"path": "dos.txt", "edits": edits});
    assert_eq!(site.desk.status("edit_file", edit).await, VERIFIED);

    site.put("photo.jpg", b"\xff\xd8\xff\x00");
    let rename = json!({"source": "photo.jpg", "destination": "holiday.jpg"});
    assert_eq!(site.desk.status("move_file", rename).await, VERIFIED);
}

pub(crate) async fn a_file_changed_after_approval_is_not_overwritten(site: &Site) {
    let edits = json!([{"oldText": "r", "newText": "R"}]);
    let calls = [
        (
            "write_file",
            json!({"path": "new.txt", "content": "agent"}),
            "new.txt",
        ),
        (
            "write_file",
            json!({"path": "old.txt", "content": "agent"}),
            "old.txt",
        ),
        (
            "edit_file",
            json!({"path": "old.txt", "edits": edits}),
            "old.txt",
        ),
        (
            "move_file",
            json!({"source": "old.txt", "destination": "to.txt"}),
            "old.txt",
        ),
        (
            "move_file",
            json!({"source": "old.txt", "destination": "to.txt"}),
            "to.txt",
        ),
    ];
    for (tool, arguments, changed) in calls {
        site.put("old.txt", "before");
        let pending = site.desk.pending(tool, arguments).await;
        let approval = site.desk.supervisor.approve(&pending.id()).await.unwrap();
        let approved = pending.approve(approval).await.unwrap();
        site.put(changed, "person");
        let error = approved.run().await.unwrap_err();
        assert!(
            matches!(error, ComputerUseError::StaleTarget),
            "{tool}: {error}"
        );
        assert_eq!(site.get(changed).unwrap(), "person");
    }
}

pub(crate) async fn access_denied_is_not_taken_for_absent(site: &Site) {
    let read = async |name| {
        let path = site.folder.path(name).to_str().unwrap().to_owned();
        let (subject, resource) = (Subject::Filesystem { path }, ActionResource::default());
        site.desk
            .server
            .read_back(Probe::new(&subject, &resource))
            .await
            .ok()
    };
    fs::write(site.folder.path("outside/there.txt"), "secret").unwrap();
    assert_eq!(read("inside/none.txt").await, Some(Reading::Absent));
    assert_eq!(read("inside/no/folder.txt").await, Some(Reading::Absent));
    assert_eq!(read("outside/there.txt").await, None);
    assert_eq!(read("outside/none.txt").await, None);

    let steal = json!({"source": site.folder.path("outside/there.txt"), "destination": "mine.txt"});
    let expected = site
        .desk
        .classify("move_file", steal.clone())
        .await
        .postconditions;
    assert_eq!(
        expected[1].expected(),
        Expected::Present,
        "nothing outside is read"
    );
    let report = site.desk.run("move_file", steal).await;
    assert_eq!(report.outcome().status(), FAILED);
    assert!(said(&report).starts_with("Access denied"));
}

pub(crate) async fn a_wrong_result_is_performed_and_fails_verification(site: &Site) {
    let path = site.folder.path("inside/a.txt");
    let wanted = ActionPostcondition::file(&path, Expected::content("right")).unwrap();
    let write = action("write_file", json!({"path": path, "content": "wrong"}));
    let write = write.to_builder().postcondition(wanted).build().unwrap();
    let report = site.desk.try_run(write).await.unwrap();
    assert_eq!(
        (report.outcome().status(), report.effect()),
        (FAILED, Effect::Performed)
    );
}

pub(crate) async fn a_path_rule_judges_where_the_server_will_write(site: &Site) {
    let desk = site.under_path_rules().await;
    let route = async |path| {
        desk.route("write_file", json!({"path": path, "content": ""}))
            .await
    };
    if site.files == Files::Remote {
        assert!(matches!(route("open/a.txt").await, Route::Blocked(_)));
        return;
    }
    assert!(matches!(route("open/new/a.txt").await, Route::Allowed(_)));
    assert!(matches!(
        route("closed/../open/a.txt").await,
        Route::Allowed(_)
    ));
    assert!(matches!(
        route("open/none/../../closed/a").await,
        Route::Blocked(_)
    ));
    assert!(matches!(
        route("open/../a.txt").await,
        Route::NeedsApproval(_)
    ));
    #[cfg(unix)]
    {
        let link = site.folder.path("inside/open/link");
        std::os::unix::fs::symlink("../closed", link).unwrap();
        assert!(matches!(route("open/link/a.txt").await, Route::Blocked(_)));
        // The server drops `link/..` before it follows anything.
        let write = json!({"path": "open/link/../b.txt", "content": "b"});
        assert!(matches!(
            route("open/link/../b.txt").await,
            Route::Allowed(_)
        ));
        assert_eq!(desk.status("write_file", write).await, VERIFIED);
        assert_eq!(site.get("open/b.txt").unwrap(), "b");
    }
}

pub(crate) async fn random_edits_give_the_predicted_file(site: &Site) {
    const PIECES: [&str; 8] = ["a", "ab", "ë", "\n", "\r\n", "\r", " ", "$1"];
    let mut random = fastrand::Rng::with_seed(4);
    let mut pieces = |most| {
        let count = random.usize(1..=most);
        Vec::from_iter((0..count).map(|_| PIECES[random.usize(..PIECES.len())]))
    };
    for _ in 0..40 {
        let (before, old, after, new) = (pieces(6), pieces(3), pieces(6), pieces(3));
        // The bars keep a line end from being split between the pieces.
        let old = format!("|{}|", old.concat());
        site.put(
            "a.txt",
            [before.concat(), old.clone(), after.concat()].concat(),
        );
        let edit = json!({"path": "a.txt", "edits": [{"oldText": old, "newText": new.concat()}]});
        assert_eq!(
            site.desk.status("edit_file", edit.clone()).await,
            VERIFIED,
            "{edit}"
        );
    }
}

pub(crate) async fn an_edit_of_a_file_that_is_not_utf8_is_refused(site: &Site) {
    let edits = json!([{"oldText": "a", "newText": "bc"}]);
    let edit = json!({"path": "a.txt", "edits": edits});
    let contents: [&[u8]; 4] = [b"a caf\xe9\n", b"\xff\xfea\0b\0", b"a\0b\0", b"a \xc3"];
    for content in contents {
        site.put("a.txt", content);
        let outcome = site.desk.try_run(action("edit_file", edit.clone())).await;
        let error = outcome.unwrap_err();
        assert!(matches!(error, ComputerUseError::InvalidInput { .. }));
        assert!(error.to_string().contains("convert it to UTF-8"), "{error}");
        let dry = json!({"path": "a.txt", "edits": edits, "dryRun": true});
        assert_eq!(
            site.desk.run("edit_file", dry).await.effect(),
            Effect::Performed
        );
        assert_eq!(fs::read(site.folder.path("inside/a.txt")).unwrap(), content);
    }
    site.put("a.txt", "a \u{fffd}");
    assert_ne!(site.desk.status("edit_file", edit).await, FAILED);
    assert_eq!(site.get("a.txt").unwrap(), "bc \u{fffd}");
}
