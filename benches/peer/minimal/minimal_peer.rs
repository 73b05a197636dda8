//! One governed action, for `build-time`.

#[allow(dead_code, reason = "the benchmarks use the rest")]
#[path = "../src/peer.rs"]
mod peer;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let graph = peer::Graph::new(peer::Immediate::default(), false);
    peer::assert_committed(graph.run(peer::action()).await);
}
