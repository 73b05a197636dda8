//! `review`: shows each request, and takes the person's decision.

use std::io::Write;
use std::ops::ControlFlow::{self, Break, Continue};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use deskgate::Supervisor;
use deskgate::contracts::{Visible, from_json};
use deskgate::local::{ApprovalRequest, Remember};
use deskgate::mcp::Summary;
use serde_json::{Map, Value};

use crate::change::{Change, Room};
use crate::failure::{Failure, Result};
use crate::keyboard::Keyboard;
use crate::requests::escape_invisible;
use crate::signal::signalled;
use crate::store::Store;
use crate::style::{BAD, FAINT, GOOD, STRONG, say};

const AT_FIRST: Room = Room {
    lines: 60,
    chars: 300,
};
const IN_FULL: Room = Room {
    lines: usize::MAX,
    chars: usize::MAX,
};

const HOUR: Duration = Duration::from_secs(60 * 60);
const REMEMBERED_USES: u32 = 20;

struct Review {
    supervisor: Supervisor,
    keyboard: Keyboard,
}

/// What follows an answer.
enum Next {
    AskAgain,
    MoveOn,
    Quit,
}

/// A signal is caught, so that one during an edit leaves no arguments behind in a file.
pub(crate) async fn review(store: &Store) -> Result {
    tokio::select! {
        biased;
        () = signalled()? => Err(Failure::interrupted()),
        reviewed = review_each(store) => reviewed,
    }
}

async fn review_each(store: &Store) -> Result {
    let is_new = store.is_absent()?;
    let mut review = Review {
        supervisor: store.supervisor("review").await?,
        keyboard: Keyboard::new(),
    };
    if is_new {
        store.say_it_is_new()?;
    }
    let mut skipped = Vec::new();
    loop {
        let supervisor = &review.supervisor;
        let mut next = supervisor.next_request(&skipped, Duration::ZERO).await?;
        if next.is_none() {
            say!(
                "{FAINT}Waiting for requests in {} (q to quit){FAINT:#}",
                store.name()?
            );
        }
        let request = loop {
            if let Some(request) = next {
                break request;
            }
            next = tokio::select! {
                next = supervisor.next_request(&skipped, HOUR) => next?,
                quit = review.keyboard.quit() => return Ok(quit?),
            };
        };
        if review.decide(&request).await?.is_break() {
            return Ok(());
        }
        skipped.push(request.id);
    }
}

impl Review {
    async fn decide(&mut self, request: &ApprovalRequest) -> Result<ControlFlow<()>> {
        show(request, Summary::of(request), AT_FIRST)?;
        self.keyboard.forget_typing().await;
        let remember = if request.can_be_remembered {
            "re[m]ember  "
        } else {
            ""
        };
        let prompt = format!("[a]pprove  [r]eject  [e]dit  {remember}[v]iew all  [s]kip  [q]uit >");
        let mut draft = None;
        while let Some(answer) = self.ask(&prompt).await? {
            match self.obey(&answer.to_lowercase(), request, &mut draft).await {
                Ok(Next::AskAgain) => {}
                Ok(Next::MoveOn) => return Ok(Continue(())),
                Ok(Next::Quit) => break,
                // A script's next answer was meant for another question.
                Err(Failure::Said(message)) if self.keyboard.is_terminal() => {
                    say!("{BAD}{message}{BAD:#}");
                    if self.supervisor.request(&request.id).await.is_err() {
                        return Ok(Continue(()));
                    }
                }
                Err(failure) => return Err(failure),
            }
        }
        Ok(Break(()))
    }

    async fn obey(
        &mut self,
        answer: &str,
        request: &ApprovalRequest,
        draft: &mut Option<String>,
    ) -> Result<Next> {
        let id = &request.id;
        let about = |error| Failure::about(id, error);
        match answer {
            "a" | "approve" => {
                self.supervisor.approve(id).await.map_err(about)?;
                say!("{GOOD}Approved.{GOOD:#}");
            }
            "m" | "remember" => {
                let bounds = Remember::new(REMEMBERED_USES, HOUR)?;
                let approved = self.supervisor.approve_and_remember(id, bounds).await;
                approved.map_err(about)?;
                say!(
                    "{GOOD}Approved{GOOD:#}, as are the next {REMEMBERED_USES} calls of {} on this \
                     target within an hour.",
                    request.action.tool()
                );
            }
            "r" | "reject" => {
                let reason = self.ask("Reason, for the agent (may be empty) >").await?;
                if reason.is_none() && self.keyboard.is_terminal() {
                    return Ok(Next::Quit);
                }
                let reason = reason.unwrap_or_default();
                self.supervisor.reject(id, &reason).await.map_err(about)?;
                say!("{BAD}Rejected.{BAD:#}");
            }
            "e" | "edit" => {
                let arguments = edit(request, draft)?;
                if arguments == *request.action.arguments() {
                    say!("Nothing was changed.");
                    return Ok(Next::AskAgain);
                }
                let edit = self.supervisor.edit(id, arguments).await.map_err(about)?;
                say!(
                    "Edited. It becomes request {edit}, now if the call still waits or else when it \
                     is repeated, and the policy decides anew."
                );
            }
            "v" | "view" => {
                show(request, Summary::of(request).with_secrets(), IN_FULL)?;
                return Ok(Next::AskAgain);
            }
            "s" | "skip" => {}
            "q" | "quit" => return Ok(Next::Quit),
            _ => return Err(Failure::Said("type one of the letters in brackets".into())),
        }
        Ok(Next::MoveOn)
    }

    async fn ask(&mut self, prompt: &str) -> Result<Option<String>> {
        let mut out = anstream::stdout();
        write!(out, "{STRONG}{prompt}{STRONG:#} ")?;
        out.flush()?;
        let answer = self.keyboard.line().await?;
        if answer.is_none() || !self.keyboard.is_terminal() {
            say!("{}", Visible(answer.as_deref().unwrap_or_default()));
        }
        Ok(answer)
    }
}

fn show(request: &ApprovalRequest, summary: Summary<'_>, room: Room) -> Result {
    let summary = summary.cut_at(room.chars);
    say!("\n{STRONG}Request {}{STRONG:#}", request.id);
    for (label, fact) in summary.facts() {
        say!("  {FAINT}{label:<10}{FAINT:#} {fact}");
    }
    say!("  {FAINT}arguments{FAINT:#}");
    for (name, value) in summary.arguments() {
        say!("    {name} = {value}");
    }
    let changes = Change::all_in(request);
    changes.iter().try_for_each(|change| change.show(room))
}

/// Opens the arguments in the person's editor. `draft` keeps their work if it cannot be used yet.
fn edit(request: &ApprovalRequest, draft: &mut Option<String>) -> Result<Map<String, Value>> {
    let original = || format!("{:#}\n", Value::from(request.action.arguments().clone()));
    let text = draft.get_or_insert_with(|| escape_invisible(&original()));
    // A folder, since editors replace a file and leave copies beside it.
    let mut folder = tempfile::Builder::new();
    #[cfg(unix)]
    folder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    let folder = folder.prefix("deskgate-").tempdir()?;
    let file = folder.path().join("arguments.json");
    fs::write(&file, &text)?;

    let chosen = ["VISUAL", "EDITOR"].into_iter().flat_map(env::var);
    let default = if cfg!(windows) { "notepad" } else { "vi" };
    let editor = chosen
        .filter_map(|line| shlex::split(&line))
        .find(|words| !words.is_empty());
    let editor = editor.unwrap_or_else(|| vec![default.to_owned()]);
    let name = Visible(&editor[0]);
    let status = Command::new(&editor[0])
        .args(&editor[1..])
        .arg(&file)
        .status();
    let status = status
        .map_err(|error| Failure::Said(format!("cannot start `{name}`: {error}; set EDITOR")))?;
    if !status.success() {
        return Err(Failure::Said(format!(
            "`{name}` failed, so nothing was changed"
        )));
    }
    *text = fs::read_to_string(&file)?;
    from_json(text).map_err(|error| {
        Failure::Said(format!(
            "that is not a JSON object ({error}); `e` opens your text again"
        ))
    })
}
