//! Server-side apply: merging by the schema's list types, and the record of who owns which field.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/util/managedfields`, `sigs.k8s.io/structured-merge-diff/merge`.

mod compare;
mod fields;
mod hand_over;
mod last_applied;
mod managers;
mod merge;
mod scale;
mod schema;
mod versions;

pub use hand_over::hand_over;
pub use managers::check_managed_fields;
pub use merge::merge;
pub use scale::{lend_to_scale, take_from_scale};
pub use schema::Schema;
pub use versions::Converter;

use compare::Comparison;
use fields::Fields;
use kadmit_api::{
    Change, Release, Time, go,
    view::{metadata, metadata_mut},
};
use managers::{ManagerEntry, Managers};
use serde_json::Value;

/// An update whose owners cannot be worked out keeps the stored record, and no longer loses it.
/// Case: `versions/v1-37-ownership-failures`.
const RECORD_OUTLASTS_A_FAILURE: Change = Change::since(Release::V1_37);

/// The owner of whatever an object held when it was first applied to, if nothing was recorded before.
const BEFORE_FIRST_APPLY: &str = "before-first-apply";

/// Identity and bookkeeping, which no one owns.
const UNOWNED_METADATA: [&str; 8] =
    ["name", "namespace", "creationTimestamp", "selfLink", "uid", "generation", "managedFields", "resourceVersion"];

/// One write by one manager.
pub struct Writer<'a> {
    /// The object's schema.
    pub schema: Schema<'a>,
    /// Who writes.
    pub manager: Manager<'a>,
    /// The fields that this endpoint puts back as they were, such as `status` or `metadata.labels`. No one gains them.
    pub reset: &'a [&'a str],
    /// When.
    pub now: Time,
    /// Without one, a field is taken to be the same in every version.
    pub converter: Option<&'a dyn Converter>,
}

/// Who writes, and through which endpoint.
#[allow(missing_docs)]
pub struct Manager<'a> {
    pub name: &'a str,
    pub api_version: String,
    pub subresource: &'a str,
}

/// Why an apply fails.
#[derive(Debug)]
pub enum ApplyError {
    /// The configuration does not fit the schema.
    Malformed(String),
    /// Other managers own these fields: each manager as the server names it, and a field's path.
    Conflicts(Vec<(String, String)>),
    /// The object could not be turned into the version of one of its managers.
    Conversion(String),
}

impl Writer<'_> {
    /// Records in `object` that the manager owns what it changes of `live`, and says whether that is anything.
    pub fn update(&self, live: &Value, object: &mut Value) -> bool {
        if !self.schema.fits(object) || !self.schema.fits(live) {
            // A client can still reset the record.
            let managers = self.take_starting_managers(live, object);
            if managers.0.is_empty() {
                managers.write(object);
            } else {
                self.skip_recording(live, object);
            }
            return false;
        }
        let comparison = self.compare(live, object, self.schema);
        let is_change = !comparison.written.is_empty();
        if self.is_recorded(&comparison, live, object) {
            return is_change;
        }

        let mut managers = self.take_starting_managers(live, object);
        // A conversion webhook is sent the new object without its record. Case: `custom/conversion-for-ownership`.
        metadata_mut(object).managed_fields().clear();
        // An object that has no record gets none from an update.
        if managers.0.is_empty() && !metadata(live).uid().is_empty() {
            managers.write(object);
            return false;
        }
        let Ok(changes) = self.changes(comparison, live, object, &mut managers) else {
            self.skip_recording(live, object);
            return false;
        };
        for entry in &mut managers.0 {
            let Comparison { written, removed } = changes.in_version(&entry.api_version);
            entry.fields.subtract(removed);
            entry.fields.subtract(written);
        }
        if is_change {
            let own = managers.entry(self.entry("Update"));
            if own.fields.is_empty() {
                own.fields = changes.own.written;
            } else {
                own.fields.add(&changes.own.written);
            }
            own.time = self.now.to_string();
            managers.fold_oldest();
        }
        managers.write(object);
        is_change
    }

    /// Merges a configuration into `live`, and removes what the manager applied last time and no one owns any more.
    pub fn apply(&self, live: &Value, configuration: &Value, force: bool) -> Result<Value, ApplyError> {
        self.schema.check(configuration).map_err(ApplyError::Malformed)?;
        let mut managers = Managers::of(live).unwrap_or_default();
        if managers.0.is_empty() && !metadata(live).uid().is_empty() {
            let fields = self.compare(&serde_json::json!({}), live, self.schema).written;
            managers.0.push(ManagerEntry { manager: BEFORE_FIRST_APPLY.to_owned(), fields, ..self.entry("Update") });
        }

        let mut object = live.clone();
        merge(&mut object, configuration, self.schema);
        let wanted = self.ownable(Fields::of(configuration, self.schema));
        let own = self.entry("Apply");
        let previous = managers.0.iter().find(|entry| entry.is(&own)).unwrap_or(&own).clone();
        managers.entry(own.clone()).fields = wanted;
        self.prune(&mut object, &previous.fields, &previous.api_version, &managers).map_err(ApplyError::Conversion)?;

        let comparison = self.compare(live, &object, self.schema);
        let changes = self.changes(comparison, live, &object, &mut managers).map_err(ApplyError::Conversion)?;
        let is_kubectl = self.manager.name == last_applied::KUBECTL;
        let uncontested = if is_kubectl { last_applied::unchanged(live, self.schema) } else { None };
        let mut conflicts = Vec::new();
        let mut others: Vec<_> = managers.0.iter_mut().filter(|entry| !entry.is(&own)).collect();
        others.sort_by_cached_key(|other| other.identifier());
        for other in others {
            let Comparison { written, removed } = changes.in_version(&other.api_version);
            let mut contested = written.clone();
            if let Some(uncontested) = &uncontested {
                contested.subtract(uncontested);
            }
            conflicts.extend(other.fields.shared_paths(&contested).into_iter().map(|path| (other.describe(), path)));
            other.fields.subtract(written);
            other.fields.subtract(removed);
        }
        if !conflicts.is_empty() && !force {
            return Err(ApplyError::Conflicts(conflicts));
        }

        if object != *live {
            managers.entry(own).time = self.now.to_string();
        }
        managers.write(&mut object);
        if is_kubectl {
            last_applied::renew(&mut object, configuration);
        }
        Ok(object)
    }

    /// What becomes of the record of an object that does not fit its schema, or cannot be converted.
    fn skip_recording(&self, live: &Value, object: &mut Value) {
        let is_kept = RECORD_OUTLASTS_A_FAILURE.is_in(self.schema.release());
        let entries = if is_kept { metadata(live).managed_fields().json().clone() } else { Value::Null };
        metadata_mut(object).managed_fields().set(entries);
    }

    /// Whether the record would come out as it is, as when a controller writes the same fields twice in a second.
    fn is_recorded(&self, changes: &Comparison, live: &Value, object: &Value) -> bool {
        let entries = metadata(live).managed_fields();
        if !changes.removed.is_empty()
            || entries.is_empty()
            || entries.json() != metadata(object).managed_fields().json()
        {
            return false;
        }
        let now = self.now.to_string();
        let mut owns_all = false;
        for entry in entries {
            if entry.api_version() != self.manager.api_version {
                return false;
            }
            let is_own = entry.manager() == self.manager.name
                && entry.operation() == "Update"
                && entry.subresource() == self.manager.subresource;
            let owned = Fields::stored(entry.fields_v1());
            if is_own {
                owns_all = entry.time() == Some(&now) && changes.written.is_within(owned);
            } else if changes.written.overlaps(owned) {
                return false;
            }
        }
        owns_all
    }

    /// A client may edit `managedFields`, or reset them with an empty entry, but not through a subresource. Those that
    /// it sent are moved out of the object, so the caller must write a record back.
    fn take_starting_managers(&self, live: &Value, object: &mut Value) -> Managers {
        let sent = metadata(object).managed_fields();
        if self.manager.subresource.is_empty() {
            if sent.json().is_array() && sent.items().iter().all(go::is_empty) {
                return Managers::default();
            }
            if let Ok(managers) = Managers::take_from(object)
                && !managers.0.is_empty()
            {
                return managers;
            }
        }
        Managers::of(live).unwrap_or_default()
    }

    fn compare(&self, before: &Value, after: &Value, schema: Schema) -> Comparison {
        let Comparison { written, removed } = Comparison::of(Some(before), Some(after), schema);
        Comparison { written: self.ownable(written), removed: self.ownable(removed) }
    }

    fn ownable(&self, mut fields: Fields) -> Fields {
        for path in ["apiVersion", "kind"].iter().chain(self.reset) {
            fields.remove(path);
        }
        fields.edit_children(|element, child| {
            if element == "f:metadata" {
                remove_unowned(child);
            }
        });
        fields
    }

    fn entry(&self, operation: &str) -> ManagerEntry {
        ManagerEntry {
            manager: self.manager.name.to_owned(),
            operation: operation.to_owned(),
            api_version: self.manager.api_version.clone(),
            subresource: self.manager.subresource.to_owned(),
            time: String::new(),
            fields: Fields::default(),
        }
    }
}

fn remove_unowned(metadata: &mut Fields) {
    metadata.set_member(false);
    metadata.edit_children(|element, child| {
        if UNOWNED_METADATA.contains(&&element[2..]) {
            *child = Fields::default();
        }
    });
}
