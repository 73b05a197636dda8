//! How long a line of the audit log may be.

use std::io::{self, BufReader};

use deskgate::Identity;
use deskgate::contracts::Decision;
use deskgate::local::Limits;
use deskgate::local::audit::{AuditError, verify};

use crate::desk::{Rig, Store};
use crate::{action, ask, assert_the_next_call_works};

const LINE_BYTES: usize = 1 << 20;

async fn export(rig: &Rig) -> String {
    let mut log = Vec::new();
    rig.supervisor.export_audit(&mut log).await.unwrap();
    String::from_utf8(log).unwrap()
}

#[tokio::test]
async fn a_line_is_read_up_to_1_mib_and_an_endless_one_is_not_read_on() {
    let rig = Rig::new(Store::Memory, Limits::default()).await;
    assert_the_next_call_works(&rig).await;
    let log = export(&rig).await;
    let first_line = log.find('\n').unwrap() + 1;
    let indented = |bytes: usize| " ".repeat(bytes - first_line) + &log;

    let too_long = verify(indented(LINE_BYTES + 1).as_bytes(), None);
    let endless = verify(BufReader::new(io::repeat(b'x')), None);

    for refusal in [too_long, endless] {
        assert!(matches!(refusal, Err(AuditError::LineTooLong { line: 1 })));
    }
    let head = verify(indented(LINE_BYTES - 1).as_bytes(), None).unwrap();
    assert_eq!(head, rig.supervisor.status().await.unwrap().audit_head);
}

#[tokio::test]
async fn no_name_or_reason_makes_a_line_that_cannot_be_verified() {
    let long = "x".repeat(2 * LINE_BYTES);
    let identities = [
        Identity::new(&*long, "session"),
        Identity::new("user", &*long),
        Identity::new("user", "session").tenant(&*long),
        Identity::new("user", "session").agent(&*long),
    ];
    let rig = Rig::new(Store::Memory, Limits::default()).await;
    let request = || action(1, Decision::Confirm).build().unwrap().again();
    for identity in identities {
        let asked = async { ask(&rig.admit(identity).await?, request()).await };
        let refusal = asked.await.unwrap_err().to_string();
        assert!(refusal.contains("past the limit"), "{refusal}");
    }

    let checkpoint = ask(&rig.governor("session").await, request()).await;
    let (id, wordy) = (
        checkpoint.unwrap().id(),
        rig.supervisor.acting_as(&long, &long),
    );
    wordy.reject(&id, &long).await.unwrap();
    assert!(wordy.pause(&long.as_str().into()).await.is_err());

    assert!(verify(export(&rig).await.as_bytes(), None).is_ok());
}
