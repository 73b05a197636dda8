//! Every step, by every fault, by every drop point, by every way for release to fail.
//!
//! Run with `--nocapture` to see the number of cases.

mod mishap;

use deskgate::ComputerUseError::ReleaseFailed;
use deskgate::contracts::Decision;
use deskgate::testkit::Step::{Execute, ReleaseLease, ReleaseTarget};
use deskgate::testkit::{Event, Fault, Gate, Step};
use deskgate::{Effect, Halt, Item, Outcome, Report, Result, Scope, VerificationOutcome};

use self::mishap::{Meanwhile, Mishap};
use crate::support::*;

const FAILING_RELEASES: [&[Step]; 4] = [
    &[],
    &[ReleaseLease],
    &[ReleaseTarget],
    &[ReleaseLease, ReleaseTarget],
];

#[derive(Debug, Clone, Copy, PartialEq)]
enum Way {
    Allowed,
    Approved,
    Resumed,
    ResumedAfterExpiry,
}

#[derive(Debug, Clone, Copy)]
struct Case {
    way: Way,
    step: Step,
    mishap: Mishap,
    failing_releases: &'static [Step],
    polls: usize,
}

/// An agent's whole dealings with one action. `None` if it ends with nothing to report.
async fn agent(world: &World, way: Way) -> Result<Option<Report>> {
    let outcome = if way == Way::Allowed {
        world.governor.run(action()).await?
    } else {
        world.runtime.set_decision(Decision::Confirm);
        let deskgate::Route::NeedsApproval(pending) = world.route(action()).await? else {
            return Ok(None);
        };
        let approval = world.runtime.approve(&pending);
        match way {
            Way::Approved => return pending.approve(approval).await?.run().await.map(Some),
            Way::ResumedAfterExpiry => world.clock.advance(LIFETIME),
            _ => {}
        }
        world
            .governor
            .resume(pending.checkpoint())
            .await?
            .run()
            .await?
    };
    Ok(match outcome {
        Outcome::Finished(report) => Some(*report),
        Outcome::NeedsApproval(_) | Outcome::Blocked(_) => None,
    })
}

impl Case {
    /// Returns whether the agent finished before its drop point.
    async fn check(self) -> bool {
        let world = if self.mishap.outlasts_the_limit() {
            World::impatient().await
        } else {
            let world = World::new().await;
            world.runtime.set_yielding(true);
            world
        };
        world.runtime.set_verdict(VerificationOutcome::Verified);
        let gate = Gate::new();
        let fault = self.mishap.fault(self.step, gate.clone());
        world.runtime.inject(self.step, fault);
        for release in self.failing_releases {
            world.runtime.inject(*release, broken());
        }

        // Polled first, so that it has its turn between any two polls of the agent.
        let ended = tokio::select! {
            biased;
            () = self.keep_the_gate(&world, &gate) => unreachable!(),
            ended = drop_after(self.polls, agent(&world, self.way)) => ended,
        };
        let effects_when_it_ended = world.effects();
        gate.open();
        self.check_release(&world, ended.as_ref()).await;

        assert_eq!(
            world.effects(),
            effects_when_it_ended,
            "started late: {self:?}"
        );
        self.check_effects(&world, ended.as_ref());
        ended.is_some()
    }

    async fn keep_the_gate(self, world: &World, gate: &Gate) {
        if !self.mishap.outlasts_the_limit() {
            gate.reached().await;
            match self.mishap {
                Mishap::Meanwhile(Meanwhile::Expiry) => world.clock.advance(LIFETIME),
                Mishap::Meanwhile(Meanwhile::LostScope) => {
                    world.governor.revoke_scope(Scope::Background);
                }
                Mishap::Meanwhile(Meanwhile::Stop) => {
                    world.runtime.inject(Step::Halt, Fault::Panic);
                    let _ = pollster::block_on(world.governor.halt(Halt::Stop, || {}));
                }
                _ => {}
            }
            gate.open();
        }
        std::future::pending().await
    }

    async fn check_release(self, world: &World, ended: Option<&Result<Option<Report>>>) {
        if !self.mishap.outlasts_the_limit() {
            let _ = world.governor.shutdown().await;
        }
        let may_stay_held = |item: &Item| {
            let release = if *item == Item::Lease {
                ReleaseLease
            } else {
                ReleaseTarget
            };
            self.failing_releases.contains(&release) || self.mishap.strands(self.step, *item)
        };
        let is_settled = || {
            let events = world.runtime.events();
            let is_over = |step| {
                let hangs = step == self.step && self.mishap == Mishap::Hang;
                hangs || events.contains(&Event::Ended(step))
            };
            let failed = |release: &Step| events.contains(&Event::Started(*release));
            let was_told =
                matches!(ended, Some(Err(ReleaseFailed { .. }))) || !world.hooked().is_empty();
            world.runtime.calls().into_iter().all(is_over)
                && world.runtime.held().iter().all(may_stay_held)
                && (was_told || !self.failing_releases.iter().any(failed))
        };
        assert!(eventually(is_settled).await, "{self:?} {:?}", world.runtime);

        let events = world.runtime.events();
        let at = |event| events.iter().position(|it| *it == event);
        for release in [ReleaseLease, ReleaseTarget] {
            assert!(world.count(release) <= 1, "released twice: {self:?}");
            if let (Some(_), Some(freed)) =
                (at(Event::Started(Execute)), at(Event::Started(release)))
            {
                let is_after = at(Event::Ended(Execute)).is_some_and(|done| done < freed);
                assert!(is_after, "freed under a running action: {self:?}");
            }
        }
    }

    fn check_effects(self, world: &World, ended: Option<&Result<Option<Report>>>) {
        let effects = world.effects();
        let possible = usize::from(!self.mishap.prevents_the_effect(self.step));
        assert!(world.count(Execute) <= 1, "retried: {self:?}");
        assert!(effects <= possible, "performed with no authority: {self:?}");

        let Some(ended) = ended else { return };
        assert_eq!(
            effects, possible,
            "refused for no reason: {self:?} {ended:?}"
        );
        let (effect, report) = match ended {
            Ok(Some(report)) => (report.effect(), Some(report)),
            Ok(None) => (Effect::NotPerformed, None),
            Err(error) => (error.effect(), error.report()),
        };
        let is_right = match effect {
            Effect::NotPerformed => effects == 0,
            Effect::Performed => effects == 1,
            Effect::Unknown => self.step == Execute,
        };
        assert!(is_right, "{effect:?} after {effects} effects: {self:?}");
        let has_evidence = !matches!((self.step, self.mishap), (Execute, Mishap::Change(..)));
        let is_honest = report.is_none_or(|report| report.is_verified() == has_evidence);
        assert!(is_honest, "{report:?}: {self:?}");
    }
}

async fn sweep(way: Way) {
    let healthy = World::new().await;
    assert!(agent(&healthy, way).await.unwrap().unwrap().is_verified());

    let mut cases = 0;
    for step in healthy
        .runtime
        .calls()
        .into_iter()
        .filter(|step| *step != Step::Admit)
    {
        for mishap in Mishap::all_at(step) {
            for failing_releases in FAILING_RELEASES {
                for polls in 1.. {
                    cases += 1;
                    if (Case {
                        way,
                        step,
                        mishap,
                        failing_releases,
                        polls,
                    })
                    .check()
                    .await
                    {
                        break;
                    }
                }
            }
        }
    }
    println!("{way:?}: {cases} cases");
}

#[tokio::test]
async fn the_allowed_route() {
    sweep(Way::Allowed).await;
}

#[tokio::test]
async fn the_approval_route() {
    sweep(Way::Approved).await;
}

#[tokio::test]
async fn the_approval_route_through_a_checkpoint() {
    sweep(Way::Resumed).await;
}

#[tokio::test]
async fn the_approval_route_through_a_checkpoint_whose_envelope_has_expired() {
    sweep(Way::ResumedAfterExpiry).await;
}
