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
            let key;
            (key, rest) = key_of(rest.strip_prefix('.').unwrap_or(rest));
            found = found.into_iter().filter_map(|value| value.get(&key)).collect();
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

fn key_of(path: &str) -> (String, &str) {
    let ends = |(at, character): &(usize, char)| matches!(character, '.' | '[') && !path[..*at].ends_with('\\');
    let (key, rest) = path.split_at(path.char_indices().find(ends).map_or(path.len(), |(at, _)| at));
    (key.replace('\\', ""), rest)
}

fn pick<'a>(value: &'a Value, subscript: &str) -> Vec<&'a Value> {
    let items = value.as_array().map_or(&[][..], Vec::as_slice);
    let unquoted = |text: &str| text.trim().trim_matches(['"', '\'']).to_owned();
    if let Some(test) = subscript.strip_prefix("?(@").and_then(|test| test.strip_suffix(')')) {
        let holds = |item: &&Value| match (test.split_once("=="), test.split_once("!=")) {
            (Some((path, wanted)), _) => text(first(item, path.trim())) == unquoted(wanted),
            (_, Some((path, unwanted))) => text(first(item, path.trim())) != unquoted(unwanted),
            _ => !first(item, test).is_null(),
        };
        return items.iter().filter(holds).collect();
    }
    match subscript.parse::<isize>() {
        _ if subscript == "*" => items.iter().collect(),
        Ok(index) => (if index < 0 { items.len() } else { 0 })
            .checked_add_signed(index)
            .and_then(|index| items.get(index))
            .into_iter()
            .collect(),
        Err(_) => value.get(unquoted(subscript)).into_iter().collect(),
    }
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
