//! Placeholders for Secrets that must still be sent to a server, as those of a recording are.

use crate::values::{self, ValueForm};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use std::collections::HashMap;

/// Gives equal values equal stand-ins and others different ones, so that a change to a Secret stays a change.
#[derive(Default)]
pub struct StandIns(HashMap<Vec<u8>, usize>);

impl StandIns {
    /// Replaces the values of an object, if it says that it is a Secret.
    pub fn replace_in_object(&mut self, object: &mut Value) {
        if values::is_secret(object) {
            self.replace(object);
        }
    }

    /// Replaces the values in a Secret, or in any kind of patch to one.
    pub fn replace(&mut self, body: &mut Value) {
        values::visit_each(&[], body, &mut |form, _, value| self.replace_value(form, value));
    }

    /// A value keeps its type, so that one which the server refuses is still refused.
    fn replace_value(&mut self, form: ValueForm, value: &mut Value) {
        match value {
            Value::String(text) if !text.is_empty() => *text = self.for_text(form, text),
            Value::Number(_) => *value = 0.into(),
            Value::Array(items) => {
                for item in items {
                    self.replace_value(form, item);
                }
            }
            Value::Object(entries) => {
                for inner in entries.values_mut() {
                    self.replace_value(form, inner);
                }
            }
            _ => {}
        }
    }

    fn for_text(&mut self, form: ValueForm, text: &str) -> String {
        if form == ValueForm::Copy
            && let Ok(mut copy @ Value::Object(_)) = serde_json::from_str(text)
        {
            self.replace(&mut copy);
            return copy.to_string();
        }
        match (form, values::decode(text)) {
            (ValueForm::Base64, Some(bytes)) => BASE64_STANDARD.encode(self.for_bytes(bytes)),
            _ => self.for_bytes(text.into()),
        }
    }

    fn for_bytes(&mut self, bytes: Vec<u8>) -> String {
        // A registry's credentials are valid only as JSON.
        let is_json = serde_json::from_slice::<Value>(&bytes).is_ok_and(|value| value.is_object());
        let next = self.0.len() + 1;
        let number = *self.0.entry(bytes).or_insert(next);
        if is_json { json!({"hidden": number}).to_string() } else { format!("hidden-{number}") }
    }
}
