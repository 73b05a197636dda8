use std::fmt;
use std::path::Path;
use std::sync::Arc;

use super::{Inner, McpActuator};
use crate::contracts::Sha256Hex;
use crate::local::PolicyFile;
use crate::mcp::Connection;
use crate::mcp::profile::{Builtin, ErasedProfile, Files, Profile, Server};

/// Settings for an [`McpActuator`].
#[must_use = "call `build` to get the actuator"]
pub struct McpActuatorBuilder {
    server: Server,
    profile: Choice,
    classes: Option<PolicyFile>,
    backend: String,
}

enum Choice {
    Builtin(Builtin),
    Own(Box<dyn ErasedProfile>),
}

impl McpActuatorBuilder {
    pub(super) fn new(connection: Connection) -> Self {
        Self {
            profile: Choice::Builtin(Builtin::for_server(&connection.server_name())),
            classes: None,
            backend: default_backend(&connection),
            server: Server {
                files: Files::of(&connection),
                connection,
            },
        }
    }

    /// Uses a profile of your own.
    pub fn profile(mut self, profile: impl Profile) -> Self {
        self.profile = Choice::Own(Box::new(profile));
        self
    }

    /// Uses one of deskgate's profiles. By default the server's name chooses it.
    pub fn builtin(mut self, builtin: Builtin) -> Self {
        self.profile = Choice::Builtin(builtin);
        self
    }

    /// Classifies tools by the file's `[[tool]]` tables.
    ///
    /// For a tool that the profile knows, a table can raise the class and cannot lower it.
    pub fn tool_classes(mut self, policy: &PolicyFile) -> Self {
        self.classes = Some(policy.clone());
        self
    }

    /// Names what is driven. Servers that drive the same desktop should share a name.
    ///
    /// By default it is the program's name and a digest of the command line, which may hold
    /// secrets. Without a command line it is the server's own name.
    pub fn backend(mut self, name: impl Into<String>) -> Self {
        self.backend = name.into();
        self
    }

    /// Says whose files the server's paths name.
    ///
    /// By default they are local for a child process, unless its command line names a program such
    /// as `ssh` or `docker`. Set it if a script of yours hides that.
    pub fn files(mut self, files: Files) -> Self {
        self.server.files = files;
        self
    }

    /// Makes the actuator.
    pub fn build(self) -> McpActuator {
        let (profile, builtin) = match self.profile {
            Choice::Builtin(builtin) => (builtin.instantiate(), Some(builtin)),
            Choice::Own(profile) => (profile, None),
        };
        McpActuator(Arc::new(Inner {
            server: self.server,
            profile,
            builtin,
            classes: self.classes,
            backend: self.backend,
            catalogue: Default::default(),
            listeners: Default::default(),
        }))
    }
}

fn default_backend(connection: &Connection) -> String {
    let Some(launch) = connection.launch() else {
        return connection.server_name();
    };
    let words = launch.words.iter();
    let parts = words.flat_map(|word| [word.as_encoded_bytes(), b"\0"]);
    let digest = Sha256Hex::of_parts(&parts.collect::<Vec<_>>());
    let program = Path::new(&launch.words[0]).file_name().unwrap_or_default();
    format!("{}-{}", program.display(), &digest.as_str()[..12])
}

impl fmt::Debug for McpActuatorBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpActuatorBuilder")
            .field("backend", &self.backend)
            .finish_non_exhaustive()
    }
}
