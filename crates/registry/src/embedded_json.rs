//! The JSON that some old annotations hold. Go reads it into an internal type, whose field names match in any case.

use kadmit_api::{
    Release, decode, go_json,
    schema::{FieldType, Struct},
};
use serde_json::Value;

/// A list of a core type such as `Toleration`, in the server's form, or Go's complaint.
pub(crate) fn list_of(name: &str, text: &str, release: Release) -> Result<Value, String> {
    let schema = Struct::named(&format!("core/v1.{name}")).expect("the table has it");
    let mut items = match go_json::parse(text.as_bytes())? {
        Value::Array(items) => items,
        Value::Null => Vec::new(),
        other => return Err(go_json::mismatch(&other, "value", &format!("[]core.{name}"))),
    };
    for item in &mut items {
        if !item.is_object() && !item.is_null() {
            return Err(go_json::mismatch(item, "value", &format!("core.{name}")));
        }
        let mut fields = serde_json::Map::new();
        for known in schema.fields(release) {
            let value = field(item, known.name);
            if matches!(known.shape, FieldType::String) && !value.is_string() && !value.is_null() {
                let (first, rest) = known.name.split_at(1);
                let target = format!("struct field {name}.{}{rest}", first.to_uppercase());
                return Err(go_json::mismatch(value, &target, "string"));
            }
            fields.insert(known.name.to_owned(), value.clone());
        }
        *item = fields.into();
        if let Some(problem) = decode::decode(item, schema, release).errors.first() {
            return Err(problem.to_string());
        }
    }
    Ok(items.into())
}

/// A struct's field, whatever the case of its key.
pub(crate) fn field<'a>(parent: &'a Value, name: &str) -> &'a Value {
    let mut entries = parent.as_object().into_iter().flatten();
    entries.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or(&Value::Null, |(_, value)| value)
}
