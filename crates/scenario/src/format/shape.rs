//! What a value of the format may be. One description serves both to check a file and to print a JSON Schema.

use crate::read::{Node, Problem};
use kadmit_admission::flags::nearest;
use kadmit_api::{decode::Step, go};
use serde_json::{Map, Value, json};

pub(crate) enum Shape {
    Text,
    Switch,
    /// A number from 0 to this.
    Number(u32),
    /// A whole number from 0 to this.
    Whole(u32),
    Any,
    /// A map with keys of the user's choice.
    Map(&'static Shape),
    List(&'static Shape),
    Word(&'static [&'static str]),
    Record(&'static [Key]),
    /// Two shapes of different JSON types.
    Either(&'static Shape, &'static Shape),
}

pub(crate) struct Key {
    name: &'static str,
    shape: Shape,
    required: bool,
    about: &'static str,
}

pub(crate) const fn key(name: &'static str, shape: Shape, about: &'static str) -> Key {
    Key { name, shape, required: false, about }
}

pub(crate) const fn required(name: &'static str, shape: Shape, about: &'static str) -> Key {
    Key { name, shape, required: true, about }
}

/// A mismatch, with its path from the inside out.
struct Misfit {
    path: Vec<Step>,
    message: String,
    hint: Option<String>,
}

impl Shape {
    /// Refuses a value of another shape. A key whose value is null counts as absent.
    pub(crate) fn check(&self, node: &Node) -> Result<(), Problem> {
        self.fit(&node.value).map_err(|Misfit { mut path, message, hint }| {
            path.reverse();
            node.place.join(&path).problem(message).hints(hint)
        })
    }

    fn fit(&self, value: &Value) -> Result<(), Misfit> {
        let inside = |shape: &Self, value: &Value, step: &dyn Fn() -> Step| {
            shape.fit(value).map_err(|mut misfit| {
                misfit.path.push(step());
                misfit
            })
        };
        match (self, value) {
            (Self::Either(one, other), _) if self.takes(value) => if one.takes(value) { one } else { other }.fit(value),
            (Self::List(shape), Value::Array(items)) => {
                items.iter().enumerate().try_for_each(|(index, item)| inside(shape, item, &|| Step::Index(index)))
            }
            (Self::Map(Self::Any), Value::Object(_)) => Ok(()),
            (Self::Map(shape), Value::Object(entries)) => {
                let mut entries = entries.iter().filter(|(_, value)| !value.is_null());
                entries.try_for_each(|(name, value)| inside(shape, value, &|| Step::Key(name.clone())))
            }
            (Self::Record(keys), Value::Object(entries)) => {
                for (name, value) in entries {
                    let key = keys.iter().find(|key| key.name == name).ok_or_else(|| unknown(name, keys))?;
                    if !value.is_null() {
                        inside(&key.shape, value, &|| Step::Key(name.clone()))?;
                    }
                }
                let missing = keys.iter().find(|key| key.required && value[key.name].is_null());
                missing.map_or(Ok(()), |key| Err(Misfit::new(format!("the key `{}` is missing", key.name), None)))
            }
            _ if self.takes(value) => Ok(()),
            _ => {
                let is_unquoted = self.takes(&json!("")) && (value.is_boolean() || value.is_number());
                let hint = is_unquoted.then(|| "put it in quotes".to_owned());
                Err(Misfit::new(format!("this must be {}, not {}", self.wanted(), found(value)), hint))
            }
        }
    }

    fn takes(&self, value: &Value) -> bool {
        match self {
            Self::Text => value.is_string(),
            Self::Switch => value.is_boolean(),
            Self::Number(most) => value.as_f64().is_some_and(|number| (0.0..=f64::from(*most)).contains(&number)),
            Self::Whole(most) => value.as_u64().is_some_and(|number| number <= u64::from(*most)),
            Self::Any => true,
            Self::Map(_) | Self::Record(_) => value.is_object(),
            Self::List(_) => value.is_array(),
            Self::Word(words) => value.as_str().is_some_and(|word| words.contains(&word)),
            Self::Either(one, other) => one.takes(value) || other.takes(value),
        }
    }

    fn wanted(&self) -> String {
        match self {
            Self::Text => "text".to_owned(),
            Self::Switch => "true or false".to_owned(),
            Self::Number(most) => format!("a number from 0 to {most}"),
            Self::Whole(most) => format!("a whole number from 0 to {most}"),
            Self::Any | Self::Map(_) | Self::Record(_) => "a map".to_owned(),
            Self::List(_) => "a list".to_owned(),
            Self::Word(words) => go::join(words.iter().map(|word| format!("`{word}`")), " or "),
            Self::Either(one, other) => format!("{} or {}", one.wanted(), other.wanted()),
        }
    }

    pub(crate) fn json_schema(&self) -> Value {
        match self {
            Self::Text => json!({"type": "string"}),
            Self::Switch => json!({"type": "boolean"}),
            Self::Number(most) => json!({"type": "number", "minimum": 0, "maximum": most}),
            Self::Whole(most) => json!({"type": "integer", "minimum": 0, "maximum": most}),
            Self::Any => json!({}),
            Self::Map(Self::Any) => json!({"type": ["object", "null"]}),
            Self::Map(shape) => json!({"type": ["object", "null"], "additionalProperties": shape.json_schema()}),
            Self::List(shape) => json!({"type": ["array", "null"], "items": shape.json_schema()}),
            Self::Word(words) => json!({"enum": words}),
            Self::Either(one, other) => json!({"anyOf": [one.json_schema(), other.json_schema()]}),
            Self::Record(keys) => {
                let property = |key: &Key| {
                    let mut schema = key.shape.json_schema();
                    schema["description"] = key.about.into();
                    (key.name.to_owned(), schema)
                };
                let properties: Map<String, Value> = keys.iter().map(property).collect();
                let required: Vec<&str> = keys.iter().filter(|key| key.required).map(|key| key.name).collect();
                json!({"type": ["object", "null"], "properties": properties, "required": required, "additionalProperties": false})
            }
        }
    }
}

impl Misfit {
    fn new(message: String, hint: Option<String>) -> Self {
        Self { path: Vec::new(), message, hint }
    }
}

fn unknown(name: &str, keys: &[Key]) -> Misfit {
    let names = || keys.iter().map(|key| key.name);
    let hint = nearest(name, names()).map_or_else(
        || format!("the keys here are {}", go::join(names(), ", ")),
        |near| format!("did you mean `{near}`?"),
    );
    Misfit { path: vec![Step::Key(name.to_owned())], message: format!("unknown key `{name}`"), hint: Some(hint) }
}

fn found(value: &Value) -> String {
    match value {
        Value::Null => "empty".to_owned(),
        Value::Array(_) => "a list".to_owned(),
        Value::Object(_) => "a map".to_owned(),
        Value::String(text) if text.len() > 40 => "text".to_owned(),
        scalar => scalar.to_string(),
    }
}
