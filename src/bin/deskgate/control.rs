//! `stop`, `resume`, `status` and `resolve`.

use deskgate::contracts::RequestId;
use deskgate::local::{ActionSummary, Resolution};

use crate::failure::{Failure, Result};
use crate::store::{CHANNEL, Store};
use crate::style::{BAD, GOOD, counted, say};

pub(crate) async fn stop(store: &Store) -> Result {
    let is_new = store.is_absent()?;
    let supervisor = store.supervisor(CHANNEL).await?;
    // Before anything is said, since a closed pipe ends the command.
    supervisor.emergency_stop().await?;
    let (name, running) = (store.name()?, supervisor.status().await?.running);
    say!("Stopped: nothing more runs through {name} until `deskgate resume`.");
    if is_new {
        store.say_it_is_new()?;
    }
    if !running.is_empty() {
        say!("Already running, and not called back:");
    }
    list(&running)
}

pub(crate) async fn resume(store: &Store) -> Result {
    let supervisor = store.existing().await?;
    let mut was_stopped = supervisor.lift_emergency_stop().await?;
    for session in supervisor.status().await?.halted_sessions.keys() {
        was_stopped |= supervisor.resume(session).await?;
    }
    if was_stopped {
        say!("Resumed. The requests that the stop closed stay closed.");
    } else {
        say!("Nothing was stopped in {}.", store.name()?);
    }
    Ok(())
}

pub(crate) async fn status(store: &Store) -> Result {
    say!("store       {}", store.name()?);
    let Some(supervisor) = store.if_any().await? else {
        say!("state       absent; a gateway makes it when it starts");
        return Ok(());
    };
    let status = supervisor.status().await?;
    if status.emergency_stop {
        say!("state       {BAD}stopped{BAD:#}; `deskgate resume` lifts that");
    } else {
        say!("state       {GOOD}open{GOOD:#}");
    }
    for (session, halt) in &status.halted_sessions {
        say!("session     {session}: {halt}");
    }
    say!("pending     {}", status.pending);
    say!("queued      {}", status.queued);
    let leases = counted(status.leases, "lease");
    let reservations = counted(status.reservations, "reservation");
    say!("held        {leases}, {reservations}");
    say!("running     {}", status.running.len());
    list(&status.running)?;
    say!("unknown     {}", status.unknown.len());
    list(&status.unknown)?;
    if !status.unknown.is_empty() {
        say!("  Look, and then run `deskgate resolve ID --performed` or `--not-performed`.");
    }
    say!("audit head  {}", status.audit_head);
    Ok(())
}

fn list(actions: &[ActionSummary]) -> Result {
    for action in actions {
        let (id, tool, session) = (&action.id, &action.tool, &action.session_id);
        say!(
            "  {id}  {tool}  in {session}  since {}",
            action.dispatched_at
        );
    }
    Ok(())
}

pub(crate) async fn resolve(store: &Store, id: &RequestId, resolution: Resolution) -> Result {
    let supervisor = store.existing().await?;
    let resolved = supervisor.resolve(id, resolution).await;
    resolved.map_err(|error| Failure::about(id, error))?;
    let finding = match resolution {
        Resolution::Performed => "performed",
        Resolution::NotPerformed => "not performed",
    };
    say!("Recorded {id} as {finding}. It no longer closes its target.");
    Ok(())
}
