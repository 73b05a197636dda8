//! One tool call, from the client's request to its answer.

use std::mem;
use std::pin::pin;
use std::time::{Duration, Instant};

use rmcp::RoleServer;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ProgressNotificationParam,
};
use rmcp::service::RequestContext;
use tokio::time::timeout;

use super::answer;
use super::ask::{self, Style};
use super::desk::Seat;
use super::handler::Handler;
use crate::contracts::{Decision, RequestId};
use crate::mcp::Progress;
use crate::{Action, Approved, ComputerUseError, Item, Pending, Report, Result, Resumed};

/// A call that is being answered.
struct Call<'a> {
    handler: &'a Handler,
    context: &'a RequestContext<RoleServer>,
    /// As the client sent it.
    action: Action,
    seat: Seat<'a>,
    started: Instant,
}

impl Handler {
    pub(super) async fn call(
        &self,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse> {
        let (gateway, started) = (&self.gateway, Instant::now());
        let arguments = request.arguments.unwrap_or_default();
        let action = Action::builder(&*request.name)
            .arguments(arguments)
            .build()?;
        let session = &gateway.governor.identity().session_id;
        let stored = gateway.supervisor.checkpoint_for(session, &action).await?;
        let ticket = request.request_state.as_deref();
        let (seat, earlier) = self.desk.seat(&action, ticket, stored);
        let mut call = Call {
            handler: self,
            context,
            action,
            seat,
            started,
        };
        let response = match earlier {
            None => call.propose().await,
            Some(earlier) => {
                if earlier.was_asked {
                    let (id, answers) = (earlier.checkpoint.id(), &request.input_responses);
                    ask::record_answer_in(answers.as_ref(), &gateway.supervisor, &id).await;
                }
                match gateway.governor.resume(earlier.checkpoint).await {
                    Ok(resumed) => call.follow(resumed, earlier.was_asked).await,
                    Err(error) => Err(error),
                }
            }
        };
        // If the request is still open, the store will find it again.
        response.inspect_err(|_| call.seat.settled())
    }
}

impl Call<'_> {
    async fn propose(&mut self) -> Result<CallToolResponse> {
        let mut turn = None;
        loop {
            let preview = self.handler.gateway.governor.preview(self.action.clone());
            let preview = preview.await?;
            let needs_nobody = preview.policy().decision == Decision::Allow;
            turn = turn.filter(|_| needs_nobody);
            match self.follow(preview.route().into(), false).await {
                // It queued behind a call that changed its target. Nobody has seen the first
                // preview, so a second is as good as if the call had come later.
                Err(ComputerUseError::StaleTarget) if needs_nobody && self.has_time() => {
                    self.action = self.action.again();
                    self.seat.move_to(&self.action);
                }
                response => return response,
            }
            if turn.is_none() {
                let waited = timeout(self.time_left(), self.handler.second_tries.lock()).await;
                turn = Some(waited.map_err(|_| ComputerUseError::Busy { item: Item::Lease })?);
            }
        }
    }

    async fn follow(
        &mut self,
        mut resumed: Resumed,
        mut was_asked: bool,
    ) -> Result<CallToolResponse> {
        let result = loop {
            let pending = match resumed {
                Resumed::Waiting(pending) => pending,
                Resumed::Approved(approved) => break self.run(approved).await?,
                Resumed::Blocked(blocked) => break answer::blocked(&blocked),
                Resumed::Finished(report) => break self.replay(*report).await,
            };
            self.seat.waits_for(&pending);
            let (id, edit) = (pending.id(), self.edit_in(pending.action()));
            let style = Style::of(self.context).filter(|_| self.handler.gateway.elicits);
            if style == Some(Style::InResult)
                && !mem::take(&mut was_asked)
                && let Some(question) = ask::question(&self.handler.gateway.supervisor, &id).await
            {
                // A new action's id is random, and this one is used for nothing else.
                let ticket = self.action.again().id().clone();
                self.seat.expect_answer(&ticket);
                return Ok(ask::in_result(question, &ticket).into());
            }
            match self.wait(pending, style).await? {
                Some(next) => resumed = next,
                None => return Ok(answer::waiting(&id, edit).into()),
            }
        };
        self.seat.settled();
        Ok(result.into())
    }

    /// Waits for a decision from any channel. Returns `None` if none has come in time.
    async fn wait(&self, pending: Pending, style: Option<Style>) -> Result<Option<Resumed>> {
        let (id, supervisor) = (pending.id(), &self.handler.gateway.supervisor);
        let asking = async {
            if style == Some(Style::ByRequest) && self.has_time() {
                ask::by_request(&self.context.peer, supervisor, &id).await;
            }
            std::future::pending().await
        };
        let resumed = tokio::select! {
            biased;
            () = self.handler.ended() => return Ok(None),
            resumed = pending.wait(self.time_left()) => resumed?,
            never = asking => never,
        };
        let is_undecided = matches!(&resumed, Resumed::Waiting(still) if still.id() == id);
        Ok((!is_undecided).then_some(resumed))
    }

    async fn run(&mut self, approved: Approved) -> Result<CallToolResult> {
        self.seat.move_to(approved.action());
        let envelope = approved.envelope();
        let id = RequestId::of(&envelope.session_id, &envelope.action_id);
        let is_mutation = envelope.action_class.is_mutation();
        let edit = self.edit_in(approved.action());
        let report = match self.run_with_progress(approved).await {
            // What was left held expires by itself, and the client needs the outcome.
            Err(ComputerUseError::ReleaseFailed { primary, .. }) => *primary,
            other => other,
        }?;
        if report.is_replay() {
            return Ok(self.replay(report).await);
        }
        Ok(answer::executed(report, &id, is_mutation, edit))
    }

    async fn run_with_progress(&self, approved: Approved) -> Result<Report> {
        let Some(token) = self.context.meta.get_progress_token() else {
            return approved.run().await;
        };
        let relay = |report: Progress| {
            let mut progress = ProgressNotificationParam::new(token.clone(), report.progress);
            (progress.total, progress.message) = (report.total, report.message);
            self.context.peer.notify_progress(progress)
        };
        let mut reports = self.handler.gateway.server.progress(approved.action().id());
        let mut running = pin!(approved.run());
        let report = loop {
            tokio::select! {
                report = &mut running => break report,
                Some(progress) = reports.next() => drop(relay(progress).await),
            }
        };
        while let Some(progress) = reports.try_next() {
            drop(relay(progress).await);
        }
        report
    }

    async fn replay(&self, report: Report) -> CallToolResult {
        let tools = self.handler.gateway.server.tools().await.ok();
        let mut tools = tools.iter().flat_map(|tools| tools.iter());
        let name = self.action.tool().as_str();
        let owes_structure = tools.any(|tool| tool.name == name && tool.output_schema.is_some());
        answer::replayed(&report, owes_structure)
    }

    /// What to tell the client if `action` is a person's edit of its call.
    fn edit_in(&self, action: &Action) -> Option<String> {
        (action.digest() != self.action.digest()).then(|| answer::edit(&self.action, action))
    }

    fn time_left(&self) -> Duration {
        let wait = self.handler.gateway.wait;
        wait.saturating_sub(self.started.elapsed())
    }

    fn has_time(&self) -> bool {
        !self.time_left().is_zero()
    }
}
