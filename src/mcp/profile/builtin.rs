use std::fmt;
use std::str::FromStr;

use super::ErasedProfile;
use super::computer_use_mcp::ComputerUseMcp;
use super::cua_driver::CuaDriver;
use super::filesystem::Filesystem;
use super::generic::Generic;
use super::playwright::Playwright;
use super::zavora::Zavora;
use crate::ComputerUseError;

/// The profiles that come with deskgate.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Builtin {
    /// `@modelcontextprotocol/server-filesystem`.
    Filesystem,
    /// `@playwright/mcp`.
    Playwright,
    /// `cua-driver`.
    CuaDriver,
    /// The npm package `computer-use-mcp`, whose one tool is `computer`.
    ComputerUseMcp,
    /// zavora-ai's `computer-use-mcp`.
    Zavora,
    /// Any other server. It knows no tool.
    Generic,
}

impl Builtin {
    /// Every one of them.
    pub const ALL: &[Self] = &[
        Self::Filesystem,
        Self::Playwright,
        Self::CuaDriver,
        Self::ComputerUseMcp,
        Self::Zavora,
        Self::Generic,
    ];

    /// The profile for a server that gives this name in its handshake.
    pub fn for_server(name: &str) -> Self {
        match name {
            "secure-filesystem-server" => Self::Filesystem,
            "Playwright" => Self::Playwright,
            "cua-driver" => Self::CuaDriver,
            "computer-use-mcp" => Self::ComputerUseMcp,
            "computer-use" => Self::Zavora,
            _ => Self::Generic,
        }
    }

    /// Its name on the command line, such as `cua-driver`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Filesystem => "filesystem",
            Self::Playwright => "playwright",
            Self::CuaDriver => "cua-driver",
            Self::ComputerUseMcp => "computer-use-mcp",
            Self::Zavora => "zavora",
            Self::Generic => "generic",
        }
    }

    pub(in crate::mcp) fn instantiate(self) -> Box<dyn ErasedProfile> {
        match self {
            Self::Filesystem => Box::new(Filesystem::default()),
            Self::Playwright => Box::new(Playwright),
            Self::CuaDriver => Box::new(CuaDriver::default()),
            Self::ComputerUseMcp => Box::new(ComputerUseMcp),
            Self::Zavora => Box::new(Zavora),
            Self::Generic => Box::new(Generic),
        }
    }
}

impl fmt::Display for Builtin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Builtin {
    type Err = ComputerUseError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let all = || Self::ALL.iter().copied();
        let found = all().find(|profile| profile.name().eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            let names = all().map(Self::name).collect::<Vec<_>>().join(", ");
            ComputerUseError::invalid("profile", format!("must be one of {names}"))
        })
    }
}
