//! The syntax of a field selector: `status.phase!=Running,spec.nodeName=a`.

/// One requirement of a field selector.
#[derive(Debug)]
pub struct Term {
    /// Such as `spec.nodeName`.
    pub path: String,
    /// Without its escapes.
    pub value: String,
    /// Whether the field must have that value, or must not.
    pub is_equal: bool,
}

/// Reads a selector, or gives the server's complaint.
pub fn parse(text: &str) -> Result<Vec<Term>, String> {
    let mut is_escaped = false;
    let written = text.split(|character| {
        let splits = character == ',' && !is_escaped;
        is_escaped = character == '\\' && !is_escaped;
        splits
    });
    let mut terms = Vec::new();
    for term in written.filter(|term| !term.is_empty()) {
        let Some((left, right)) = term.split_once('=') else {
            return Err(format!("invalid selector: '{text}'; can't understand '{term}'"));
        };
        let (path, value, is_equal) = match left.strip_suffix('!') {
            Some(path) => (path, right, false),
            None => (left, right.strip_prefix('=').unwrap_or(right), true),
        };
        terms.push(Term { path: path.to_owned(), value: unescape(value)?, is_equal });
    }
    Ok(terms)
}

/// Whether a selector confines `spec.nodeName` to that node. An authorizer is not shown one that cannot be read.
pub fn selects_node(text: &str, node: &str) -> bool {
    let terms = parse(text).unwrap_or_default();
    terms.iter().any(|term| term.is_equal && term.path == "spec.nodeName" && term.value == node)
}

/// Writes a value as a selector holds it.
pub fn escape(value: &str) -> String {
    value.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=")
}

fn unescape(value: &str) -> Result<String, String> {
    let mut plain = String::new();
    let mut characters = value.chars();
    while let Some(character) = characters.next() {
        plain.push(match character {
            '\\' => match characters.next() {
                Some(escaped @ ('\\' | ',' | '=')) => escaped,
                other => {
                    return Err(format!(
                        "invalid field selector: invalid escape sequence: \\{}",
                        String::from_iter(other)
                    ));
                }
            },
            '=' => return Err("invalid field selector: unescaped character in value: 61".to_owned()),
            other => other,
        });
    }
    Ok(plain)
}
