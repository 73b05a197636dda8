//! Keeps `edit_file` from files that it would ruin: it reads and writes all of a file as UTF-8.

use std::io::{self, Read};
use std::path::Path;

use super::look::Look;
use super::roots::Roots;
use crate::ComputerUseError;
use crate::local::{ActuatorError, open_unless_store};

const NOT_UTF8: &str = "the file is not UTF-8 text (it may be Latin-1 or UTF-16), and `edit_file` \
    would destroy its other characters; convert it to UTF-8 first, or replace it with `write_file`";

const CHUNK_BYTES: u64 = 1 << 20;

/// Refuses a file that is known not to be UTF-8.
pub(super) async fn check_editable(
    path: &Path,
    look: &Look,
    roots: &Roots,
) -> Result<(), ActuatorError> {
    let is_ruined = match look {
        Look::File(content) => text_length(content) != Some(content.len()),
        Look::Garbled(_) => true,
        Look::Opaque(_) if roots.is_at_hand(path) => {
            let path = path.to_owned();
            let scan = tokio::task::spawn_blocking(move || is_text(open_unless_store(&path)?));
            matches!(scan.await?, Ok(false))
        }
        _ => false,
    };
    if is_ruined {
        let error = ComputerUseError::invalid("arguments.path", NOT_UTF8);
        return Err(ActuatorError::refused(error));
    }
    Ok(())
}

/// For a file that is too large to hold.
fn is_text(mut file: impl Read) -> io::Result<bool> {
    let mut chunk = Vec::new();
    while file.by_ref().take(CHUNK_BYTES).read_to_end(&mut chunk)? > 0 {
        match text_length(&chunk) {
            Some(length) => drop(chunk.drain(..length)),
            None => return Ok(false),
        }
    }
    Ok(chunk.is_empty())
}

/// The length without a character that is cut off at the end, or `None` if it is no UTF-8 text.
fn text_length(bytes: &[u8]) -> Option<usize> {
    match str::from_utf8(bytes) {
        // UTF-16 with no byte order mark can be valid UTF-8, and shows only by its zeros.
        _ if bytes.contains(&0) => None,
        Ok(text) => Some(text.len()),
        Err(error) => error.error_len().is_none().then(|| error.valid_up_to()),
    }
}
