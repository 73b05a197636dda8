//! Whole actions through deskgate, through the peer, and as bare calls, on runtimes that answer at
//! once. An argument runs only the cases whose title has it.

use std::env;

use adk_computer_use::ComputerUseEvaluator;
use deskgate::local::audit::Evaluator;
use deskgate::mcp::governed::SessionEvent;
use deskgate::{Checkpoint, Governor, LocalRuntime, Outcome};
use deskgate_peer::desk::{Desk, hundred_rules, screenshot, tree};
use deskgate_peer::ours;
use deskgate_peer::peer::{self, Graph};
use deskgate_peer::race::{entrant, race};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let filter = env::args().skip(1).find(|word| word != "--bench");
    let filter = filter.unwrap_or_default().to_lowercase();
    let is_wanted = |title: &str| title.to_lowercase().contains(&filter);
    for (title, visual, semantic) in [
        ("Small, allowed", screenshot(16), tree(1)),
        ("1 MiB screenshot", screenshot(1 << 20), tree(1)),
        ("10,000-node tree", screenshot(16), tree(10_000)),
    ] {
        if is_wanted(title) {
            allowed(title, visual, semantic).await;
        }
    }
    if let title = "Small, with checkpoint, approval and resume"
        && is_wanted(title)
    {
        with_approval(title).await;
    }
    if let title = "Through the in-memory LocalRuntime, with 100 rules"
        && is_wanted(title)
    {
        through_the_local_runtime(title).await;
    }
    if let title = "Evaluating events"
        && is_wanted(title)
    {
        evaluating(title).await;
    }
}

fn runtimes(
    visual: Value,
    semantic: Value,
    needs_approval: bool,
) -> (ours::Immediate, peer::Immediate) {
    let theirs = peer::Immediate {
        visual: visual.clone(),
        semantic: semantic.clone(),
        needs_approval,
    };
    (
        ours::Immediate {
            visual,
            semantic,
            needs_approval,
        },
        theirs,
    )
}

async fn allowed(title: &str, visual: Value, semantic: Value) {
    let ((runtime, theirs), identity) = (runtimes(visual, semantic, false), ours::identity());
    let governor = Governor::open(runtime.clone(), identity.clone())
        .await
        .unwrap();
    let graph = Graph::new(theirs.clone(), false);
    let deskgate = async || ours::assert_committed(governor.run(ours::action()).await);
    let floor = async || runtime.bare_calls(&identity).await.unwrap();
    let peer = async || peer::assert_committed(graph.run(peer::action()).await);
    let peers_floor = async || theirs.bare_calls().await.unwrap();
    let entrants = [
        entrant("deskgate", &deskgate),
        entrant("its floor", &floor),
        entrant("the peer", &peer),
        entrant("its floor", &peers_floor),
    ];
    race(title, &entrants).await;
}

async fn with_approval(title: &str) {
    let (runtime, theirs) = runtimes(screenshot(16), tree(1), true);
    let governor = Governor::open(runtime, ours::identity()).await.unwrap();
    let graph = Graph::new(theirs, true);
    let through = async |keep: fn(Checkpoint) -> Checkpoint| {
        let Ok(Outcome::NeedsApproval(checkpoint)) = governor.run(ours::action()).await else {
            panic!("it did not stop for approval");
        };
        ours::assert_committed(governor.resume(keep(checkpoint)).await.unwrap().run().await);
    };
    let in_memory = async || through(|checkpoint| checkpoint).await;
    let as_json = async || through(|kept| Checkpoint::from_json(&kept.to_json()).unwrap()).await;
    let peer = async || {
        let stop = graph.run_to_approval(peer::action()).await;
        peer::assert_committed(graph.resume(&stop).await);
    };
    let entrants = [
        entrant("deskgate, checkpoint in memory", &in_memory),
        entrant("deskgate, checkpoint as JSON text", &as_json),
        entrant("the peer, checkpoints in memory", &peer),
    ];
    race(title, &entrants).await;
}

async fn through_the_local_runtime(title: &str) {
    let (runtime, _supervisor) =
        LocalRuntime::in_memory(Desk { screenshot: None }, hundred_rules());
    let governor = Governor::open(runtime, ours::identity()).await.unwrap();
    let graph = Graph::new(peer::Immediate::default(), false);
    let deskgate = async || ours::assert_committed(governor.run(ours::action()).await);
    let peer = async || peer::assert_committed(graph.run(peer::action()).await);
    let entrants = [
        entrant("deskgate, with policy and audit chain", &deskgate),
        entrant("the peer's graph alone", &peer),
    ];
    race(title, &entrants).await;
}

/// Three events for each action, all of which call `tool`, as JSON text.
fn log(count: usize, tool: &str) -> Vec<String> {
    let event = |n: usize| {
        let (kind, payload) = match n % 3 {
            0 => (
                "action.started",
                json!({"tool": tool, "mode": "background", "leaseId": "lease"}),
            ),
            1 => ("action.verified", json!({"verified": true, "checks": 1})),
            _ => (
                "action.committed",
                json!({"receiptId": format!("receipt-{n}")}),
            ),
        };
        json!({
            "schemaVersion": 1, "eventId": format!("event-{n}"), "sequence": n + 1, "type": kind,
            "sessionId": "session", "actionId": format!("action-{}", n / 3),
            "at": "2026-01-01T00:00:00.000Z", "payload": payload,
        })
    };
    (0..count).map(|n| event(n).to_string()).collect()
}

fn parsed<Event: DeserializeOwned>(log: &[String]) -> Vec<Event> {
    let events = log.iter().map(|line| serde_json::from_str(line));
    events.collect::<Result<_, _>>().unwrap()
}

async fn evaluating(title: &str) {
    // The peer is quadratic when nothing is as expected, and takes many seconds on the larger log.
    for (count, expected, has_peer) in [
        (100_000, "type_text", true),
        (10_000, "click", true),
        (100_000, "click", false),
    ] {
        let (text, is_as_expected) = (log(count, "type_text"), expected == "type_text");
        let their_tools = ComputerUseEvaluator::trajectory(&parsed(&log(count, expected)));
        let our_tools = vec![deskgate::contracts::ToolName::from(expected); their_tools.len()];
        let ours = |events: &[SessionEvent]| {
            let mut evaluator = Evaluator::expecting(our_tools.iter().cloned());
            events.iter().for_each(|event| evaluator.step(event));
            assert_eq!(evaluator.finish().is_empty(), is_as_expected);
        };
        let theirs = |events: &[_]| {
            let evaluation = ComputerUseEvaluator::default().evaluate(&their_tools, events);
            assert_eq!(evaluation.passed, is_as_expected);
        };
        let (our_events, their_events) = (parsed(&text), parsed(&text));
        let (deskgate, peer) = (async || ours(&our_events), async || theirs(&their_events));
        let entrants = [entrant("deskgate", &deskgate), entrant("the peer", &peer)];
        let how = if is_as_expected { "all" } else { "none" };
        let title = format!("{title}: {count}, {how} as expected");
        race(&title, &entrants[..=usize::from(has_peer)]).await;

        if is_as_expected {
            let (deskgate, peer) = (
                async || ours(&parsed(&text)),
                async || theirs(&parsed(&text)),
            );
            let entrants = [entrant("deskgate", &deskgate), entrant("the peer", &peer)];
            race(&format!("{title}, from JSON text"), &entrants).await;
        }
    }
}
