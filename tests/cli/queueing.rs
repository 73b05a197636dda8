//! Calls that come together.

use serde_json::json;

use crate::ALLOW;
use crate::support::{Site, assert_has};

#[test]
fn concurrent_calls_queue_also_across_gateways() {
    let site = Site::with_policy(ALLOW);
    let mut gateways = [site.scripted(&[]), site.scripted(&[])];
    let begun = gateways
        .each_mut()
        .map(|gateway| [(); 10].map(|()| gateway.begin("sleep", json!({"ms": 5}))));
    for (gateway, calls) in gateways.iter_mut().zip(begun) {
        for call in calls {
            gateway.answer(call).succeeds_with("performed");
        }
    }
    let events = site.events();
    let events = events.iter().filter_map(|entry| entry["event"].as_str());
    let runs: Vec<_> = events.filter(|&event| event != "proposed").collect();
    assert_eq!(runs, ["dispatched", "committed"].repeat(20));
    assert_has(&site.run(&["audit", "verify"]), "Intact");
}

#[test]
fn allowed_edits_of_one_file_that_queue_together_all_land() {
    let site = Site::with_policy(ALLOW);
    site.write("files/a.txt", "a b c d e f");
    let mut gateway = site.files(&[]);
    let calls = ["a", "b", "c", "d", "e", "f"].map(|letter| {
        let edit = json!({"oldText": letter, "newText": letter.to_uppercase()});
        gateway.begin("edit_file", json!({"path": "a.txt", "edits": [edit]}))
    });
    for call in calls {
        gateway.answer(call).succeeds_with("deskgate: verified");
    }
    assert_eq!(site.read("files/a.txt").unwrap(), "A B C D E F");
}

#[test]
fn many_edits_of_one_file_are_each_proposed_a_few_times_at_most() {
    const CALLS: usize = 40;
    let site = Site::with_policy(ALLOW);
    site.write("files/a.txt", "end");
    let mut gateway = site.files(&[]);
    let append = json!({"path": "a.txt", "edits": [{"oldText": "end", "newText": "+end"}]});
    for call in [(); CALLS].map(|()| gateway.begin("edit_file", append.clone())) {
        gateway.answer(call).succeeds_with("deskgate: verified");
    }
    assert_eq!(site.read("files/a.txt").unwrap(), "+".repeat(CALLS) + "end");
    let proposals = site.events().into_iter();
    let proposals = proposals
        .filter(|entry| entry["event"] == "proposed")
        .count();
    assert!(proposals <= 3 * CALLS, "{proposals}");
}

#[test]
fn past_the_wait_a_queued_call_is_told_to_try_again_and_observations_go_on() {
    let site = Site::with_policy(ALLOW);
    let mut gateway = site.scripted(&["--wait", "0.05"]);
    gateway.begin("hang", json!({}));
    site.await_status("running 1");
    let busy = gateway.call("effect", json!({}));
    assert_eq!(busy.fails_with("may help").meta()["retryable"], true);
    gateway
        .call("echo", json!({"a": 1}))
        .succeeds_with(r#"{"a":1}"#);
}

#[test]
fn a_call_that_is_cancelled_in_the_queue_never_starts() {
    let site = Site::with_policy(ALLOW);
    let (mut holder, mut gateway) = (site.scripted(&[]), site.scripted(&[]));
    holder.begin("hang", json!({}));
    site.await_status("running 1");
    let queued = gateway.begin("effect", json!({}));
    site.await_status("queued 1");
    gateway.cancel(queued);

    drop(holder);
    site.await_status("unknown 1");
    let dispatched = site
        .events()
        .into_iter()
        .find(|e| e["event"] == "dispatched");
    let hung = dispatched.unwrap()["request"].take();
    site.run(&["resolve", hung.as_str().unwrap(), "--performed"]);
    gateway
        .call("sleep", json!({"ms": 0}))
        .succeeds_with("performed");
    assert_eq!(site.read("effects").unwrap(), "hang\nsleep\n");
}
