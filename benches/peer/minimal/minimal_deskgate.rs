//! One governed action, for `build-time`.

#[allow(dead_code, reason = "the benchmarks use the rest")]
#[path = "../src/ours.rs"]
mod ours;

#[tokio::main(flavor = "current_thread")]
async fn main() -> deskgate::Result<()> {
    let governor = deskgate::Governor::open(ours::Immediate::default(), ours::identity()).await?;
    ours::assert_committed(governor.run(ours::action()).await);
    Ok(())
}
