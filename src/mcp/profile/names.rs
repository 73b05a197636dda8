//! What the name of an argument says of its value. Each list is separated by white space.

use super::vocabulary::is_among;

const PATH_NAMES: &str = "cwd dest destination destinationroot destinations dst source sources src";
/// The last word may have another run into it, as in `workdir`.
const PATH_ENDINGS: &str =
    "dir directories directory dirs file filename filenames files folder folders path paths";
const QUERY_LANGUAGES: &str = "jsonpath jsonpaths xpath xpaths";

/// In a path's name, these say that the tool writes there.
const OUTPUT_WORDS: &str = "dest destination destinations dst out output outputs save saveas saved \
    saveto stdout";

const SECRET_ENDINGS: &str = "accesskey accesstoken apikey apitoken authorization authtoken \
    credential passcode passphrase passwd password privatekey refreshtoken secret secretkey";
/// Too short to be looked for inside another word.
const SECRET_WORDS: &str = "cvc cvv otp pass totp";
/// After a secret's name, these still mean the secret.
const SECRET_FOLLOWERS: &str = "again confirm confirmation value";
/// A token that is described by these alone marks a place or a request, and opens nothing.
const HARMLESS_TOKENS: &str = "after before cancel cancellation change continuation continue \
    cursor delta element end ending from idempotency link next page pagination paging prev \
    previous progress resume resumption skip start starting stop sync to";
/// A name that starts with one of these counts things, and holds none.
const QUANTITIES: &str = "max min num";

/// The words of a name, in lower case. `outputDir2`, `OUTPUT_DIR` and `output-dir` have the same.
pub(super) struct Name(Vec<String>);

impl Name {
    pub(super) fn new(name: &str) -> Self {
        let mut spaced = String::with_capacity(name.len());
        let (mut letters, mut follows_lower_case) = (name.chars().peekable(), false);
        while let Some(letter) = letters.next() {
            let leads_lower_case = letters.peek().is_some_and(|next| next.is_lowercase());
            if letter.is_uppercase() && (follows_lower_case || leads_lower_case) {
                spaced.push(' ');
            }
            follows_lower_case = letter.is_lowercase();
            spaced.push(letter.to_ascii_lowercase());
        }
        let words = spaced.split(|letter: char| !letter.is_alphabetic());
        Self(
            words
                .filter(|word| !word.is_empty())
                .map(str::to_owned)
                .collect(),
        )
    }

    pub(super) fn is_path(&self) -> bool {
        let (whole, last) = (self.0.concat(), self.last());
        let is_lookalike = is_among(QUERY_LANGUAGES, &whole)
            || is_among(QUERY_LANGUAGES, last)
            || matches!(&self.0[..], [.., x, path] if x == "x" && path == "path")
            || before_ending(last, "profile profiles").is_some();
        is_among(PATH_NAMES, &whole)
            || (before_ending(&whole, PATH_ENDINGS).is_some() && !is_lookalike)
    }

    /// Of a path: whether the tool writes there.
    pub(super) fn is_output(&self) -> bool {
        // Where words are run together, as in `logoutfile`, their bounds cannot be told.
        let is_run_in = |word: &str| {
            let start = before_ending(word, PATH_ENDINGS).unwrap_or_default();
            let mut outputs = OUTPUT_WORDS.split_ascii_whitespace();
            outputs.any(|output| start.contains(output)) || word.ends_with("save")
        };
        self.0.concat() == "filename"
            || (self.0.iter()).any(|word| is_among(OUTPUT_WORDS, word) || is_run_in(word))
    }

    /// Whether, in the description of a file, it is the member that says which file.
    pub(super) fn is_name(&self) -> bool {
        is_among("location name names", self.last())
    }

    pub(super) fn is_secret(&self) -> bool {
        if self
            .0
            .first()
            .is_some_and(|word| is_among(QUANTITIES, word))
        {
            return false;
        }
        let last = self
            .0
            .iter()
            .rposition(|word| !is_among(SECRET_FOLLOWERS, word));
        let Some((last, before)) = last.and_then(|last| self.0[..=last].split_last()) else {
            return false;
        };
        if let Some(run_in) = last.strip_suffix("token") {
            let mut words = before.iter().map(String::as_str).chain([run_in]);
            let is_harmless = words.all(|word| word.is_empty() || is_among(HARMLESS_TOKENS, word));
            return !is_harmless || (before.is_empty() && run_in.is_empty());
        }
        let whole = before.concat() + last;
        let singular = whole.strip_suffix('s').unwrap_or(&whole);
        is_among(SECRET_WORDS, last) || before_ending(singular, SECRET_ENDINGS).is_some()
    }

    fn last(&self) -> &str {
        self.0.last().map_or("", String::as_str)
    }
}

/// What stands before the ending, if `word` has one of `endings`.
fn before_ending<'a>(word: &'a str, endings: &str) -> Option<&'a str> {
    endings
        .split_ascii_whitespace()
        .find_map(|ending| word.strip_suffix(ending))
}
