//! The server's tools, and their schemas.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use jsonschema::Validator;
use rmcp::model::Tool;
use serde_json::Value;
use tokio::sync::Mutex;

use crate::contracts::{Action, ToolName};
use crate::mcp::Connection;
use crate::{ComputerUseError, Result};

#[derive(Default)]
pub(super) struct Catalogue(Mutex<Option<Arc<Listing>>>);

impl Catalogue {
    pub(super) async fn current(&self, connection: &Connection) -> Result<Arc<Listing>> {
        let is_current = |_: &Listing| connection.announces_tool_changes();
        self.listing(connection, is_current).await
    }

    /// A tool that is missing may have been added without a word, so the list is fetched again.
    pub(super) async fn with_tool(
        &self,
        connection: &Connection,
        tool: &ToolName,
    ) -> Result<Arc<Listing>> {
        let has_tool = |listing: &Listing| listing.schemas.contains_key(tool.as_str());
        self.listing(connection, has_tool).await
    }

    async fn listing(
        &self,
        connection: &Connection,
        will_do: impl Fn(&Listing) -> bool,
    ) -> Result<Arc<Listing>> {
        let mut kept = self.0.lock().await;
        let revision = connection.tools_revision();
        match &*kept {
            Some(listing) if listing.revision == revision && will_do(listing) => {
                Ok(Arc::clone(listing))
            }
            _ => {
                let listing = Listing::new(revision, connection.list_tools().await?);
                Ok(Arc::clone(kept.insert(Arc::new(listing))))
            }
        }
    }
}

pub(super) struct Listing {
    revision: u64,
    tools: Arc<[Tool]>,
    /// Each tool's place in the list, and its schema, compiled on first use.
    schemas: HashMap<String, (usize, OnceLock<Option<Validator>>)>,
}

impl Listing {
    fn new(revision: u64, tools: Vec<Tool>) -> Self {
        let places = tools.iter().enumerate();
        let schemas = places.map(|(place, tool)| (tool.name.to_string(), (place, OnceLock::new())));
        Self {
            revision,
            schemas: schemas.collect(),
            tools: tools.into(),
        }
    }

    pub(super) fn tools(&self) -> Arc<[Tool]> {
        Arc::clone(&self.tools)
    }

    pub(super) fn check_listed(&self, tool: &ToolName) -> Result<()> {
        if self.schemas.contains_key(tool.as_str()) {
            return Ok(());
        }
        let names = self.tools.iter().map(|tool| &tool.name);
        let nearest = names.min_by_key(|name| strsim::levenshtein(name, tool.as_str()));
        let hint = nearest.map_or_else(String::new, |name| format!("; the nearest is `{name}`"));
        let reason = format!("the server has no tool `{tool}`{hint}");
        Err(ComputerUseError::invalid("tool", reason))
    }

    /// A schema that cannot be compiled is left for the server to enforce.
    pub(super) fn check_arguments(&self, action: &Action) -> Result<()> {
        let Some((place, validator)) = self.schemas.get(action.tool().as_str()) else {
            return Ok(());
        };
        let validator = validator.get_or_init(|| {
            let schema = Value::Object((*self.tools[*place].input_schema).clone());
            jsonschema::validator_for(&schema).ok()
        });
        let Some(validator) = validator else {
            return Ok(());
        };
        let arguments = Value::Object(action.arguments().clone());
        validator.validate(&arguments).map_err(|error| {
            let field = format!("arguments{}", error.instance_path()).replace('/', ".");
            ComputerUseError::invalid(field, error.masked_with("the value").to_string())
        })
    }
}
