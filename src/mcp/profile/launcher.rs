//! Tells from a command line whether the server runs somewhere else.

use super::paths::expand_home;
use super::vocabulary::is_among;
use crate::mcp::Launch;

/// Programs that run a server somewhere else, or give it another view of the disk.
const ELSEWHERE: &[&str] = &[
    "apptainer",
    "bwrap",
    "chroot",
    "docker",
    "firejail",
    "flatpak",
    "incus",
    "kubectl",
    "lxc",
    "mcp-proxy",
    "mcp-remote",
    "nerdctl",
    "nsenter",
    "plink",
    "podman",
    "ssh",
    "supergateway",
    "wsl",
];

const EXECUTABLE_SUFFIXES: &str = "bat cjs cmd com exe js mjs ps1 py sh";

pub(super) fn runs_elsewhere(launch: &Launch) -> bool {
    let arguments = Vec::from_iter(launch.words.iter().map(|word| word.to_string_lossy()));
    // An argument may be a whole line for `sh -c`, or a folder with a space in its name.
    let words = arguments
        .iter()
        .flat_map(|argument| match is_folder(argument, launch) {
            true => vec![&**argument],
            false => argument.split_whitespace().collect(),
        });
    let words = Vec::from_iter(words.map(|word| word.trim_matches(['"', '\''])));
    words.iter().enumerate().any(|(place, word)| {
        let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
        let name = name.split_once('@').map_or(name, |(name, _version)| name);
        let stem = executable_stem(name);
        // A launcher is followed by what it launches, unless it is a script that knows.
        let has_nothing_to_run = place > 0 && place + 1 == words.len() && stem.is_none();
        ELSEWHERE.contains(&stem.unwrap_or(name)) && !has_nothing_to_run && !is_folder(word, launch)
    })
}

fn executable_stem(name: &str) -> Option<&str> {
    let (stem, suffix) = name.rsplit_once('.')?;
    is_among(EXECUTABLE_SUFFIXES, &suffix.to_ascii_lowercase()).then_some(stem)
}

/// A bare name does not count: `sudo docker run` may be started beside a folder `docker`.
fn is_folder(word: &str, launch: &Launch) -> bool {
    let value = word
        .strip_prefix('-')
        .and_then(|option| option.split_once('='));
    let given = value.map_or(word, |(_, value)| value);
    let path = expand_home(given, launch.home.as_deref());
    given.contains(['/', '\\'])
        && launch
            .folder
            .clone()
            .unwrap_or_default()
            .join(path)
            .is_dir()
}
