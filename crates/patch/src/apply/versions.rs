//! Ownership where the versions of a resource have different fields: each manager's are compared in its own version.
//!
//! Upstream: `sigs.k8s.io/structured-merge-diff/merge/update.go`.

use super::{Schema, Writer, compare::Comparison, fields::Fields, managers::Managers, merge};
use serde_json::Value;
use std::collections::BTreeMap;

/// Turns objects of one resource into its other versions.
pub trait Converter {
    /// The schema of an `apiVersion`; none if the resource no longer has it.
    fn schema(&self, api_version: &str) -> Option<Schema<'_>>;

    /// The object in that `apiVersion`.
    fn convert(&self, object: &Value, api_version: &str) -> Result<Value, String>;
}

/// What a write changes, in its own version and in each other that a manager has used.
pub(super) struct Changes {
    pub(super) own: Comparison,
    others: BTreeMap<String, Comparison>,
}

impl Changes {
    pub(super) fn in_version(&self, api_version: &str) -> &Comparison {
        self.others.get(api_version).unwrap_or(&self.own)
    }
}

impl Writer<'_> {
    /// The managers of a version that is gone are forgotten.
    pub(super) fn changes(
        &self,
        own: Comparison,
        live: &Value,
        object: &Value,
        managers: &mut Managers,
    ) -> Result<Changes, String> {
        let mut changes = Changes { own, others: BTreeMap::new() };
        let Some(converter) = self.converter else { return Ok(changes) };

        managers.0.retain(|entry| converter.schema(&entry.api_version).is_some());
        for entry in &managers.0 {
            let version = &entry.api_version;
            if *version == self.manager.api_version || changes.others.contains_key(version) {
                continue;
            }
            let Some(schema) = converter.schema(version) else { continue };
            // What a conversion leaves over is not pruned here. Case: `custom/conversion-failures`.
            let convert = |object| {
                let converted = converter.convert(object, version)?;
                schema.check(&converted).map(|()| converted)
            };
            let before = convert(live)?;
            let after = convert(object).map_err(|why| format!("failed to convert new object: {why}"))?;
            changes.others.insert(version.clone(), self.compare(&before, &after, schema));
        }
        Ok(changes)
    }

    /// Removes the fields that an applier gives up, and that no one owns now. It had applied them in `api_version`.
    pub(super) fn prune(
        &self,
        object: &mut Value,
        given_up: &Fields,
        api_version: &str,
        managers: &Managers,
    ) -> Result<(), String> {
        let mut owned: BTreeMap<&str, Fields> = BTreeMap::new();
        for entry in &managers.0 {
            let version = if self.converter.is_some() { &entry.api_version } else { api_version };
            owned.entry(version).or_default().add(&entry.fields);
        }
        let kept = owned.remove(api_version).unwrap_or_default();
        let Some(converter) = self.converter else {
            merge::prune(object, self.schema, given_up, &kept, true);
            return Ok(());
        };

        let Some(schema) = converter.schema(api_version) else { return Ok(()) };
        if given_up.is_empty() {
            return Ok(());
        }
        let mut merged = converter.convert(object, api_version)?;
        if owned.is_empty() {
            merge::prune(&mut merged, schema, given_up, &kept, true);
            *object = converter.convert(&merged, &self.manager.api_version)?;
            return Ok(());
        }
        let mut pruned = merged.clone();
        merge::prune(&mut pruned, schema, given_up, &kept, true);

        // What that took from the managers of each other version is put back.
        for (version, kept) in owned {
            let Some(schema) = converter.schema(version) else { continue };
            let less = converter.convert(&pruned, version)?;
            pruned = converter.convert(object, version)?;
            let removed = Comparison::of(Some(&pruned), Some(&less), schema).removed;
            merge::prune(&mut pruned, schema, &removed, &kept, true);
        }

        // A field that a conversion has filled in again keeps its old value.
        let left = converter.convert(&pruned, api_version)?;
        let removed = Comparison::of(Some(&merged), Some(&left), schema).removed;
        merge::prune(&mut merged, schema, &removed, &Fields::all_of(&left, schema), true);
        *object = converter.convert(&merged, &self.manager.api_version)?;
        Ok(())
    }
}
