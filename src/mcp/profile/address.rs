use crate::contracts::ActionClass;
use crate::local::Classification;

/// Only what is plainly a web address counts as navigation. Browsers read much else as one, and
/// `javascript:`, `data:` and `file:` run code or read files.
pub(super) fn classify(url: &str, call: &mut Classification) {
    if url == "about:blank" {
        return;
    }
    let lower = url.to_ascii_lowercase();
    let rest = ["https://", "http://"].map(|scheme| lower.strip_prefix(scheme));
    let after_scheme = rest[0].or(rest[1]);
    let authority = after_scheme.unwrap_or(&lower).split(['/', '\\', '?', '#']);
    let authority = authority.into_iter().next().unwrap_or_default();
    let (user, place) = authority.rsplit_once('@').unwrap_or(("", authority));
    let host = match place.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => place,
    };

    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "-._[:]".contains(letter);
    let is_named = !host.is_empty() && host.chars().all(is_plain);
    // The server puts a scheme before a bare host. Anything before a colon would be one already.
    let is_bare = is_named && (!authority.contains(':') || place.starts_with("localhost:"));
    if after_scheme.is_none() && !(is_bare && user.is_empty()) {
        call.class = ActionClass::PrivilegeChange;
    } else if is_named {
        call.resource.browser_domain = Some(host.to_owned());
    }
    if !user.is_empty() {
        call.secret_arguments.push("url".to_owned());
    }
}
