//! The rules for names, label keys and label values. Each check returns the server's complaints, if it has any.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/util/validation`.

use crate::{Change, Release};

/// The complaints about labels count bytes, and call a key a key. Case: `versions/v1-35-changes`.
const LABELS_REWORDED: Change = Change::since(Release::V1_35);

const LABEL: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const QUALIFIED: &str = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]";

/// An RFC 1123 label, such as a namespace's or a container's name.
pub fn dns_label(name: &str) -> Vec<String> {
    let mut complaints = length(name, 63);
    if is_label(name) {
        return complaints;
    }
    complaints.push(if is_subdomain(name) {
        "must not contain dots".to_owned()
    } else {
        let rule = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and must \
            start and end with an alphanumeric character";
        mismatch(rule, LABEL, &["my-name", "123-abc"])
    });
    complaints
}

/// An RFC 1123 subdomain, which most objects' names are.
pub fn dns_subdomain(name: &str) -> Vec<String> {
    let mut complaints = length(name, 253);
    if !is_subdomain(name) {
        let rule = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', \
            and must start and end with an alphanumeric character";
        complaints.push(mismatch(rule, &format!("{LABEL}(\\.{LABEL})*"), &["example.com"]));
    }
    complaints
}

/// An RFC 1035 label, such as a Service's name.
pub fn dns_1035_label(name: &str) -> Vec<String> {
    let mut complaints = length(name, 63);
    if !is_label(name) || name.starts_with(|first: char| first.is_ascii_digit()) {
        let rule = "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an \
            alphabetic character, and end with an alphanumeric character";
        complaints.push(mismatch(rule, "[a-z]([-a-z0-9]*[a-z0-9])?", &["my-name", "abc-123"]));
    }
    complaints
}

/// A name with an optional domain before a slash, such as a label's key.
pub fn qualified_name(text: &str) -> Vec<String> {
    if text.len() <= 63 && is_word(text) {
        return Vec::new();
    }
    let rule = || {
        let rule = "must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an \
            alphanumeric character";
        mismatch(rule, QUALIFIED, &["MyName", "my.name", "123-abc"])
    };

    let (mut complaints, name) = match text.split_once('/') {
        None => (Vec::new(), text),
        Some((_, name)) if name.contains('/') => {
            let prefix = "with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')";
            return vec![format!("a valid label key {} {prefix}", rule())];
        }
        Some(("", name)) => (vec!["prefix part must be non-empty".to_owned()], name),
        Some((prefix, name)) => {
            let complaints =
                dns_subdomain(prefix).into_iter().map(|complaint| complaint.replace("253 characters", "253 bytes"));
            (complaints.map(|complaint| format!("prefix part {complaint}")).collect(), name)
        }
    };
    if name.is_empty() {
        complaints.push("name part must be non-empty".to_owned());
    }

    complaints.extend(label_length(name).iter().map(|it| format!("name part {it}")));
    if !is_word(name) {
        complaints.push(format!("name part {}", rule()));
    }
    complaints
}

/// A label's value.
pub fn label_value(value: &str) -> Vec<String> {
    let mut complaints = label_length(value);
    if !value.is_empty() && !is_word(value) {
        let rule = "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', and \
            must start and end with an alphanumeric character";
        complaints.push(mismatch(rule, &format!("({QUALIFIED})?"), &["MyValue", "my_value", "12345"]));
    }
    complaints
}

/// The complaint about text of more than `most` bytes.
pub fn length(text: &str, most: usize) -> Vec<String> {
    if text.len() > most { vec![format!("must be no more than {most} characters")] } else { Vec::new() }
}

fn label_length(text: &str) -> Vec<String> {
    if text.len() > 63 { vec!["must be no more than 63 bytes".to_owned()] } else { Vec::new() }
}

/// Text that holds complaints about labels, as that release words them.
pub fn in_release(text: &str, release: Release) -> String {
    const NEW_AND_OLD: [(&str, &str); 3] = [
        ("must be no more than 63 bytes", "must be no more than 63 characters"),
        ("must be no more than 253 bytes", "must be no more than 253 characters"),
        ("a valid label key must consist", "a qualified name must consist"),
    ];
    let mut text = text.to_owned();
    if LABELS_REWORDED.is_in(release) {
        return text;
    }
    for (new, old) in NEW_AND_OLD {
        if text.contains(new) {
            text = text.replace(new, old);
        }
    }
    text
}

/// The complaint about text that does not match a pattern.
pub fn mismatch(rule: &str, pattern: &str, examples: &[&str]) -> String {
    let examples = crate::go::join(examples.iter().map(|example| format!("'{example}', ")), " or ");
    let lead = if examples.is_empty() { "" } else { "e.g. " };
    format!("{rule} ({lead}{examples}regex used for validation is '{pattern}')")
}

fn is_label(text: impl AsRef<[u8]>) -> bool {
    is_made_of(text.as_ref(), |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(), |byte| byte == b'-')
}

fn is_subdomain(text: &str) -> bool {
    text.as_bytes().split(|byte| *byte == b'.').all(is_label)
}

fn is_word(text: &str) -> bool {
    is_made_of(text.as_bytes(), |byte| byte.is_ascii_alphanumeric(), |byte| matches!(byte, b'-' | b'_' | b'.'))
}

fn is_made_of(bytes: &[u8], anywhere: impl Fn(u8) -> bool, inside: impl Fn(u8) -> bool) -> bool {
    let (Some(first), Some(last)) = (bytes.first(), bytes.last()) else { return false };
    anywhere(*first) && anywhere(*last) && bytes.iter().all(|byte| anywhere(*byte) || inside(*byte))
}

/// Why the server's own client would not even ask for an object of that name.
pub fn unsendable(name: &str) -> Option<String> {
    if name.is_empty() {
        return Some("resource name may not be empty".to_owned());
    }
    let complaints = path_segment(name);
    if complaints.is_empty() {
        return None;
    }
    Some(format!("invalid resource name {}: [{}]", crate::go::quote(name), complaints.join(" ")))
}

/// A name that only has to fit in a URL.
pub fn path_segment(name: &str) -> Vec<String> {
    if matches!(name, "." | "..") {
        return vec![format!("may not be '{name}'")];
    }
    let mut complaints = Vec::new();
    for sign in ['/', '%'] {
        if name.contains(sign) {
            complaints.push(format!("may not contain '{sign}'"));
        }
    }
    complaints
}
