//! Stands in for the protocol's first server, with its quirks, from a reading of its source.
//!
//! It writes bare JSON, and shares no code with deskgate's own server. It stamps a new envelope at
//! every preview and execution, gives no evidence and no receipt with a first failure, makes an
//! acquire wait for ever, and answers the release of what has lapsed with an error.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use deskgate::contracts::{ContentDigest, Timestamp};
use deskgate::mcp::Connection;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use crate::support::PRINCIPAL;

type Tamper = Box<dyn Fn(&str, &mut Value) + Send>;

#[derive(Default)]
pub(crate) struct State {
    pub(crate) is_text_only: bool,
    /// The status and the code with which the next execution fails.
    pub(crate) failure: Option<(&'static str, &'static str)>,
    /// Changes the answer to a tool.
    pub(crate) tamper: Option<Tamper>,
    /// The tool whose call ends the connection, once it has done its work.
    pub(crate) hangs_up_after: Option<&'static str>,
    pub(crate) calls: Vec<(String, Value)>,
    pub(crate) effects: usize,
    pub(crate) lease: Option<Value>,
    pub(crate) reservation: Option<Value>,
    approved: Vec<Value>,
    queue: VecDeque<(Value, Value)>,
    receipts: HashMap<String, Value>,
    events: Vec<Value>,
}

#[derive(Clone, Default)]
pub(crate) struct FirstServer(Arc<Mutex<State>>);

impl FirstServer {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    pub(crate) async fn connect(&self) -> Connection {
        let (ours, theirs) = tokio::io::duplex(1 << 16);
        let (input, mut output) = tokio::io::split(theirs);
        let server = self.clone();
        tokio::spawn(async move {
            let mut lines = BufReader::new(input).lines();
            while let Ok(Some(line)) = lines.next_line().await {
                let Some(replies) = server.state().receive(serde_json::from_str(&line).unwrap())
                else {
                    return;
                };
                for (id, result) in replies {
                    let line = json!({"jsonrpc": "2.0", "id": id, "result": result}).to_string();
                    output.write_all((line + "\n").as_bytes()).await.ok();
                }
            }
        });
        Connection::over(ours).await.unwrap()
    }
}

impl State {
    pub(crate) fn approve(&mut self, action: &str) {
        self.approved.push(action.into());
        self.note(&action.into(), "action.approved", json!({}));
    }

    pub(crate) fn requests(&self, tool: &str) -> Vec<Value> {
        let calls = self.calls.iter().filter(|(name, _)| name == tool);
        calls.map(|(_, request)| request.clone()).collect()
    }

    fn receive(&mut self, message: Value) -> Option<Vec<(Value, Value)>> {
        let (id, params) = (message["id"].clone(), &message["params"]);
        let mut replies = Vec::new();
        match message["method"].as_str().unwrap() {
            "initialize" => replies.push((
                id,
                json!({
                    "protocolVersion": params["protocolVersion"], "capabilities": {"tools": {}},
                    "serverInfo": {"name": "computer-use", "version": "7.0.0"},
                }),
            )),
            "tools/list" => {
                let tool = json!({"name": "preview_action", "inputSchema": {"type": "object"}});
                replies.push((id, json!({"tools": [tool]})));
            }
            "tools/call" => {
                let (tool, request) = (params["name"].as_str().unwrap(), &params["arguments"]);
                self.calls.push((tool.to_owned(), request.clone()));
                if tool == "acquire_control_lease" {
                    self.queue.push_back((id, request.clone()));
                } else {
                    let body = self.answer(tool, request);
                    replies.push((id, self.result(tool, body)));
                }
                if self.hangs_up_after == Some(tool) {
                    return None;
                }
            }
            _ => {}
        }
        if self.lease.is_none()
            && let Some((id, request)) = self.queue.pop_front()
        {
            let lease = self.held("leaseId", json!({
                "kind": request["kind"], "executionMode": request["mode"], "actionBudget": 1,
                "actionsUsed": 0,
                "boundaries": {"appIds": request["app_ids"], "windowIds": request["window_ids"]},
            }));
            self.lease = Some(lease["leaseId"].clone());
            replies.push((
                id,
                self.result("acquire_control_lease", json!({"lease": lease})),
            ));
        }
        Some(replies)
    }

    fn result(&self, tool: &str, mut body: Value) -> Value {
        if let Some(tamper) = &self.tamper {
            tamper(tool, &mut body);
        }
        let inner = body["receipt"]["result"]["content"].as_array();
        let mut content = inner.cloned().unwrap_or_default();
        content.push(json!({"type": "text", "text": body.to_string()}));
        let mut result = json!({"content": content, "isError": body["error"].is_string()});
        if !self.is_text_only {
            result["structuredContent"] = body;
        }
        result
    }

    fn answer(&mut self, tool: &str, request: &Value) -> Value {
        let release = |held: &mut Option<Value>, id: &Value, code: &str| {
            held.take_if(|held| held == id)
                .map_or(json!({"error": code}), |_| json!({}))
        };
        match tool {
            "get_session" if request["session_id"] == "s" => json!({"session": {
                "sessionId": "s", "principalId": PRINCIPAL, "state": "running", "revision": 1,
                "createdAt": Timestamp::now(), "updatedAt": Timestamp::now(),
            }}),
            "get_session" => json!({"error": "session_not_found", "message": "", "details": {}}),
            "get_execution_capabilities" => json!({"capabilities": []}),
            "get_session_events" => {
                let after = request["after_sequence"].as_u64().unwrap() as usize;
                let page: Vec<_> = self.events.iter().skip(after).take(3).collect();
                json!({"events": page, "next_sequence": after + page.len()})
            }
            "preview_action" => self.preview(request),
            "execute_action" => self.execute(request),
            "reserve_target" => {
                let scope = json!({"appId": request["app_id"], "windowId": request["window_id"]});
                let held = self.held(
                    "reservationId",
                    json!({"intentId": request["intent_id"], "scope": scope}),
                );
                self.reservation = Some(held["reservationId"].clone());
                json!({"reservation": held})
            }
            "release_target_reservation" => release(
                &mut self.reservation,
                &request["reservation_id"],
                "reservation_not_active",
            ),
            "release_control_lease" => {
                release(&mut self.lease, &request["lease_id"], "lease_not_active")
            }
            other => panic!("the first server had no tool `{other}`"),
        }
    }

    fn held(&self, id: &str, mut held: Value) -> Value {
        let now = Timestamp::now();
        held[id] = format!("held-{}-{id}", self.calls.len()).into();
        (held["sessionId"], held["principalId"]) = ("s".into(), PRINCIPAL.into());
        (held["state"], held["revision"]) = ("active".into(), 1.into());
        (held["acquiredAt"], held["expiresAt"]) =
            (json!(now), json!(now + Duration::from_secs(300)));
        held
    }

    fn preview(&mut self, request: &Value) -> Value {
        let (id, tool) = (&request["action_id"], &request["tool"]);
        let class = match tool.as_str().unwrap() {
            "snapshot" | "list_windows" | "get_ui_tree" => "observe",
            _ => "edit_reversible",
        };
        let is_waiting = tool == "ask" && !self.approved.contains(id);
        let hashed = json!([tool, request["arguments"], request["postcondition"]]);
        let digest = ContentDigest::of(hashed.to_string())
            .to_string()
            .replace("sha256:", "");
        self.note(
            id,
            "action.previewed",
            json!({"tool": tool, "actionClass": class}),
        );
        if is_waiting {
            self.note(
                id,
                "action.approval_required",
                json!({"actionDigest": digest}),
            );
        }
        // Never the same times twice, however fast the machine is.
        let now = Timestamp::now() - Duration::from_millis(self.events.len() as u64);
        let expires = Timestamp::now() + Duration::from_secs(300 + self.events.len() as u64);
        json!({
            "envelope": {
                "actionId": id, "sessionId": "s", "principalId": PRINCIPAL, "tool": tool,
                "operation": tool, "actionClass": class, "requestedMode": request["mode"],
                "target": request["target"], "postcondition": request["postcondition"],
                "resource": {"targetAppId": request["arguments"]["target_app"]},
                "dataLabels": ["unknown"], "reversible": true, "externalSideEffect": true,
                "proposedAt": now, "expiresAt": expires, "argsDigest": digest,
            },
            "capability": {
                "appId": "*", "operation": tool, "backend": "native", "interference": "none",
                "supportedModes": ["background"], "confidence": 1, "verificationSource": "static",
            },
            "policy": {
                "decision": if tool == "ask" { "confirm" } else { "allow" },
                "policyDigest": "v8-default-1", "reasons": [],
            },
            "executable": !is_waiting,
            "blocker": is_waiting.then_some("approval_required"),
        })
    }

    fn execute(&mut self, request: &Value) -> Value {
        let (id, preview) = (&request["action_id"], self.preview(request));
        let failure = |code| json!({"error": code, "message": request["arguments"].to_string(), "details": {}});
        if preview["executable"] == false {
            return failure("approval_required");
        }
        self.approved.retain(|approved| approved != id);
        if let Some(receipt) = self.receipts.get(&id.to_string()) {
            return match receipt["status"].as_str() {
                Some("committed") => json!({"receipt": receipt, "replay": true}),
                status => json!({"error": status, "receipt": receipt}),
            };
        }
        let (status, code) = self.failure.take().unwrap_or(("committed", ""));
        let is_mutation = preview["envelope"]["actionClass"] != "observe";
        if status != "rejected" {
            self.effects += usize::from(is_mutation);
            let started = json!({"tool": request["tool"], "mode": request["mode"], "leaseId": request["lease_id"]});
            self.note(id, "action.started", started);
        }
        if status == "committed" && is_mutation {
            let nothing_checked =
                json!({"verified": true, "method": "successful_result", "checks": 0});
            self.note(id, "action.verified", nothing_checked);
        }
        let receipt = json!({
            "receiptId": format!("receipt-{}", self.receipts.len()), "sessionId": "s", "actionId": id,
            "actionDigest": preview["envelope"]["argsDigest"], "attempt": 1, "status": status,
            "createdAt": Timestamp::now(), "updatedAt": Timestamp::now(),
            "result": {"content": [{"type": "text", "text": "{\"done\": true}"}]},
        });
        self.note(
            id,
            &format!("action.{status}"),
            json!({"receiptId": receipt["receiptId"]}),
        );
        self.receipts.insert(id.to_string(), receipt.clone());
        if status == "committed" {
            return json!({"receipt": receipt, "replay": false});
        }
        self.lease.take_if(|_| status == "indeterminate");
        failure(code)
    }

    fn note(&mut self, action: &Value, kind: &str, payload: Value) {
        let sequence = self.events.len() + 1;
        self.events.push(json!({
            "schemaVersion": 1, "eventId": format!("event-{sequence}"), "sequence": sequence,
            "sessionId": "s", "actionId": action, "type": kind, "at": Timestamp::now(),
            "payload": payload,
        }));
    }
}
