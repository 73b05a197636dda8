//! Terminal output. `anstream` drops the colours for a pipe, and under `NO_COLOR`.

use std::path::Path;

use anstyle::{AnsiColor, Style};
use deskgate::contracts::Visible;

pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default();
pub(crate) const BAD: Style = AnsiColor::Red.on_default();
pub(crate) const NOTE: Style = AnsiColor::Cyan.on_default();

/// As `println!`, but a closed pipe is an error for the calling function and not a panic.
macro_rules! say {
    ($($text:tt)*) => {{
        use std::io::Write;
        writeln!(anstream::stdout(), $($text)*)?
    }};
}
pub(crate) use say;

pub(crate) fn shown(path: &Path) -> String {
    Visible(&path.to_string_lossy()).to_string()
}

/// Such as `1 rule` or `2 rules`.
pub(crate) fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
