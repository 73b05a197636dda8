//! Each runtime call has a span, inside one that carries the host's ids.

use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use tracing_subscriber::fmt::format::FmtSpan;

use crate::support::*;

#[derive(Clone, Default)]
struct Log(Arc<Mutex<Vec<u8>>>);

impl Write for Log {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[tokio::test]
async fn every_call_of_an_action_carries_the_hosts_ids_and_no_arguments() {
    let world = World::of(identity().tenant("acme").correlation("trace-9")).await;
    let log = Log::default();
    let writer = log.clone();
    let subscriber = tracing_subscriber::fmt()
        .with_span_events(FmtSpan::NEW)
        .with_writer(move || writer.clone());
    // With only one subscriber, `tracing` lets another test's thread cache "nobody listens".
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let _listening = tracing::subscriber::set_default(subscriber.finish());

    let action = action();
    let _ = world.governor.run(action.clone()).await.unwrap();

    let log = String::from_utf8(log.0.lock().unwrap().clone()).unwrap();
    let ids = format!(
        "action{{action_id={} tool=save session_id=session-1 principal_id=ada tenant_id=acme \
         agent_id=clerk execution_group_id=office correlation_id=trace-9}}",
        action.id()
    );
    assert!(log.lines().all(|line| line.contains(&ids)), "{log}");
    assert!(!log.contains("hello"), "{log}");
    let calls: Vec<_> = log
        .lines()
        .filter_map(|line| line.split('"').nth(1))
        .collect();
    let expected = "discover_capabilities observe observe preview_action reserve_target \
                    acquire_lease execute_action verify release_lease release_target";
    assert_eq!(calls.join(" "), expected);
}
