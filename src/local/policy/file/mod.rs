//! A policy written in TOML.

mod call;
mod error;
mod glob;
mod parse;
mod place;
mod rule;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

use serde_json::json;

pub use error::PolicyError;

use super::{Policy, Proposal, Ruling};
use crate::contracts::{ActionClass, ContentDigest, Decision, PolicyDigest};
use call::Call;
use error::Fault;
use rule::{Rule, ToolClass};

const MAX_BYTES: usize = 1 << 20;

/// A [`Policy`] read from TOML. Clones share the rules.
///
/// `deny` beats `confirm` beats `allow`, in any order. Where no rule matches, an observation is
/// allowed and a mutation gets the file's `default`. [`Default`] gives the empty file, which asks
/// about every mutation.
///
/// ```
/// use deskgate::Action;
/// use deskgate::contracts::{ActionClass, Decision, Identity};
/// use deskgate::local::{Classification, PolicyFile, Proposal};
///
/// let policy: PolicyFile = r#"
///     [[rule]]
///     tool = "delete_*"
///     decision = "deny"
/// "#
/// .parse()?;
///
/// let (identity, action) = (Identity::new("user", "session"), Action::builder("delete_all").build()?);
/// let classification = Classification::new(ActionClass::Destructive);
/// let ruling = Proposal::new(&identity, &action, &classification).ruling(&policy);
/// assert_eq!((ruling.decision(), ruling.reason()), (Decision::Deny, "rule 1, at line 2"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct PolicyFile {
    contents: Arc<Contents>,
    source: Option<Arc<Path>>,
}

struct Contents {
    default: Decision,
    /// The strictest first, so that the first match decides.
    rules: Vec<Rule>,
    tools: Vec<ToolClass>,
}

impl Default for Contents {
    fn default() -> Self {
        Self {
            default: Decision::Confirm,
            rules: Vec::new(),
            tools: Vec::new(),
        }
    }
}

impl PolicyFile {
    /// Reads a file, once. Relative path patterns start at its folder.
    ///
    /// # Errors
    ///
    /// If it cannot be read, is larger than 1 MiB, or holds a mistake. The error gives the file,
    /// the line and, for an unknown word, the nearest valid one.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, PolicyError> {
        let path = path.as_ref();
        let (text, source) = read(path).map_err(|error| PolicyError::unreadable(path, &error))?;
        let folder = source.parent().unwrap_or(&source);
        let policy = Self::parse(&text, folder).map_err(|fault| fault.locate(&text, Some(path)))?;
        Ok(Self {
            source: Some(source.into()),
            ..policy
        })
    }

    fn parse(text: &str, folder: &Path) -> Result<Self, Fault> {
        if text.len() > MAX_BYTES {
            return Err(Fault::of_whole("a policy may have 1 MiB at most"));
        }
        let mut contents = parse::document(text, folder)?;
        contents.rules.sort_by_key(|rule| Reverse(rule.decision));
        Ok(Self {
            contents: Arc::new(contents),
            source: None,
        })
    }

    /// The class that the file's `[[tool]]` tables give to a tool.
    ///
    /// A table that names it exactly beats a glob. Among equals, the riskiest class wins.
    pub fn class_of(&self, tool: &str) -> Option<ActionClass> {
        let claims = self.contents.tools.iter().filter(|t| t.name.matches(tool));
        claims
            .max_by_key(|table| (table.name.is_literal(), parse::risk_of(table.class)))
            .map(|table| table.class)
    }

    /// The riskier of `class` and the one that the tables give to the tool.
    #[cfg(feature = "mcp")]
    pub(crate) fn raise(&self, tool: &str, class: ActionClass) -> ActionClass {
        let listed = self.class_of(tool).unwrap_or(class);
        std::cmp::max_by_key(class, listed, |&class| parse::risk_of(class))
    }

    /// How many `[[rule]]` tables it has.
    pub fn rule_count(&self) -> usize {
        self.contents.rules.len()
    }

    /// What a mutation gets when no rule matches.
    pub fn default_decision(&self) -> Decision {
        self.contents.default
    }
}

fn read(path: &Path) -> io::Result<(String, PathBuf)> {
    let mut text = String::new();
    File::open(path)?
        .take(MAX_BYTES as u64 + 1)
        .read_to_string(&mut text)?;
    Ok((text, std::path::absolute(path)?))
}

/// Relative path patterns start at the working directory.
impl FromStr for PolicyFile {
    type Err = PolicyError;

    fn from_str(text: &str) -> Result<Self, PolicyError> {
        Self::parse(text, Path::new(".")).map_err(|fault| fault.locate(text, None))
    }
}

impl Policy for PolicyFile {
    fn decide(&self, proposal: &Proposal<'_>) -> Ruling {
        let call = Call::new(proposal);
        let mut rules = self.contents.rules.iter();
        match rules.find_map(|rule| rule.judge(&call)) {
            Some(ruling) => ruling,
            None if proposal.classification.class.is_mutation() => rule::ruling(
                self.contents.default,
                "no rule matches, so the default for mutations applies",
            ),
            None => Ruling::allow("no rule matches, and observation is allowed"),
        }
    }

    /// Comments, spacing, reasons, repeats and the order of rules and lists do not change it.
    fn digest(&self) -> PolicyDigest {
        let Contents {
            default,
            rules,
            tools,
        } = &*self.contents;
        let rules: BTreeSet<_> = rules.iter().map(|rule| json!(rule).to_string()).collect();
        let tools: BTreeSet<_> = tools.iter().map(|tool| json!(tool).to_string()).collect();
        let meaning = json!(["deskgate-policy-1", default, rules, tools]);
        ContentDigest::of(meaning.to_string()).to_string().into()
    }

    fn source(&self) -> Option<&Path> {
        self.source.as_deref()
    }
}

impl fmt::Debug for PolicyFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PolicyFile")
            .field("source", &self.source)
            .field("rules", &self.rule_count())
            .finish_non_exhaustive()
    }
}
