//! A tool as `tools/list` shows it.
//!
//! Schemas keep to what every client accepts: one `type` a node, `items` and `properties` always
//! present, and no `oneOf`, `$ref`, `format` or `$schema`.

use serde_json::{Map, Value, json};

use crate::{Field, Hints, Kind, Offer, Operation, PROJECT_ID};

/// What a listing depends on, besides the profile.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Presentation {
    pub several_projects: bool,
    /// Hints to show in place of those that the effects give.
    pub hints: Option<Hints>,
}

impl Offer<'_> {
    pub fn listing(self, presentation: Presentation) -> Value {
        let mut properties = Map::new();
        let mut required = Vec::new();
        let actions: Vec<&str> = self.operations().filter_map(Operation::action).collect();
        if !actions.is_empty() {
            properties.insert("action".to_owned(), json!({ "type": "string", "enum": actions }));
            required.push("action");
        }
        for (name, field) in self.arguments() {
            properties.insert(name.clone(), schema(field));
            if self.operations().all(|operation| operation.requires(name)) {
                required.push(name);
            }
        }
        if self.manifest.project && presentation.several_projects {
            properties.insert(PROJECT_ID.to_owned(), json!({ "type": "string" }));
        }
        let mut tool = json!({ "name": self.manifest.name, "description": self.description() });
        tool["inputSchema"] = object_schema(properties, required);
        tool["annotations"] = json!(presentation.hints.unwrap_or_else(|| self.effects().hints()));
        tool
    }
}

fn object_schema(properties: Map<String, Value>, required: Vec<&str>) -> Value {
    let mut schema = json!({ "type": "object" });
    schema["properties"] = Value::Object(properties);
    if !required.is_empty() {
        schema["required"] = json!(required);
    }
    schema
}

fn schema(field: &Field) -> Value {
    let (mut node, min_key, max_key) = match field.kind {
        Kind::String | Kind::Path => (json!({ "type": "string" }), "minLength", "maxLength"),
        Kind::Enum => (json!({ "type": "string", "enum": field.values }), "", ""),
        Kind::Integer | Kind::Number | Kind::Boolean => (json!({ "type": field.kind }), "minimum", "maximum"),
        Kind::List => {
            (json!({ "type": "array", "items": field.items.as_deref().map(schema) }), "minItems", "maxItems")
        }
        Kind::Object if field.open => {
            (json!({ "type": "object", "properties": {}, "additionalProperties": true }), "", "")
        }
        Kind::Object => {
            let properties = field.fields.iter().map(|(name, member)| (name.clone(), schema(member)));
            let required =
                field.fields.iter().filter(|(_, member)| member.required).map(|(name, _)| name.as_str());
            (object_schema(properties.collect(), required.collect()), "", "")
        }
    };
    if !field.description.is_empty() {
        node["description"] = json!(field.description.trim());
    }
    // Agents pay for every byte, and already take `false`, 0 and "" to be the default and the floor.
    if let Some(default) =
        field.default.as_ref().filter(|default| **default != false && **default != 0 && **default != "")
    {
        node["default"] = default.clone();
    }
    if let Some(min) = field.min.as_ref().filter(|min| min.as_u64() != Some(0)) {
        node[min_key] = json!(min);
    }
    // A clamped maximum is no constraint, and a client that validates would refuse what the tool accepts.
    if let Some(max) = field.max.as_ref().filter(|_| !field.clamp) {
        node[max_key] = json!(max);
    }
    node
}
