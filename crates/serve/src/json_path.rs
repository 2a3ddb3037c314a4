//! As much of JSONPath as columns and selectable fields use: `.key`, `['key']`, `[0]`, `[*]` and `[?(@.key=="text")]`.

use serde_json::Value;

/// Every value at the path, whose first dot may be left out. A path that cannot be read finds nothing.
pub(crate) fn all<'a>(object: &'a Value, path: &str) -> Vec<&'a Value> {
    let mut found = vec![object];
    let mut rest = path;
    while !rest.is_empty() && !found.is_empty() {
        if let Some(inside) = rest.strip_prefix('[') {
            let Some((subscript, after)) = inside.split_once(']') else { return Vec::new() };
            found = found.into_iter().flat_map(|value| pick(value, subscript)).collect();
            rest = after;
        } else {
            let (key, after) = split_key(rest.strip_prefix('.').unwrap_or(rest));
            found = found.into_iter().filter_map(|value| value.get(&key)).collect();
            rest = after;
        }
    }
    found
}

/// The first of them, or null.
pub(crate) fn first<'a>(object: &'a Value, path: &str) -> &'a Value {
    all(object, path).first().copied().unwrap_or(&Value::Null)
}

/// A string without its quotes, nothing for null, and anything else as JSON.
pub(crate) fn text(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.to_string(),
    }
}

/// The key with which a path begins, without its escapes, and the rest of the path.
fn split_key(path: &str) -> (String, &str) {
    let end = path.match_indices(['.', '[']).find(|(at, _)| !path[..*at].ends_with('\\'));
    let (key, rest) = path.split_at(end.map_or(path.len(), |(at, _)| at));
    (key.replace('\\', ""), rest)
}

/// What the text between a pair of brackets selects.
fn pick<'a>(value: &'a Value, subscript: &str) -> Vec<&'a Value> {
    let items = value.as_array().map_or(&[][..], Vec::as_slice);
    if subscript == "*" {
        return items.iter().collect();
    }
    if let Some(filter) = subscript.strip_prefix("?(@").and_then(|rest| rest.strip_suffix(')')) {
        return items.iter().filter(|item| passes(item, filter)).collect();
    }
    let found = match subscript.parse::<isize>() {
        Ok(index @ 0..) => items.get(index.unsigned_abs()),
        Ok(from_end) => items.len().checked_add_signed(from_end).and_then(|index| items.get(index)),
        Err(_) => value.get(unquoted(subscript)),
    };
    Vec::from_iter(found)
}

fn passes(item: &Value, filter: &str) -> bool {
    if let Some((path, wanted)) = filter.split_once("==") {
        return text(first(item, path.trim())) == unquoted(wanted);
    }
    if let Some((path, unwanted)) = filter.split_once("!=") {
        return text(first(item, path.trim())) != unquoted(unwanted);
    }
    !first(item, filter).is_null()
}

fn unquoted(text: &str) -> &str {
    text.trim().trim_matches(['"', '\''])
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn finds_what_columns_ask_for() {
        let object = json!({"a.b": 1, "list": [{"type": "Old", "n": 2}, {"type": "Ready", "n": 3}]});
        for (path, wanted) in [
            (r".a\.b", json!([1])),
            ("['a.b']", json!([1])),
            ("list[*].n", json!([2, 3])),
            (".list[-1].n", json!([3])),
            (r#".list[?(@.type == "Ready")].n"#, json!([3])),
            (".list[?(@.type!='Ready')].n", json!([2])),
            (".list[9].n", json!([])),
            (".list[", json!([])),
        ] {
            assert_eq!(json!(super::all(&object, path)), wanted, "{path}");
        }
    }
}
