//! A validation in progress, with the checks of single values that kinds share.

use crate::{Context, formats};
use kadmit_api::{
    Change, Gate, Quantity, Release, View,
    decode::Empties,
    field::{BadValue, Errors, Path, Problem},
    go, names,
    view::{IntOrString, Map, read},
};
use serde_json::Value;
use std::ops::{Deref, DerefMut};

pub(crate) const METADATA: Path = Path::new("metadata");
pub(crate) const SPEC: Path = Path::new("spec");
pub(crate) const STATUS: Path = Path::new("status");

pub(crate) const NEGATIVE: &str = "must be greater than or equal to 0";
pub(crate) const NOT_POSITIVE: &str = "must be greater than zero";
pub(crate) const IMMUTABLE: &str = "field is immutable";

/// Many messages lost their redundant details, such as "name must be set" after `Required value`.
/// Case: `versions/corners-1-33`.
pub(crate) const TERSE_MESSAGES: Change = Change::since(Release::V1_34);

/// See [`FieldCheck::has_too_many_errors`].
pub(crate) const MOST_ERRORS: usize = 50;

/// A rule for text, which gives the server's complaints.
pub(crate) type TextRule = fn(&str) -> Vec<String>;

/// The errors found so far, and the request that they are about.
pub(crate) struct FieldCheck<'a> {
    pub context: &'a Context<'a>,
    errors: &'a mut Errors,
}

impl<'a> FieldCheck<'a> {
    pub fn new(context: &'a Context<'a>, errors: &'a mut Errors) -> Self {
        Self { context, errors }
    }

    pub fn on(&self, gate: Gate) -> bool {
        self.context.features.on(gate)
    }

    pub fn has(&self, change: Change) -> bool {
        self.context.features.has(change)
    }

    /// Chooses between the wording after a change and the one before it.
    pub fn since<T>(&self, change: Change, after: T, before: T) -> T {
        if self.has(change) { after } else { before }
    }

    /// Whether the list or map at that place was sent as `[]` or `{}`.
    pub fn was_sent_empty(&self, at: Path) -> bool {
        self.context.empties.has(at)
    }

    /// The value at that place with its empty lists and maps, as an error quotes it.
    pub fn as_sent(&self, at: Path, value: &Value) -> Value {
        self.context.empties.restored(at, value)
    }

    /// Whether to leave out one more of the errors that quote a whole list for each of its items, or that come for each
    /// pair of them. Their text would grow as the square of the object, which is refused already.
    pub fn has_too_many_errors(&self) -> bool {
        self.errors.0.len() >= MOST_ERRORS
    }

    /// Whether a check finds nothing, without reporting what it finds.
    pub fn passes(&self, run: impl FnOnce(&mut FieldCheck)) -> bool {
        let mut errors = Errors::default();
        run(&mut FieldCheck::new(self.context, &mut errors));
        errors.is_empty()
    }

    /// Runs a check, but skips it if the stored object fails it too: rules that were added later do that.
    pub fn unless_already_broken<T>(&mut self, new: T, old: Option<T>, run: impl Fn(T, &mut FieldCheck)) {
        let as_stored = Context { empties: Empties::NONE, ..*self.context };
        let mut stored_errors = Errors::default();
        if let Some(old) = old {
            run(old, &mut FieldCheck::new(&as_stored, &mut stored_errors));
        }
        if stored_errors.is_empty() {
            run(new, self);
        }
    }

    pub fn format(&mut self, at: Path, text: &str, format: TextRule) {
        for complaint in format(text) {
            self.invalid(at, text, complaint);
        }
    }

    pub fn optional_format(&mut self, at: Path, text: &str, format: TextRule) {
        if !text.is_empty() {
            self.format(at, text, format);
        }
    }

    pub fn required_format(&mut self, at: Path, text: &str, format: TextRule) {
        if self.given(at, text) {
            self.format(at, text, format);
        }
    }

    /// Requires the text, and says whether it is there.
    pub fn given(&mut self, at: Path, text: &str) -> bool {
        if text.is_empty() {
            self.required(at, "");
        }
        !text.is_empty()
    }

    /// `Required value`, with the detail that it had before messages became terse.
    pub fn required_once_with(&mut self, at: Path, detail: &str) {
        let detail = self.since(TERSE_MESSAGES, "", detail);
        self.required(at, detail);
    }

    /// Requires each of those fields of a struct, which hold text or lists.
    pub fn all_given(&mut self, at: Path, parent: &Value, fields: &[&str]) {
        for field in fields.iter().filter(|field| go::is_empty(read(parent, field))) {
            self.required(at.child(field), "");
        }
    }

    pub fn one_of<'t>(&mut self, at: Path, text: impl Into<Option<&'t str>>, supported: &[&str]) {
        if let Some(text) = text.into()
            && !supported.contains(&text)
        {
            self.not_supported(at, text, supported);
        }
    }

    pub fn required_one_of(&mut self, at: Path, text: &str, supported: &[&str]) {
        if self.given(at, text) {
            self.one_of(at, text, supported);
        }
    }

    pub fn non_negative(&mut self, at: Path, number: impl Into<Option<i64>>) {
        if let Some(number) = number.into()
            && number < 0
        {
            self.invalid(at, number, NEGATIVE);
        }
    }

    /// Checks each of those numeric fields of a struct.
    pub fn all_non_negative(&mut self, at: Path, parent: &Value, fields: &[&str]) {
        for field in fields {
            self.non_negative(at.child(field), read::<&Value>(parent, field).as_i64());
        }
    }

    pub fn non_negative_quantity(&mut self, at: Path, quantity: Quantity) {
        if quantity.is_negative() {
            self.invalid(at, quantity, NEGATIVE);
        }
    }

    pub fn between(&mut self, at: Path, number: impl Into<Option<i64>>, least: i64, most: i64) {
        if let Some(number) = number.into()
            && !(least..=most).contains(&number)
        {
            self.invalid(at, number, format!("must be between {least} and {most}, inclusive"));
        }
    }

    pub fn port(&mut self, at: Path, number: impl Into<Option<i64>>) {
        self.between(at, number, 1, 65535);
    }

    pub fn port_or_name(&mut self, at: Path, port: IntOrString) {
        match port {
            IntOrString::Int(number) => self.port(at, number),
            IntOrString::String(name) => self.format(at, name, formats::port_name),
        }
    }

    pub fn protocol(&mut self, at: Path, protocol: &str) {
        self.required_one_of(at, protocol, &["SCTP", "TCP", "UDP"]);
    }

    pub fn at_most_bytes(&mut self, at: Path, text: &str, most: usize) {
        if text.len() > most {
            self.add(at, Problem::TooLong(most), "");
        }
    }

    /// Says whether the count is within the limit.
    pub fn at_most_items(&mut self, at: Path, count: usize, most: usize) -> bool {
        if count > most {
            self.add(at, Problem::TooMany(count, most), "");
        }
        count <= most
    }

    pub fn labels(&mut self, at: Path, labels: Map<&str>) {
        for (key, value) in labels.iter() {
            self.format(at, key, names::qualified_name);
            self.format(at, value, names::label_value);
        }
    }

    pub fn immutable(&mut self, at: Path, new: &Value, old: &Value) {
        if !same(new, old) {
            // A struct is quoted as it is printed, without its empty fields.
            let sent = if new.is_null() { self.as_sent(at, new) } else { new.clone() };
            self.invalid(at, quoted(&sent), IMMUTABLE);
        }
    }

    /// Checks each of those fields of an object's spec.
    pub fn immutable_in_spec(&mut self, object: &Value, old: &Value, fields: &[&str]) {
        self.all_immutable(SPEC, read(object, "spec"), read(old, "spec"), fields);
    }

    /// Checks each of those fields of a struct.
    pub fn all_immutable(&mut self, at: Path, new: &Value, old: &Value, fields: &[&str]) {
        for field in fields {
            self.immutable(at.child(field), &new[*field], &old[*field]);
        }
    }
}

impl Deref for FieldCheck<'_> {
    type Target = Errors;

    fn deref(&self) -> &Errors {
        self.errors
    }
}

impl DerefMut for FieldCheck<'_> {
    fn deref_mut(&mut self) -> &mut Errors {
        self.errors
    }
}

/// A field's value, for an error to quote. Upstream dumps structs in their internal layout, which is no part of
/// the API.
pub(crate) fn quoted(value: &Value) -> BadValue {
    match value {
        Value::Object(_) => BadValue::Typed("core.Object", value.clone()),
        Value::Array(items) if items.iter().any(Value::is_object) => BadValue::Typed("[]core.Object", value.clone()),
        _ => BadValue::Json(value.clone()),
    }
}

/// Upstream's semantic equality: an empty list is a missing one, and `1Gi` is `1073741824`.
pub(crate) fn same(a: &Value, b: &Value) -> bool {
    same_within(a, b, false)
}

fn same_within(a: &Value, b: &Value, quantities: bool) -> bool {
    const HOLD_QUANTITIES: &[&str] = &["limits", "requests", "hard", "capacity", "overhead", "sizeLimit", "divisor"];
    match (a, b) {
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter().all(|(key, a)| {
                    b.get(key).is_some_and(|b| same_within(a, b, quantities || HOLD_QUANTITIES.contains(&key.as_str())))
                })
        }
        (Value::Array(a), Value::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b)),
        (Value::Array(items), Value::Null) | (Value::Null, Value::Array(items)) => items.is_empty(),
        (Value::String(a), Value::String(b)) if quantities && a != b => {
            matches!((a.parse::<Quantity>(), b.parse::<Quantity>()), (Ok(a), Ok(b)) if a == b)
        }
        _ => a == b,
    }
}

/// Whether two structs are the same apart from some fields.
pub(crate) fn same_except(a: &Value, b: &Value, ignored: &[&str]) -> bool {
    let mut keys = Map::<&Value>::of(a).keys().chain(Map::<&Value>::of(b).keys());
    keys.all(|key| ignored.contains(&key) || same(read(a, key), read(b, key)))
}

/// Whether two objects have the same spec.
pub(crate) fn same_spec(a: &Value, b: &Value) -> bool {
    same(read(a, "spec"), read(b, "spec"))
}

/// The values met so far, for finding duplicates. The usual handful costs no allocation.
pub(crate) struct Seen<T> {
    first: [Option<T>; 8],
    rest: std::collections::BTreeSet<T>,
}

impl<T: Copy + Ord> Seen<T> {
    pub fn new() -> Self {
        Self { first: [None; 8], rest: std::collections::BTreeSet::new() }
    }

    pub fn contains(&self, value: T) -> bool {
        self.first.contains(&Some(value)) || self.rest.contains(&value)
    }

    /// Adds the value, and says whether it was there already.
    pub fn repeats(&mut self, value: T) -> bool {
        match self.first.iter_mut().find(|slot| slot.is_none_or(|held| held == value)) {
            Some(slot) => slot.replace(value).is_some(),
            None => !self.rest.insert(value),
        }
    }
}

impl<T: Copy + Ord> FromIterator<T> for Seen<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut seen = Self::new();
        for value in values {
            seen.repeats(value);
        }
        seen
    }
}
