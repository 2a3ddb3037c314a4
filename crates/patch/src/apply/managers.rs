//! `metadata.managedFields`, read and written.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/util/managedfields/internal/managedfields.go`.

use super::fields::Fields;
use kadmit_api::{
    View, go,
    view::{self, metadata, metadata_mut},
    views::meta_v1::ManagedFieldsEntry,
};
use serde_json::{Value, json};

const MAX_UPDATERS: usize = 10;
const ANCIENT: &str = "ancient-changes";

#[derive(Default)]
pub(super) struct Managers(pub(super) Vec<ManagerEntry>);

#[derive(Clone)]
pub(super) struct ManagerEntry {
    pub(super) manager: String,
    pub(super) operation: String,
    pub(super) api_version: String,
    pub(super) subresource: String,
    pub(super) time: String,
    pub(super) fields: Fields,
}

/// Finds a malformed entry in an object's `managedFields`, and describes it in the server's words.
pub fn check_managed_fields(object: &Value) -> Result<(), String> {
    for (index, entry) in metadata(object).managed_fields().iter().enumerate() {
        check_entry(index, entry)?;
    }
    Ok(())
}

fn check_entry(index: usize, entry: ManagedFieldsEntry) -> Result<(), String> {
    if !matches!(entry.operation(), "Apply" | "Update") {
        return Err("operation must be `Apply` or `Update`".to_owned());
    }
    if entry.api_version().is_empty() {
        return Err("apiVersion must not be empty".to_owned());
    }
    match entry.fields_type() {
        "FieldsV1" => Ok(()),
        "" => Err(format!("missing fieldsType in managed fields entry {index}")),
        other => Err(format!("invalid fieldsType {} in managed fields entry {index}", go::quote(other))),
    }
}

impl Managers {
    /// The error is the server's own words for the first malformed entry.
    pub(super) fn of(object: &Value) -> Result<Self, String> {
        check_managed_fields(object)?;
        Ok(Self::read(metadata(object).managed_fields().items().to_vec()))
    }

    /// As [`Self::of`], for an object whose record is about to be replaced. It takes the entries, and copies nothing.
    pub(super) fn take_from(object: &mut Value) -> Result<Self, String> {
        check_managed_fields(object)?;
        match metadata_mut(object).managed_fields().clear() {
            Some(Value::Array(entries)) => Ok(Self::read(entries)),
            _ => Ok(Self::default()),
        }
    }

    /// Of two entries of one manager, the last counts.
    fn read(entries: Vec<Value>) -> Self {
        let mut managers = Self::default();
        for mut json in entries {
            let fields = Fields::read(view::get_mut(&mut json, "fieldsV1").map(Value::take).unwrap_or_default());
            let entry = ManagedFieldsEntry::of(&json);
            let entry = ManagerEntry {
                manager: entry.manager().to_owned(),
                operation: entry.operation().to_owned(),
                api_version: entry.api_version().to_owned(),
                subresource: entry.subresource().to_owned(),
                time: entry.time().unwrap_or_default().to_owned(),
                fields,
            };
            managers.0.retain(|earlier| !earlier.is(&entry));
            managers.0.push(entry);
        }
        managers
    }

    /// The entry of the same manager as `blank`, which is added if there is none.
    pub(super) fn entry(&mut self, blank: ManagerEntry) -> &mut ManagerEntry {
        let index = self.0.iter().position(|entry| entry.is(&blank)).unwrap_or(self.0.len());
        match self.0.get_mut(index) {
            Some(entry) => entry.api_version = blank.api_version,
            None => self.0.push(blank),
        }
        &mut self.0[index]
    }

    /// Merges the oldest updaters into one, when there are too many.
    pub(super) fn fold_oldest(&mut self) {
        let is_updater = |entry: &ManagerEntry| entry.operation == "Update" && !entry.fields.is_empty();
        while self.0.iter().filter(|entry| is_updater(entry)).count() > MAX_UPDATERS {
            let named = self.0.iter().enumerate().filter(|(_, entry)| is_updater(entry) && entry.manager != ANCIENT);
            let Some((index, _)) = named.min_by_key(|(_, entry)| entry.order()) else { return };
            let mut oldest = self.0.remove(index);
            let fields = std::mem::take(&mut oldest.fields);
            let time = oldest.time.clone();
            let ancient =
                self.entry(ManagerEntry { manager: ANCIENT.to_owned(), subresource: String::new(), ..oldest });
            ancient.fields.add(&fields);
            ancient.time = time;
        }
    }

    pub(super) fn write(mut self, object: &mut Value) {
        self.0.retain(|entry| !entry.fields.is_empty());
        self.0.sort_by(|one, other| one.order().cmp(&other.order()));
        metadata_mut(object).managed_fields().set(self.0.into_iter().map(ManagerEntry::into_json).collect::<Value>());
    }
}

impl ManagerEntry {
    /// An applier is the same in every version, and an updater is not.
    pub(super) fn is(&self, other: &Self) -> bool {
        self.manager == other.manager
            && self.operation == other.operation
            && self.subresource == other.subresource
            && (self.operation == "Apply" || self.api_version == other.api_version)
    }

    /// The manager, as a conflict names it.
    pub(super) fn describe(&self) -> String {
        let mut text = go::quote(&self.manager);
        if !self.subresource.is_empty() {
            text += &format!(" with subresource {}", go::quote(&self.subresource));
        }
        if self.operation == "Update" {
            text += &format!(" using {}", self.api_version);
        }
        text
    }

    /// Conflicts are sorted by this. Upstream's is JSON, in which a manager with a subresource sorts first.
    pub(super) fn identifier(&self) -> String {
        let subresource = if self.subresource.is_empty() { "}" } else { "," };
        format!(r#"{}"{}"{}"{subresource}{}"#, self.manager, self.operation, self.api_version, self.subresource)
    }

    fn order(&self) -> [&str; 5] {
        [&self.operation, &self.time, &self.manager, &self.api_version, &self.subresource]
    }

    fn into_json(self) -> Value {
        let mut entry = json!({"operation": self.operation, "apiVersion": self.api_version, "fieldsType": "FieldsV1"});
        entry["fieldsV1"] = self.fields.into_json();
        for (key, text) in [("manager", &self.manager), ("subresource", &self.subresource), ("time", &self.time)] {
            if !text.is_empty() {
                entry[key] = text.as_str().into();
            }
        }
        entry
    }
}
