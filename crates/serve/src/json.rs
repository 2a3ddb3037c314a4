//! Writes JSON as the server does.

use kadmit_api::go;
use serde_json::Value;

/// A map, as Go prints it if every field is `omitempty`.
pub(crate) fn without_empty(mut map: Value) -> Value {
    if let Some(fields) = map.as_object_mut() {
        fields.retain(|_, value| !go::is_empty(value));
    }
    map
}

/// Takes `apiVersion` and `kind` from an object.
pub(crate) fn remove_type(object: &mut Value) {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|key, _| key != "apiVersion" && key != "kind");
    }
}

/// Appends the value's text.
pub(crate) fn write(value: &Value, bytes: &mut Vec<u8>) {
    serde_json::to_writer(bytes, value).expect("a Value can be written to memory");
}
