//! Reads the TOML, and says where it is wrong.

use std::path::Path;

use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::Contents;
use super::error::{Fault, Lines};
use super::glob::{Glob, Reach};
use super::place::Place;
use super::rule::{AnyOf, Rule, ToolClass, Wanted, reach_of};
use crate::contracts::{ActionClass, Decision};

type Node<'a> = Spanned<DeValue<'a>>;
type Result<T> = std::result::Result<T, Fault>;

const DECISIONS: [Decision; 3] = [Decision::Allow, Decision::Confirm, Decision::Deny];

/// From the least to the most risky.
const CLASSES: [ActionClass; 9] = [
    ActionClass::Observe,
    ActionClass::Navigate,
    ActionClass::EditReversible,
    ActionClass::CommunicateExternal,
    ActionClass::Authentication,
    ActionClass::Financial,
    ActionClass::Destructive,
    ActionClass::PrivilegeChange,
    ActionClass::SecretAccess,
];

pub(super) fn risk_of(class: ActionClass) -> Option<usize> {
    CLASSES.iter().position(|&known| known == class)
}

pub(super) fn document(text: &str, folder: &Path) -> Result<Contents> {
    let root = DeTable::parse(text).map_err(|error| {
        let message = format!("not valid TOML: {}", error.message());
        Fault::at(error.span().unwrap_or_default(), message)
    })?;
    let [default, rules, tools] = keys(root.get_ref(), ["default", "rule", "tool"])?;
    let (mut contents, lines) = (Contents::default(), Lines::of(text));
    if let Some(default) = default {
        contents.default = word(default, "decision", &DECISIONS)?;
    }
    for (node, number) in tables(rules, "rule")?.iter().zip(1..) {
        let line = lines.number_at(node.span().start);
        let name = format!("rule {number}, at line {line}");
        contents.rules.push(rule(node, name, folder)?);
    }
    for node in tables(tools, "tool")? {
        let [names, class] = keys(table(node)?, ["name", "class"])?;
        let class = word(needed(class, node, "class")?, "class", &CLASSES)?;
        let names = globs(needed(names, node, "name")?, Reach::Narrow)?.0;
        let classified = names.into_iter().map(|name| ToolClass { name, class });
        contents.tools.extend(classified);
    }
    Ok(contents)
}

fn rule(node: &Node<'_>, name: String, folder: &Path) -> Result<Rule> {
    let known = ["decision", "tool", "class", "app", "path", "args", "reason"];
    let [decision, tool, class, app, path, args, reason] = keys(table(node)?, known)?;
    let decision = word(needed(decision, node, "decision")?, "decision", &DECISIONS)?;
    let reach = reach_of(decision);
    let classes = |node| any_of(node, |item| word(item, "class", &CLASSES));
    let mut conditions = Vec::new();
    if let Some(args) = args {
        arguments(args, &[], reach, &mut conditions)?;
        conditions.sort_by(|(a, _), (b, _)| a.cmp(b));
    }
    Ok(Rule {
        decision,
        tool: tool.map(|node| globs(node, reach)).transpose()?,
        class: class.map(classes).transpose()?,
        app: app.map(|node| globs(node, reach)).transpose()?,
        path: path.map(|node| places(node, folder, reach)).transpose()?,
        args: conditions,
        reason: match reason {
            Some(reason) => format!("{name}: {}", string(reason)?),
            None => name,
        },
    })
}

fn globs(node: &Node<'_>, reach: Reach) -> Result<AnyOf<Glob>> {
    any_of(node, |item| {
        pattern(item, |text| Glob::for_text(text, reach))
    })
}

fn places(node: &Node<'_>, folder: &Path, reach: Reach) -> Result<AnyOf<Place>> {
    let AnyOf(places) = any_of(node, |item| {
        pattern(item, |text| Place::parse(text, folder, reach))
    })?;
    Ok(AnyOf(places.into_iter().flatten().collect()))
}

fn arguments(
    node: &Node<'_>,
    outer: &[String],
    reach: Reach,
    conditions: &mut Vec<(Vec<String>, AnyOf<Wanted>)>,
) -> Result<()> {
    let members = node.get_ref().as_table().filter(|table| !table.is_empty());
    let members = members.ok_or_else(|| expected(node, "`args.NAME = VALUE`"))?;
    for (name, value) in members {
        let names = [outer, &[name.get_ref().to_string()]].concat();
        if value.get_ref().is_table() {
            arguments(value, &names, reach, conditions)?;
        } else {
            conditions.push((names, any_of(value, |item| wanted(item, reach))?));
        }
    }
    Ok(())
}

fn wanted(node: &Node<'_>, reach: Reach) -> Result<Wanted> {
    match node.get_ref() {
        DeValue::String(text) => Glob::for_text(text, reach)
            .map(Wanted::Text)
            .map_err(|message| Fault::at(node.span(), message)),
        DeValue::Boolean(flag) => Ok(Wanted::Flag(*flag)),
        _ => f64::deserialize(ValueDeserializer::from(node.clone()))
            .ok()
            .filter(|number| number.is_finite())
            .map(Wanted::Number)
            .ok_or_else(|| expected(node, "a string, a number, `true` or `false`")),
    }
}

/// The values of the `known` keys. Any other key is a mistake.
fn keys<'t, 'i, const N: usize>(
    table: &'t DeTable<'i>,
    known: [&str; N],
) -> Result<[Option<&'t Node<'i>>; N]> {
    let mut values = [None; N];
    for (key, value) in table {
        let name: &str = key.get_ref();
        match known.iter().position(|&known| known == name) {
            Some(index) => values[index] = Some(value),
            None if name == "default" => {
                let message = "`default` must stand above the first `[[rule]]` or `[[tool]]`";
                return Err(Fault::at(key.span(), message));
            }
            None => return Err(Fault::unknown(key.span(), "key", name, &known)),
        }
    }
    Ok(values)
}

fn needed<'t, 'i>(
    value: Option<&'t Node<'i>>,
    table: &Node<'_>,
    key: &str,
) -> Result<&'t Node<'i>> {
    value.ok_or_else(|| Fault::at(table.span(), format!("this table needs a `{key}`")))
}

fn tables<'t, 'i>(node: Option<&'t Node<'i>>, name: &str) -> Result<&'t [Node<'i>]> {
    let Some(node) = node else { return Ok(&[]) };
    match node.get_ref() {
        DeValue::Array(items) => Ok(items),
        _ => Err(expected(node, &format!("`[[{name}]]`, in double brackets"))),
    }
}

fn table<'t, 'i>(node: &'t Node<'i>) -> Result<&'t DeTable<'i>> {
    let table = node.get_ref().as_table();
    table.ok_or_else(|| expected(node, "a table"))
}

fn string<'t>(node: &'t Node<'_>) -> Result<&'t str> {
    let text = node.get_ref().as_str();
    text.ok_or_else(|| expected(node, "a string"))
}

/// One value, or a list of them.
fn any_of<T>(node: &Node<'_>, read: impl FnMut(&Node<'_>) -> Result<T>) -> Result<AnyOf<T>> {
    let items = match node.get_ref() {
        DeValue::Array(items) if items.is_empty() => {
            let message = "an empty list matches nothing; fill it, or remove the table";
            return Err(Fault::at(node.span(), message));
        }
        DeValue::Array(items) => items,
        _ => std::slice::from_ref(node),
    };
    items.iter().map(read).collect::<Result<_>>().map(AnyOf)
}

fn pattern<T>(
    node: &Node<'_>,
    compile: impl FnOnce(&str) -> std::result::Result<T, String>,
) -> Result<T> {
    match string(node)?.trim() {
        "" => Err(Fault::at(node.span(), "an empty pattern matches nothing")),
        text => compile(text).map_err(|message| Fault::at(node.span(), message)),
    }
}

/// One of `choices`, by its name in any letter case.
fn word<T: Copy + ToString>(node: &Node<'_>, kind: &str, choices: &[T]) -> Result<T> {
    let written = string(node)?;
    let plain = written.trim().to_lowercase().replace(['-', ' '], "_");
    let names: Vec<_> = choices.iter().map(T::to_string).collect();
    let found = names.iter().position(|name| *name == plain);
    found.map(|index| choices[index]).ok_or_else(|| {
        let names: Vec<_> = names.iter().map(String::as_str).collect();
        Fault::unknown(node.span(), kind, written, &names)
    })
}

fn expected(node: &Node<'_>, what: &str) -> Fault {
    let found = node.get_ref().type_str();
    Fault::at(node.span(), format!("expected {what}, found {found}"))
}
