//! JSON Patch (RFC 6902), with the server's leniencies and in its words.
//!
//! Upstream: `gopkg.in/evanphx/json-patch.v4`.

use kadmit_api::{go, go_json::NESTING_LIMIT};
use serde_json::Value;
use std::fmt;

/// The most bytes that the `copy` operations of one patch may add.
const COPY_LIMIT: usize = 3 * 1024 * 1024;
/// The most values that one patch may move or shift along a list. A short patch could otherwise take hours.
const WORK_LIMIT: usize = 20_000_000;

/// Why a JSON patch was not applied.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JsonPatchError {
    /// It is not a list of objects.
    Undecodable(NotAPatch),
    /// A `test` operation found another value, which a mutating policy takes as "nothing to do".
    TestFailed(String),
    /// One of its other operations does not apply.
    Failed(String),
}

/// JSON of the wrong type, in the place of a patch or of one of its operations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NotAPatch {
    found: &'static str,
    is_operation: bool,
}

impl NotAPatch {
    /// Go's error, which names the Go type that a patch or an operation was to be decoded into.
    pub fn message(self, patch_type: &str, operation_type: &str) -> String {
        let wanted = if self.is_operation { operation_type } else { patch_type };
        format!("json: cannot unmarshal {} into Go value of type {wanted}", self.found)
    }
}

impl fmt::Display for NotAPatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message("jsonpatch.Patch", "jsonpatch.Operation"))
    }
}

impl JsonPatchError {
    /// Whether a `test` operation found another value.
    pub fn is_failed_test(&self) -> bool {
        matches!(self, Self::TestFailed(_))
    }
}

impl From<String> for JsonPatchError {
    fn from(why: String) -> Self {
        Self::Failed(why)
    }
}

impl fmt::Display for JsonPatchError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undecodable(why) => why.fmt(f),
            Self::TestFailed(why) | Self::Failed(why) => f.write_str(why),
        }
    }
}

impl std::error::Error for JsonPatchError {}

/// Applies the operations in order. After an error the target holds those that came before it.
pub fn json(target: &mut Value, operations: &Value) -> Result<(), JsonPatchError> {
    let operations = match operations {
        Value::Null => return Ok(()),
        Value::Array(operations) => operations,
        other => return Err(JsonPatchError::Undecodable(NotAPatch { found: type_name(other), is_operation: false })),
    };
    if let Some(other) = operations.iter().find(|it| !it.is_object() && !it.is_null()) {
        return Err(JsonPatchError::Undecodable(NotAPatch { found: type_name(other), is_operation: true }));
    }
    let mut patcher = Patcher { target, copied: 0, work: 0 };
    for operation in operations {
        patcher.run(operation)?;
    }
    Ok(())
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Object(_) => "object",
        Value::Array(_) => "array",
        Value::String(_) => "string",
        Value::Bool(_) => "bool",
        _ => "number",
    }
}

struct Patcher<'a> {
    target: &'a mut Value,
    copied: usize,
    work: usize,
}

impl Patcher<'_> {
    fn run(&mut self, operation: &Value) -> Result<(), JsonPatchError> {
        if self.work > WORK_LIMIT {
            return Err(format!("the patch moves more than {WORK_LIMIT} values, which is kadmit's limit").into());
        }
        let verb = operation["op"].as_str().unwrap_or("unknown");
        let pointer = |key: &str| {
            operation[key].as_str().ok_or_else(|| {
                let cause = match (verb, key) {
                    ("add" | "remove", _) | ("copy", "path") => "",
                    (_, "from") => "operation, missing from field: ",
                    _ => "operation missing path field: ",
                };
                format!("{verb} operation failed to decode {key}: {cause}missing value")
            })
        };
        let value = &operation["value"];
        let applied = match verb {
            "add" => self.add(pointer("path")?, value),
            "remove" => self.remove(pointer("path")?),
            "replace" => self.replace(pointer("path")?, value),
            "move" => self.relocate(pointer("from")?, pointer("path")?),
            "copy" => self.copy(pointer("from")?, pointer("path")?),
            "test" => return self.test(pointer("path")?, value),
            _ => Err(format!("Unexpected kind: {verb}")),
        };
        applied.map_err(JsonPatchError::Failed)
    }

    fn add(&mut self, path: &str, value: &Value) -> Result<(), String> {
        let place = self.place(path).ok_or_else(|| missing("add", "doc is missing path", &format!("\"{path}\"")))?;
        place.insert(value.clone()).map_err(|why| format!("error in add for path: '{path}': {why}"))
    }

    fn remove(&mut self, path: &str) -> Result<(), String> {
        let place = self.place(path).ok_or_else(|| missing("remove", "doc is missing path", &format!("\"{path}\"")))?;
        place.take().map(drop).map_err(|why| format!("error in remove for path: '{path}': {why}"))
    }

    fn replace(&mut self, path: &str, value: &Value) -> Result<(), String> {
        if path.is_empty() {
            if value.is_object() || value.is_array() {
                *self.target = value.clone();
            }
            return Ok(());
        }
        let place = self.place(path).ok_or_else(|| missing("replace", "doc is missing path", path))?;
        place.get().map_err(|_| missing("replace", "doc is missing key", path))?;
        place.set(value.clone())
    }

    fn relocate(&mut self, from: &str, path: &str) -> Result<(), String> {
        let source = self.place(from).ok_or_else(|| missing("move", "doc is missing from path", from))?;
        let key = source.key.clone();
        let value = source.take().map_err(|why| format!("error in move for path: '{key}': {why}"))?;
        let place = self.place(path).ok_or_else(|| missing("move", "doc is missing destination path", path))?;
        place.insert(value).map_err(|why| format!("error in move for path: '{path}': {why}"))
    }

    fn copy(&mut self, from: &str, path: &str) -> Result<(), String> {
        let source = self.place(from).ok_or_else(|| missing("copy", "doc is missing from path", from))?;
        let value = source.get().map_err(|why| format!("error in copy for from: '{from}': {why}"))?.clone();
        self.copied += value.to_string().len();
        let copied = self.copied;
        let place = self.place(path).ok_or_else(|| missing("copy", "doc is missing destination path", path))?;
        if copied > COPY_LIMIT {
            return Err(format!(
                "Unable to complete the copy, the accumulated size increase of copy is {copied}, exceeding the limit \
                 {COPY_LIMIT}"
            ));
        }
        place.insert(value).map_err(|why| format!("error while adding value during copy: {why}"))
    }

    fn test(&mut self, path: &str, wanted: &Value) -> Result<(), JsonPatchError> {
        let holds = if path.is_empty() {
            self.target == wanted
        } else {
            let place = self.place(path).ok_or_else(|| missing("test", "is missing path", path))?;
            place.get().map_err(|why| format!("error in test for path: '{path}': {why}"))? == wanted
        };
        if holds {
            Ok(())
        } else {
            Err(JsonPatchError::TestFailed(format!("testing value {path} failed: test failed")))
        }
    }

    /// Whatever comes before the first slash is ignored.
    fn place(&mut self, path: &str) -> Option<Place<'_>> {
        let (_, path) = path.split_once('/')?;
        let mut keys = path.split('/').map(|key| key.replace("~1", "/").replace("~0", "~"));
        let key = keys.next_back()?;
        let mut parent = &mut *self.target;
        let mut depth = 1;
        for key in keys {
            depth += 1;
            parent = match parent {
                Value::Array(items) => index(&key, items.len()).ok().map(|index| &mut items[index])?,
                other => other.get_mut(&key)?,
            };
        }
        if !parent.is_object() && !parent.is_array() {
            return None;
        }
        Some(Place { parent, key, depth, work: &mut self.work })
    }
}

fn missing(verb: &str, what: &str, path: &str) -> String {
    format!("{verb} operation does not apply: {what}: {path}: missing value")
}

/// A key or index in an object or list that exists.
struct Place<'a> {
    parent: &'a mut Value,
    key: String,
    depth: usize,
    work: &'a mut usize,
}

impl Place<'_> {
    /// A missing key reads as null.
    fn get(&self) -> Result<&Value, String> {
        match &*self.parent {
            Value::Array(items) => Ok(&items[index(&self.key, items.len())?]),
            fields => Ok(&fields[&self.key]),
        }
    }

    fn set(mut self, value: Value) -> Result<(), String> {
        self.check_depth(&value)?;
        match self.parent {
            Value::Array(items) => {
                let at = index(&self.key, items.len())?;
                items[at] = value;
            }
            fields => fields[self.key] = value,
        }
        Ok(())
    }

    fn insert(mut self, value: Value) -> Result<(), String> {
        self.check_depth(&value)?;
        match self.parent {
            Value::Array(items) if self.key == "-" => items.push(value),
            Value::Array(items) => {
                let at = index(&self.key, items.len() + 1).map_err(|why| match self.key.parse::<i64>() {
                    Ok(_) => why,
                    Err(_) => format!("value was not a proper array index: '{}': {why}", self.key),
                })?;
                *self.work += items.len() - at;
                items.insert(at, value);
            }
            fields => fields[self.key] = value,
        }
        Ok(())
    }

    fn take(self) -> Result<Value, String> {
        match self.parent {
            Value::Array(items) => {
                let at = index(&self.key, items.len())?;
                *self.work += items.len() - at;
                Ok(items.remove(at))
            }
            fields => (fields.as_object_mut().and_then(|fields| fields.remove(&self.key)))
                .ok_or_else(|| format!("Unable to remove nonexistent key: {}: missing value", self.key)),
        }
    }

    fn check_depth(&mut self, value: &Value) -> Result<(), String> {
        if self.depth + depth(value, self.work) > NESTING_LIMIT {
            return Err(format!("the result would be nested deeper than kadmit's limit of {NESTING_LIMIT} levels"));
        }
        Ok(())
    }
}

/// A negative index counts from the end.
fn index(key: &str, length: usize) -> Result<usize, String> {
    let written: isize =
        key.parse().map_err(|_| format!("strconv.Atoi: parsing {}: invalid syntax", go::quote(key)))?;
    let index = if written < 0 { length.checked_add_signed(written) } else { Some(written.unsigned_abs()) };
    match index {
        Some(index) if index < length => Ok(index),
        _ => Err(format!("Unable to access invalid index: {written}: invalid index referenced")),
    }
}

fn depth(value: &Value, visited: &mut usize) -> usize {
    *visited += 1;
    match value {
        Value::Array(items) => 1 + items.iter().map(|it| depth(it, visited)).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(|it| depth(it, visited)).max().unwrap_or(0),
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    fn patched(mut target: Value, operations: Value) -> Result<Value, String> {
        super::json(&mut target, &operations).map(|()| target).map_err(|error| error.to_string())
    }

    #[test]
    fn is_as_lenient_as_the_server() {
        let operations = json!([
            {"op": "test", "path": "/absent", "value": null},
            {"op": "replace", "path": "/b", "value": 1},
            {"op": "add", "path": "/a/-1", "value": 3},
            {"op": "remove", "path": "/a/-3"},
            {"op": "add", "path": "/c"},
        ]);
        assert_eq!(patched(json!({"a": [1, 2]}), operations), Ok(json!({"a": [2, 3], "b": 1, "c": null})));
    }

    #[test]
    fn copies_cannot_grow_without_bound() {
        let doubling = vec![json!({"op": "copy", "from": "/a", "path": "/a/-"}); 40];
        assert!(patched(json!({"a": ["x".repeat(999)]}), doubling.into()).unwrap_err().contains("accumulated size"));
        let deepening = vec![json!({"op": "copy", "from": "/a", "path": "/a/a"}); 600];
        assert!(patched(json!({"a": {}}), deepening.into()).unwrap_err().contains("512 levels"));
    }
}
