//! `policy init`, `policy check` and `policy explain`.

use std::path::Path;

use deskgate::contracts::{Decision, Visible, from_json};
use deskgate::local::{Policy, PolicyFile};
use deskgate::mcp::profile::Builtin;
use deskgate::mcp::rmcp::model::Tool;
use deskgate::mcp::{McpActuator, Summary};
use deskgate::{Action, Actuator, Governor, Identity, LocalRuntime, Scope};

use crate::arguments::{ServerOptions, TrialCall};
use crate::child::with_server;
use crate::failure::{Failure, Result};
use crate::store::{Store, expand_home, user};
use crate::style::{BAD, GOOD, NOTE, counted, say, shown};

const PREAMBLE: &str = r#"# A draft. As it stands, it asks about every mutation.
default = "confirm"

# deny beats confirm beats allow, in any order. All the keys of a rule must match.
#
# [[rule]]
# tool = "write_*"
# path = "~/scratch/**"
# decision = "allow"
#
# [[rule]]
# path = ["~/.ssh", "**/.env"]
# decision = "deny"
"#;

const UNKNOWN_SERVER: &str = r#"# deskgate does not know this server, so each of its tools counts as a mutation. Change the class
# to "observe" for a tool that changes nothing with any arguments; it then runs without asking."#;

pub(crate) fn load_policy(file: Option<&Path>) -> Result<PolicyFile> {
    let file = file.map(|file| PolicyFile::load(expand_home(file.to_owned())));
    Ok(file.transpose()?.unwrap_or_default())
}

pub(crate) async fn init(options: &ServerOptions) -> Result {
    let list = async |server: &McpActuator| Ok((server.tools().await?, server.builtin()));
    let listed = with_server(options, &PolicyFile::default(), list).await?;
    let (tools, profile) = listed.ok_or_else(Failure::interrupted)?;
    let profile = profile.filter(|&profile| profile != Builtin::Generic);
    say!("{PREAMBLE}");
    match profile {
        Some(profile) => say!("# The `{profile}` profile classifies this server's tools."),
        None => say!("{UNKNOWN_SERVER}"),
    }
    tools
        .iter()
        .try_for_each(|tool| draft(tool, profile.is_some()))
}

fn draft(tool: &Tool, has_profile: bool) -> Result {
    let name = Visible(&tool.name);
    let about = tool.description.as_deref().unwrap_or_default().trim();
    let about = about
        .split_inclusive(['.', '\n'])
        .next()
        .unwrap_or_default();
    say!("\n# {name}: {}", Summary::excerpt(about.trim(), 160));
    let is_plain =
        |character: char| character.is_ascii_alphanumeric() || "_-./".contains(character);
    if tool.name.is_empty() || !tool.name.chars().all(is_plain) {
        say!("# Its name is unusual, so write its tables by hand.");
    } else if has_profile {
        say!("# [[rule]]\n# tool = \"{name}\"\n# decision = \"allow\"");
    } else {
        let hints = tool.annotations.as_ref();
        let remark = match hints.and_then(|hints| hints.read_only_hint) {
            Some(true) => "  # the server says that it only reads; check that",
            _ => "",
        };
        say!("[[tool]]\nname = \"{name}\"\nclass = \"destructive\"{remark}");
    }
    Ok(())
}

pub(crate) fn check(file: &Path) -> Result {
    let policy = load_policy(Some(file))?;
    let (rules, default) = (
        counted(policy.rule_count(), "rule"),
        policy.default_decision(),
    );
    say!(
        "{GOOD}Valid{GOOD:#}: {} has {rules}, and its default is {default}.",
        shown(file)
    );
    say!("Digest: {}", policy.digest());
    Ok(())
}

pub(crate) async fn explain(store: &Store, call: &TrialCall) -> Result {
    let policy = load_policy(call.policy.as_deref())?;
    let arguments = from_json(&call.arguments).map_err(|_| {
        Failure::Said(r#"the arguments must be a JSON object, such as '{"path": "a.txt"}'"#.into())
    })?;
    let action = Action::builder(&*call.tool).arguments(arguments).build()?;
    let store = store.path()?;
    let explain =
        async |server: &McpActuator| explain_on(server, policy.clone(), store, action).await;
    let explained = with_server(&call.server, &policy, explain).await?;
    explained.ok_or_else(Failure::interrupted)
}

/// Previews the call on a runtime of its own, so that the answer is the gateway's and nothing is kept.
async fn explain_on(
    server: &McpActuator,
    policy: PolicyFile,
    store: &Path,
    action: Action,
) -> Result {
    let runtime = LocalRuntime::builder(server.clone(), policy);
    let (runtime, _) = runtime.protect_store(store).in_memory();
    let identity = Identity::new(user(), "explain").scope(Scope::Background);
    let governor = Governor::open(runtime, identity).await?;
    let preview = governor.preview(action.clone()).await?;
    let classification = server.classify(&action).await;
    let classification = classification.map_err(|error| Failure::Said(error.to_string()))?;

    let decision = preview.policy().decision;
    let colour = match decision {
        Decision::Allow => GOOD,
        Decision::Confirm => NOTE,
        _ => BAD,
    };
    say!("decision  {colour}{decision}{colour:#}");
    for reason in &preview.policy().reasons {
        say!("because   {}", Visible(reason));
    }
    say!("class     {}", classification.class);
    if let Some(app) = &classification.resource.target_app_id {
        say!("app       {app}");
    }
    for path in &classification.paths {
        let remark = path.resolved().map_or(" (not resolved)", |_| "");
        say!("path      {}{remark}", shown(path.as_path()));
    }
    for secret in &classification.secret_arguments {
        say!("secret    {}", Visible(secret));
    }
    Ok(())
}
