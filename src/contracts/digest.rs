use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};
use sha2::{Digest, Sha256};

use crate::ComputerUseError;

const PREFIX: &str = "sha256:";

/// The SHA-256 of a value, written as `sha256:` and 64 lowercase hex digits.
///
/// Postconditions and evidence carry these in place of the values themselves.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct ContentDigest(Sha256Hex);

impl ContentDigest {
    /// Hashes `content`.
    pub fn of(content: impl AsRef<[u8]>) -> Self {
        Self(Sha256Hex::of_parts(&[content.as_ref()]))
    }
}

impl From<Sha256Hex> for ContentDigest {
    fn from(hex: Sha256Hex) -> Self {
        Self(hex)
    }
}

impl FromStr for ContentDigest {
    type Err = ComputerUseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let hex = text.strip_prefix(PREFIX).and_then(Sha256Hex::parse);
        hex.map(Self).ok_or_else(|| {
            ComputerUseError::invalid("digest", "must be `sha256:` and 64 lowercase hex digits")
        })
    }
}

impl TryFrom<String> for ContentDigest {
    type Error = ComputerUseError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl fmt::Display for ContentDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(PREFIX)?;
        f.write_str(self.0.as_str())
    }
}

impl fmt::Debug for ContentDigest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for ContentDigest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A SHA-256 as 64 lowercase hex digits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Sha256Hex([u8; 64]);

impl Sha256Hex {
    pub(crate) fn of_parts(parts: &[&[u8]]) -> Self {
        parts
            .iter()
            .fold(Sha256::new(), Sha256::chain_update)
            .into()
    }

    pub(crate) fn parse(text: &str) -> Option<Self> {
        let digits = <[u8; 64]>::try_from(text.as_bytes()).ok()?;
        let is_digit = |byte: &u8| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
        digits.iter().all(is_digit).then_some(Self(digits))
    }

    pub(crate) fn as_str(&self) -> &str {
        str::from_utf8(&self.0).expect("hex digits are ASCII")
    }
}

impl From<Sha256> for Sha256Hex {
    fn from(hasher: Sha256) -> Self {
        let mut digits = [0; 64];
        encode_hex(&hasher.finalize(), &mut digits);
        Self(digits)
    }
}

pub(super) fn encode_hex<'a>(bytes: &[u8], digits: &'a mut [u8]) -> &'a str {
    base16ct::lower::encode_str(bytes, digits).expect("callers give room for two digits a byte")
}
