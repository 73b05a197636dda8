//! When a rule matches.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::call::Call;
use super::glob::{Glob, Reach, fold};
use super::place::Place;
use crate::contracts::{ActionClass, Decision};
use crate::local::Ruling;

/// One `[[rule]]`. It serialises as its meaning, for the digest.
#[derive(Serialize)]
pub(super) struct Rule {
    pub(super) decision: Decision,
    pub(super) tool: Option<AnyOf<Glob>>,
    pub(super) class: Option<AnyOf<ActionClass>>,
    pub(super) app: Option<AnyOf<Glob>>,
    pub(super) path: Option<AnyOf<Place>>,
    /// Sorted by the names that lead to each argument, of which there is at least one.
    pub(super) args: Vec<(Vec<String>, AnyOf<Wanted>)>,
    #[serde(skip)]
    pub(super) reason: String,
}

/// One name or glob of a `[[tool]]`.
#[derive(Serialize)]
pub(super) struct ToolClass {
    pub(super) name: Glob,
    pub(super) class: ActionClass,
}

/// Alternatives, whose order means nothing.
pub(super) struct AnyOf<T>(pub(super) Vec<T>);

/// What an argument is compared with.
#[derive(Serialize)]
pub(super) enum Wanted {
    Text(Glob),
    Number(f64),
    Flag(bool),
}

pub(super) fn reach_of(decision: Decision) -> Reach {
    match decision {
        Decision::Allow => Reach::Narrow,
        _ => Reach::Wide,
    }
}

pub(super) fn ruling(decision: Decision, reason: impl Into<Cow<'static, str>>) -> Ruling {
    match decision {
        Decision::Allow => Ruling::allow(reason),
        Decision::Confirm => Ruling::confirm(reason),
        _ => Ruling::deny(reason),
    }
}

impl Rule {
    /// The rule's ruling, if it matches.
    pub(super) fn judge(&self, call: &Call<'_>) -> Option<Ruling> {
        let reach = reach_of(self.decision);
        let is_match = holds(&self.tool, |tool| tool.matches(call.tool(reach)))
            && holds(&self.class, |&class| class == call.classification.class)
            && holds(&self.app, |app| {
                call.app(reach).is_some_and(|name| app.matches(name))
            })
            && self.args.iter().all(|(names, wanted)| {
                let argument = call.action.arguments().get(&names[0]);
                argument.is_some_and(|value| wanted.accepts(value, &names[1..], reach))
            });
        if !is_match {
            return None;
        }
        let remark = match (&self.path, reach) {
            (None, _) => "",
            (Some(places), Reach::Narrow) => places.cover(call).then_some("")?,
            (Some(places), Reach::Wide) => places.catch(call)?,
        };
        Some(ruling(self.decision, [&self.reason, remark].concat()))
    }
}

/// A key that is left out matches everything.
fn holds<T>(key: &Option<AnyOf<T>>, matches: impl FnMut(&T) -> bool) -> bool {
    key.as_ref().is_none_or(|key| key.0.iter().any(matches))
}

impl AnyOf<Place> {
    fn cover(&self, call: &Call<'_>) -> bool {
        let is_covered = |path: &Cow<'_, str>| self.0.iter().any(|place| place.covers(path));
        call.real_paths()
            .is_some_and(|paths| !paths.is_empty() && paths.iter().all(is_covered))
    }

    /// If the call may touch one of the places, what to add to the rule's reason.
    fn catch(&self, call: &Call<'_>) -> Option<&'static str> {
        const HOLDS: &str = "; the folder holds what the rule protects";
        let Some(paths) = call.spellings() else {
            return Some("; a path could not be resolved, so give it in full");
        };
        if self.any_pair(paths, Place::guards) {
            return Some("");
        }
        if !call.may_move_folder() {
            return None;
        }
        if self.any_pair(paths, Place::lies_in) {
            return Some(HOLDS);
        }
        if !self.any_pair(paths, Place::may_reach_into) {
            return None;
        }
        match call.contents() {
            Some(contents) => self.any_pair(contents, Place::guards).then_some(HOLDS),
            None => Some("; the folder is too large or cannot be listed, so it may be protected"),
        }
    }

    fn any_pair(&self, paths: &[String], test: impl Fn(&Place, &str) -> bool) -> bool {
        let mut places = self.0.iter();
        places.any(|place| paths.iter().any(|path| test(place, path)))
    }
}

impl AnyOf<Wanted> {
    /// Follows `names` into `value`. Of a list, a narrow rule needs every item and a wide one any.
    fn accepts(&self, value: &Value, names: &[String], reach: Reach) -> bool {
        let accepts = |item| self.accepts(item, names, reach);
        match (value, names, reach) {
            (Value::Array(items), _, Reach::Narrow) => {
                !items.is_empty() && items.iter().all(accepts)
            }
            (Value::Array(items), _, Reach::Wide) => items.iter().any(accepts),
            (_, [name, names @ ..], _) => value
                .get(name)
                .is_some_and(|inner| self.accepts(inner, names, reach)),
            (_, [], Reach::Narrow) => self.0.iter().any(|wanted| wanted.is(value)),
            (Value::Object(members), [], Reach::Wide) => members.values().any(accepts),
            (Value::String(text), [], Reach::Wide) => self.could_read(&fold(text)),
            (_, [], Reach::Wide) => self.could_read(&value.to_string()),
        }
    }

    /// Servers often take `"true"` for `true`, and `"22"` for `22`.
    fn could_read(&self, text: &str) -> bool {
        self.0.iter().any(|wanted| match wanted {
            Wanted::Text(glob) => glob.matches(text),
            Wanted::Number(number) => text.trim().parse() == Ok(*number),
            Wanted::Flag(flag) => text.trim().parse() == Ok(*flag),
        })
    }
}

impl Wanted {
    fn is(&self, value: &Value) -> bool {
        match self {
            Self::Text(glob) => value.as_str().is_some_and(|text| glob.matches(text)),
            Self::Number(number) => value.as_f64() == Some(*number),
            Self::Flag(flag) => value.as_bool() == Some(*flag),
        }
    }
}

impl<T: Serialize> Serialize for AnyOf<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let sorted: BTreeSet<_> = self.0.iter().map(|item| json!(item).to_string()).collect();
        sorted.serialize(serializer)
    }
}
