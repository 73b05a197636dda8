//! Asks the client's user, in both styles of elicitation. An answer goes to the supervisor.

use rmcp::model::{
    ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction,
    ElicitationSchema, InputRequest, InputRequiredResult, InputResponses, ProtocolVersion,
    ServerRequest,
};
use rmcp::service::{PeerRequestOptions, RequestContext, RequestHandle};
use rmcp::{Peer, RoleServer};
use serde::Deserialize;
use serde_json::Value;

use super::Summary;
use crate::Supervisor;
use crate::contracts::{ActionId, RequestId};

/// Names our question among the `inputRequests`.
const KEY: &str = "approval";

/// A dialog has room for little. `deskgate review` shows the rest.
const MAX_ARGUMENT_CHARS: usize = 2000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// Up to protocol 2025-11-25 the server sends a request while the call waits.
    ByRequest,
    /// From 2026-07-28 it returns the question, and the client repeats the call with the answer.
    InResult,
}

impl Style {
    pub(super) fn of(context: &RequestContext<RoleServer>) -> Option<Self> {
        let elicitation = context.client_capabilities()?.elicitation?;
        let style = if context.protocol_version()? >= ProtocolVersion::V_2026_07_28 {
            Self::InResult
        } else {
            Self::ByRequest
        };
        elicitation.supports_form().then_some(style)
    }
}

/// The question, unless the request no longer waits.
pub(super) async fn question(supervisor: &Supervisor, id: &RequestId) -> Option<ElicitRequest> {
    let request = supervisor.request(id).await.ok()?;
    let summary = Summary::of(&request).cut_at(MAX_ARGUMENT_CHARS);
    // A required box that starts empty: a client that accepts every form approves nothing by it.
    let form = ElicitationSchema::builder()
        .required_bool_with("approve", |tick| tick.title("Run it").with_default(false))
        .optional_string_with("reason", |text| text.title("If not, why (for the agent)"));
    Some(ElicitRequest::new(
        ElicitRequestParams::FormElicitationParams {
            meta: None,
            message: format!("deskgate asks you to approve request {id}.\n\n{summary}"),
            requested_schema: form.build().ok()?,
        },
    ))
}

pub(super) async fn by_request(client: &Peer<RoleServer>, supervisor: &Supervisor, id: &RequestId) {
    let Some(question) = question(supervisor, id).await else {
        return;
    };
    let question = ServerRequest::ElicitRequest(question);
    let sent = client.send_cancellable_request(question, PeerRequestOptions::no_options());
    if let Some(answer) = Dialog(sent.await.ok()).answer().await {
        record(answer, supervisor, id).await;
    }
}

pub(super) fn in_result(question: ElicitRequest, ticket: &ActionId) -> InputRequiredResult {
    let questions = [(KEY.to_owned(), InputRequest::Elicitation(question))];
    InputRequiredResult::new(Some(questions.into()), Some(ticket.to_string()))
}

pub(super) async fn record_answer_in(
    answers: Option<&InputResponses>,
    supervisor: &Supervisor,
    id: &RequestId,
) {
    let answer = answers.and_then(|answers| ElicitResult::deserialize(answers.get(KEY)?).ok());
    if let Some(answer) = answer {
        record(answer, supervisor, id).await;
    }
}

/// A dismissed or malformed answer decides nothing, and the request waits for another channel.
async fn record(answer: ElicitResult, supervisor: &Supervisor, id: &RequestId) {
    let form = answer.content.unwrap_or_default();
    let reason = form["reason"].as_str().unwrap_or_default();
    // If someone else was first, or time is up, the waiting call learns that from the runtime.
    match (answer.action, &form["approve"]) {
        (ElicitationAction::Accept, Value::Bool(true)) => drop(supervisor.approve(id).await),
        (ElicitationAction::Accept, Value::Bool(false)) | (ElicitationAction::Decline, _) => {
            drop(supervisor.reject(id, reason).await);
        }
        // A client may leave out a box that was not ticked.
        (ElicitationAction::Accept, Value::Null) if !reason.is_empty() => {
            drop(supervisor.reject(id, reason).await);
        }
        _ => {}
    }
}

/// A question on the client's screen. Dropping it unanswered takes it down.
struct Dialog(Option<RequestHandle<RoleServer>>);

impl Dialog {
    async fn answer(mut self) -> Option<ElicitResult> {
        let reply = (&mut self.0.as_mut()?.rx).await;
        self.0 = None;
        match reply {
            Ok(Ok(ClientResult::ElicitResult(answer))) => Some(answer),
            _ => None,
        }
    }
}

impl Drop for Dialog {
    fn drop(&mut self) {
        if let (Some(request), Ok(tokio)) = (self.0.take(), tokio::runtime::Handle::try_current()) {
            tokio.spawn(request.cancel(Some("the call no longer waits".to_owned())));
        }
    }
}
