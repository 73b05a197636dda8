//! Each runtime call has a span, inside one that carries the host's ids.

use tracing::Level;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::support::*;
use crate::trace::Trace;

#[tokio::test]
async fn every_call_of_an_action_carries_the_hosts_ids_and_no_arguments() {
    let world = World::of(identity().tenant("acme").correlation("trace-9")).await;
    let trace = Trace::default();
    let _capture = trace.capture(Level::INFO, FmtSpan::NEW);

    let action = action();
    let _ = world.governor.run(action.clone()).await.unwrap();

    let log = trace.text();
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
