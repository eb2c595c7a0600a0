//! Reads a call's arguments as models really send them, and returns them as the manifest declares them.

use serde_json::{Map, Number, Value};

use crate::diagnostic::quoted;
use crate::{Effects, Field, Kind, Manifest, Operation};

pub const PROJECT_ID: &str = "projectId";

/// Arguments under their declared names, of their declared types, within bounds and with defaults set.
#[derive(Debug)]
pub struct Arguments {
    /// The chosen operation, as an index into [`Manifest::operations`].
    pub operation: usize,
    pub project_id: Option<String>,
    pub values: Map<String, Value>,
    /// What this call does.
    pub effects: Effects,
}

impl Manifest {
    /// The error is a sentence for the agent.
    pub fn read_arguments(&self, given: Value) -> Result<Arguments, String> {
        let given = match unwrap_json(given) {
            Value::Null => Map::new(),
            Value::Object(given) => given,
            other => return Err(format!("The arguments must be an object, not {}.", excerpt(&other))),
        };
        let action_key = (!self.actions.is_empty()).then_some("action");
        let known = action_key.into_iter().chain(self.schema.keys().map(String::as_str)).chain([PROJECT_ID]);
        let mut given = declared_names(given, known, "")?;

        let project_id = given.swap_remove(PROJECT_ID).filter(|id| *id != "").map(|id| match id {
            Value::String(id) => id,
            other => other.to_string(),
        });
        let (index, operation) = self.choose_operation(action_key.and_then(|key| given.swap_remove(key)))?;
        let mut values = Map::new();
        let mut effects = operation.effects();
        for (name, field) in &self.schema {
            let value = given.swap_remove(name);
            if !operation.takes(name) {
                let meant = self.operations().find(|other| other.takes(name)).map_or("", Operation::function);
                refuse_stray(operation, name, field, value)
                    .map_err(|problem| format!("{problem} It belongs to the `action` `{meant}`."))?;
            } else if let Some(value) = read_member(field, operation.requires(name), value, name)? {
                if value != false {
                    effects = effects | field.effects;
                }
                values.insert(name.clone(), value);
            }
        }
        Ok(Arguments { operation: index, project_id, values, effects })
    }

    fn choose_operation(&self, action: Option<Value>) -> Result<(usize, Operation<'_>), String> {
        let wanted = action.as_ref().and_then(Value::as_str).unwrap_or_default();
        let chosen =
            |operation: &Operation<'_>| operation.action().is_none_or(|name| same_name(name, wanted));
        self.operations().enumerate().find(|(_, operation)| chosen(operation)).ok_or_else(|| {
            let choices = quoted(self.actions.keys());
            match &action {
                Some(action) => format!("`action` must be one of {choices}, not {}.", excerpt(action)),
                None => format!("`action` is required: one of {choices}."),
            }
        })
    }
}

/// Some clients fill in every argument. A blank one is harmless; any other would be silently ignored.
fn refuse_stray(
    operation: Operation<'_>,
    name: &str,
    field: &Field,
    value: Option<Value>,
) -> Result<(), String> {
    let is_blank = |value: &Value| {
        *value == false
            || *value == 0
            || *value == ""
            || value.as_array().is_some_and(Vec::is_empty)
            || field.default.as_ref() == Some(value)
    };
    match value {
        Some(value) if !is_blank(&value) => Err(format!(
            "`{name}` does not apply to the action `{}`, which takes {}.",
            operation.function(),
            quoted(operation.arguments().map(|(name, _)| name)),
        )),
        _ => Ok(()),
    }
}

/// Renames each key to the declared name that it spells, and drops `null`s.
fn declared_names<'a>(
    given: Map<String, Value>,
    known: impl Iterator<Item = &'a str> + Clone,
    within: &str,
) -> Result<Map<String, Value>, String> {
    let mut renamed = Map::new();
    for (key, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
        let exact = known.clone().find(|name| *name == key);
        let Some(name) = exact.or_else(|| known.clone().find(|name| same_name(name, &key))) else {
            let key: String = key.chars().take(60).collect();
            let hint = nearest(&key, known.clone()).map(|name| format!(" Did you mean `{name}`?"));
            let all = quoted(known.filter(|name| *name != PROJECT_ID));
            let all = if all.is_empty() { "The tool takes none".to_owned() } else { format!("Known: {all}") };
            return Err(format!("Unknown argument `{within}{key}`.{} {all}.", hint.unwrap_or_default()));
        };
        if renamed.get(name).is_some_and(|earlier| *earlier != value) {
            return Err(format!("`{within}{name}` is given twice, with different values. Give it once."));
        }
        renamed.insert(name.to_owned(), value);
    }
    Ok(renamed)
}

fn read_member(
    field: &Field,
    required: bool,
    value: Option<Value>,
    name: &str,
) -> Result<Option<Value>, String> {
    match value.filter(|value| field.kind == Kind::String || *value != "") {
        Some(value) => field.read(value, name).map(Some),
        None if required => Err(format!("`{name}` is required ({}).", field.type_name())),
        None => Ok(field.default.clone()),
    }
}

impl Field {
    pub(crate) fn read(&self, value: Value, name: &str) -> Result<Value, String> {
        let is_text = matches!(self.kind, Kind::String | Kind::Path | Kind::Enum);
        let value = match (self.kind, if is_text { value } else { unwrap_json(value) }) {
            (Kind::String | Kind::Path, text @ Value::String(_)) => text,
            (Kind::String | Kind::Path, scalar @ (Value::Number(_) | Value::Bool(_))) => {
                scalar.to_string().into()
            }
            (Kind::Enum, Value::String(text))
                if let Some(choice) = self.values.iter().find(|choice| same_name(choice, &text)) =>
            {
                choice.as_str().into()
            }
            (Kind::Integer, Value::Number(number)) if let Some(integer) = whole(&number) => integer.into(),
            (Kind::Number, number @ Value::Number(_)) | (Kind::Boolean, number @ Value::Bool(_)) => number,
            (Kind::Boolean, Value::String(text)) if let Ok(truth) = text.to_lowercase().parse::<bool>() => {
                truth.into()
            }
            (Kind::List, value) if let Some(items) = &self.items => {
                let elements = if let Value::Array(elements) = value { elements } else { vec![value] };
                let read = |(index, element)| items.read(element, &format!("{name}[{index}]"));
                elements.into_iter().enumerate().map(read).collect::<Result<Value, String>>()?
            }
            (Kind::Object, object @ Value::Object(_)) if self.open => object,
            (Kind::Object, Value::Object(members)) => self.read_object(members, name)?,
            (_, other) => {
                return Err(format!("`{name}` must be {}, not {}.", self.expectation(), excerpt(&other)));
            }
        };
        self.bound(value, name)
    }

    fn read_object(&self, members: Map<String, Value>, name: &str) -> Result<Value, String> {
        let mut given = declared_names(members, self.fields.keys().map(String::as_str), &format!("{name}."))?;
        let mut object = Map::new();
        for (key, field) in &self.fields {
            let value = read_member(field, field.required, given.swap_remove(key), &format!("{name}.{key}"))?;
            object.extend(value.map(|value| (key.clone(), value)));
        }
        Ok(object.into())
    }

    fn bound(&self, value: Value, name: &str) -> Result<Value, String> {
        let (size, unit) = match &value {
            _ if self.min.is_none() && self.max.is_none() => return Ok(value),
            Value::Number(number) => (number.as_f64().unwrap_or_default(), ""),
            Value::String(text) => (text.chars().count() as f64, "The length of "),
            Value::Array(elements) => (elements.len() as f64, "The length of "),
            _ => return Ok(value),
        };
        match self.bounds() {
            (min, _) if size < min => Err(format!("{unit}`{name}` must be at least {min}, not {size}.")),
            (_, max) if size > max && self.clamp => Ok(self.max.clone().into()),
            (_, max) if size > max => Err(format!("{unit}`{name}` must be at most {max}, not {size}.")),
            _ => Ok(value),
        }
    }

    fn expectation(&self) -> String {
        match self.kind {
            Kind::Enum => format!("one of {}", quoted(&self.values)),
            Kind::Integer => "an integer".to_owned(),
            Kind::Object if self.open => "an object".to_owned(),
            Kind::Object => format!("an object {}", self.type_name()),
            _ => format!("a {}", self.type_name()),
        }
    }
}

/// 5.0 counts as 5. A number too large for 64 bits saturates, and so meets the bounds.
fn whole(number: &Number) -> Option<i64> {
    number.as_i64().or_else(|| number.as_f64().filter(|real| real.fract() == 0.0).map(|real| real as i64))
}

/// The value that a string such as `"5"` or `"[\"a\"]"` encodes, or else the value itself.
fn unwrap_json(value: Value) -> Value {
    value.as_str().and_then(|text| serde_json::from_str(text).ok()).unwrap_or(value)
}

fn excerpt(value: &Value) -> String {
    let text = value.to_string();
    text.char_indices().nth(60).map_or(text.clone(), |(end, _)| format!("{}…", &text[..end]))
}

fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|letter| !matches!(letter, '_' | '-' | ' ')).map(|letter| letter.to_ascii_lowercase())
}

/// Whether two names differ only as `startLine` and `start_line` do.
pub(crate) fn same_name(left: &str, right: &str) -> bool {
    letters(left).eq(letters(right))
}

/// The known name that `given` most likely means.
pub fn nearest<'a>(given: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given: String = letters(given).take(100).collect();
    let likeness = |name: &str| {
        let name: String = letters(name).collect();
        let overlap = given.len() > 2 && (given.contains(&name) || name.contains(&given));
        strsim::normalized_damerau_levenshtein(&given, &name) + if overlap { 0.4 } else { 0.0 }
    };
    let scored = known.into_iter().map(|name| (likeness(name), name)).filter(|(score, _)| *score >= 0.5);
    scored.max_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, name)| name)
}
