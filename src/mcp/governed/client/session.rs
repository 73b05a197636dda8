//! The calls about the session as a whole.

use serde::de::DeserializeOwned;

use super::ComputerUseMcpRuntime;
use crate::Result;
use crate::contracts::{AppId, ExecutionCapability, Timestamp, ToolName};
use crate::mcp::governed::event::carry_classes_forward;
use crate::mcp::governed::wire::{MAX_PAGE, Members, Tool, snake_case};
use crate::mcp::governed::{Completion, FollowUp, Page, Session, SessionDeletion, SessionEvent};

/// Each of these fails if the server does, or if its reply names another session or principal.
impl ComputerUseMcpRuntime {
    /// The session as it stands.
    pub async fn session(&self) -> Result<Session> {
        self.session_call(Tool::GetSession, Members::default())
            .await
    }

    /// Revokes the session's leases, reservations and approvals, until [`resume`](Self::resume).
    pub async fn pause(&self, reason: Option<&str>) -> Result<Session> {
        self.session_call(Tool::PauseSession, Members::of("reason", reason))
            .await
    }

    /// Pauses the session because a person takes the controls.
    pub async fn take_over(&self) -> Result<Session> {
        self.session_call(Tool::TakeOver, Members::default()).await
    }

    /// Lifts a pause. deskgate's server refuses to lift a supervisor's, or a stop.
    pub async fn resume(&self) -> Result<Session> {
        self.session_call(Tool::ResumeSession, Members::default())
            .await
    }

    /// Ends the session, and closes its open requests.
    pub async fn stop(&self, reason: Option<&str>) -> Result<Session> {
        self.session_call(Tool::StopSession, Members::of("reason", reason))
            .await
    }

    /// Ends the session, with the agent's account of it.
    pub async fn complete(&self, completion: &Completion) -> Result<Session> {
        // The names of the counts are the caller's own, and keep their spelling.
        let request = snake_case(Members::spread(completion))
            .with("action_counts", &completion.action_counts);
        self.session_call(Tool::CompleteSession, request).await
    }

    /// Removes the session, which must have ended.
    pub async fn delete(&self) -> Result<SessionDeletion> {
        let request = self.in_session().with("confirm", true);
        let mut reply = self.ask(Tool::DeleteSession, request).await?;
        let deletion: SessionDeletion = reply.body.required("deletion")?;
        self.check_ours(&deletion.session_id, None)?;
        Ok(deletion)
    }

    /// Removes up to `limit` (1 to 1,000) of the principal's sessions that ended before a time.
    pub async fn prune(&self, older_than: Timestamp, limit: usize) -> Result<Vec<SessionDeletion>> {
        let request = Members::of("older_than", older_than)
            .with("limit", limit)
            .with("confirm", true);
        let mut reply = self.ask(Tool::PruneSessions, request).await?;
        reply.body.required("deletions")
    }

    /// Up to `limit` (1 to 1,000) events whose sequence number is above `after`.
    pub async fn events(&self, after: u64, limit: usize) -> Result<Page<SessionEvent>> {
        let page = self.page::<SessionEvent>(Tool::GetEvents, "events", after, limit);
        let mut page = page.await?;
        for event in &page.items {
            self.check_ours(&event.session_id, event.principal_id.as_ref())?;
        }
        carry_classes_forward(&mut page.items);
        Ok(page)
    }

    /// Every event that the server has kept, through all the pages.
    pub async fn all_events(&self) -> Result<Vec<SessionEvent>> {
        let mut events = Vec::new();
        self.read_events(0, |event| events.push(event)).await?;
        carry_classes_forward(&mut events);
        Ok(events)
    }

    /// Returns where to go on from.
    pub(super) async fn read_events(
        &self,
        mut after: u64,
        mut each: impl FnMut(SessionEvent),
    ) -> Result<u64> {
        loop {
            let page = self.events(after, MAX_PAGE).await?;
            if page.items.is_empty() || page.next <= after {
                return Ok(after);
            }
            after = page.next;
            page.items.into_iter().for_each(&mut each);
        }
    }

    /// Adds an instruction of up to 16 KiB for the agent to find.
    pub async fn submit_follow_up(&self, instruction: &str) -> Result<FollowUp> {
        let request = self.in_session().with("instruction", instruction);
        let mut reply = self.ask(Tool::SubmitFollowUp, request).await?;
        let follow_up: FollowUp = reply.body.required("follow_up")?;
        self.check_ours(&follow_up.session_id, Some(&follow_up.principal_id))?;
        Ok(follow_up)
    }

    /// Up to `limit` (1 to 1,000) follow-ups whose sequence number is above `after`.
    pub async fn follow_ups(&self, after: u64, limit: usize) -> Result<Page<FollowUp>> {
        let page = self.page::<FollowUp>(Tool::GetFollowUps, "follow_ups", after, limit);
        let page = page.await?;
        for follow_up in &page.items {
            self.check_ours(&follow_up.session_id, Some(&follow_up.principal_id))?;
        }
        Ok(page)
    }

    /// The ways in which the server can perform `tool`, on `app` or on any.
    pub async fn capabilities(
        &self,
        tool: &ToolName,
        app: Option<&AppId>,
    ) -> Result<Vec<ExecutionCapability>> {
        let request = Members::of("tool", tool).with("app_id", app);
        let mut reply = self.ask(Tool::GetCapabilities, request).await?;
        reply.body.required("capabilities")
    }

    /// Stops every session of the server. No call on the connection can lift it.
    pub async fn emergency_stop(&self, reason: Option<&str>) -> Result<()> {
        let request = self.in_session().with("reason", reason);
        let mut reply = self.ask(Tool::EmergencyStop, request).await?;
        let is_stopped: bool = reply.body.required("stopped")?;
        is_stopped
            .then_some(())
            .ok_or_else(|| crate::ComputerUseError::runtime("the server did not stop"))
    }

    pub(super) async fn session_call(&self, tool: Tool, request: Members) -> Result<Session> {
        let request = request.with("session_id", &self.session);
        let session: Session = self.ask(tool, request).await?.body.required("session")?;
        self.check_ours(&session.session_id, Some(&session.principal_id))?;
        Ok(session)
    }

    async fn page<T: DeserializeOwned>(
        &self,
        tool: Tool,
        member: &str,
        after: u64,
        limit: usize,
    ) -> Result<Page<T>> {
        let request = self.in_session().with("after_sequence", after);
        let mut body = self.ask(tool, request.with("limit", limit)).await?.body;
        Ok(Page {
            items: body.required(member)?,
            next: body.required("next_sequence")?,
        })
    }
}
