//! The texts by which a value is recognized.

use crate::{
    HIDDEN, unescape,
    values::{self, ValueForm},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::Value;
use std::sync::Arc;

/// Shorter text is in most messages by chance.
const SHORTEST_WORD: usize = 4;
const SHORTEST_DISTINCTIVE: usize = 8;
/// Text of this length is distinctive even if it is all letters or all digits.
const LONGEST_WORD: usize = 20;
/// A longer value, such as Helm's record of a release, is recognized by this much of its beginning.
const LONGEST_KEPT: usize = 4096;
const SHORTEST_TOKEN: usize = 12;
const MOST_PIECES: usize = 32;

/// Values that real Secrets hold beside their credentials, and that are in most output anyway.
const COMMON_WORDS: &str = "true false null none default kube-system kube-public kubernetes name namespace data \
    password secret token user username admin test value http https enabled disabled";

/// One way in which a value is written.
#[derive(Clone, Debug)]
pub(crate) struct Spelling {
    /// Its beginning, without escapes, quotes and white space.
    pub(crate) text: Arc<[u8]>,
    /// The length of the whole, in that form.
    pub(crate) length: usize,
    pub(crate) rarity: Rarity,
}

/// How sure it is that text which equals a spelling is the value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rarity {
    /// The spelling is `key:value`, since the value alone says too little. This many bytes come before the value.
    AfterKey(usize),
    /// It could be an ordinary word or number, so it counts only as a whole word in a message.
    Word,
    /// It is nowhere by chance.
    Distinctive,
}

/// Adds the spellings of one value of a Secret.
pub(crate) fn collect(form: ValueForm, key: &str, value: &Value, spellings: &mut Vec<Spelling>) {
    match value {
        Value::Null => {}
        Value::String(text) if text == HIDDEN => {}
        Value::String(text) if form == ValueForm::Copy => collect_copy(text, spellings),
        Value::String(text) => collect_text(form, key, text, spellings),
        // The server refuses the rest, and quotes them as it does.
        Value::Array(items) => {
            for item in items {
                collect(ValueForm::Plain, key, item, spellings);
            }
        }
        Value::Object(entries) => {
            for (key, inner) in entries {
                collect(ValueForm::Plain, key, inner, spellings);
            }
        }
        Value::Bool(_) | Value::Number(_) => collect_text(ValueForm::Plain, key, &value.to_string(), spellings),
    }
}

/// A copy may be older than its Secret, and so hold other values.
fn collect_copy(text: &str, spellings: &mut Vec<Spelling>) {
    spellings.extend(Spelling::of(text));
    let Ok(mut copy) = serde_json::from_str::<Value>(text) else { return };
    values::visit_each(&[], &mut copy, &mut |form, key, value| collect(form, key, value, spellings));
}

fn collect_text(form: ValueForm, key: &str, written: &str, spellings: &mut Vec<Spelling>) {
    let decoded = if form == ValueForm::Base64 { values::decode(written) } else { None };
    let plain = decoded.as_deref().unwrap_or(written.as_bytes());
    let encoded = BASE64_STANDARD.encode(plain);
    spellings.extend(Spelling::of(&encoded));
    if decoded.is_none() {
        spellings.extend(Spelling::after_key(key, written));
    }
    if let Ok(text) = std::str::from_utf8(plain) {
        spellings.extend(Spelling::of(text));
        collect_pieces(text, spellings);
        if key == ".dockerconfigjson" {
            collect_registry_credentials(text, spellings);
        }
    }
}

/// A pod that pushes images often has its pull Secret's password in `env` too.
fn collect_registry_credentials(text: &str, spellings: &mut Vec<Spelling>) {
    let Ok(config) = serde_json::from_str::<Value>(text) else { return };
    let Some(registries) = config["auths"].as_object() else { return };
    for credentials in registries.values() {
        for key in ["password", "auth", "identitytoken", "registrytoken"] {
            collect(ValueForm::Plain, key, &credentials[key], spellings);
        }
    }
}

/// A value may be a file or a URL, of which a webhook quotes one line or just the password.
fn collect_pieces(text: &str, spellings: &mut Vec<Spelling>) {
    // Keys and certificates are most of a cluster's values, and no line of one is of use alone.
    if text.starts_with("-----BEGIN ") {
        return;
    }
    let text = &text[..text.floor_char_boundary(LONGEST_KEPT)];
    // A line of YAML, such as `apiVersion: v1`, is in most objects too.
    let lines = text.lines().filter(|line| !line.contains(": ") && !line.ends_with(':'));
    let words = text.split(|letter: char| letter.is_whitespace() || "\"':,;=@.{}".contains(letter));
    let tokens = words.filter(|word| word.len() >= SHORTEST_TOKEN && !is_wordlike(word.as_bytes()));
    let pieces = lines.take(MOST_PIECES).chain(tokens.take(MOST_PIECES));
    for piece in pieces.filter(|piece| piece.len() < text.len()) {
        if let Some(spelling) = Spelling::of(piece) {
            spellings.push(Spelling { rarity: Rarity::Word, ..spelling });
        }
    }
}

impl Spelling {
    fn of(written: &str) -> Option<Self> {
        let text = unescape::bytes(written);
        let rarity = if is_distinctive(&text) { Rarity::Distinctive } else { Rarity::Word };
        let is_common = rarity == Rarity::Word && COMMON_WORDS.split(' ').any(|word| word.as_bytes() == text);
        if text.len() < SHORTEST_WORD || is_common {
            return None;
        }
        Some(Self { text: text[..text.len().min(LONGEST_KEPT)].into(), length: text.len(), rarity })
    }

    fn after_key(key: &str, written: &str) -> Option<Self> {
        let value = unescape::bytes(written);
        if value.is_empty() || is_distinctive(&value) {
            return None;
        }
        let mut text = unescape::bytes(key);
        text.push(b':');
        let rarity = Rarity::AfterKey(text.len());
        text.extend(value);
        Some(Self { length: text.len(), text: text.into(), rarity })
    }
}

fn is_distinctive(text: &[u8]) -> bool {
    text.len() >= LONGEST_WORD || (text.len() >= SHORTEST_DISTINCTIVE && !is_wordlike(text))
}

/// Whether it is made of words alone, or of numbers alone.
fn is_wordlike(text: &[u8]) -> bool {
    let is_all = |class: fn(&u8) -> bool| text.iter().all(|byte| class(byte) || b"-._".contains(byte));
    is_all(u8::is_ascii_alphabetic) || is_all(u8::is_ascii_digit)
}
