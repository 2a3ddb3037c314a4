//! Takes the values of Secrets out of a cluster's objects, and leaves each object valid.

use crate::listing::Listing;
use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_api::{
    Editor, ObjectRef, View,
    view::{metadata, metadata_mut, read},
    views::core_v1::{ConfigMapMut, Secret, SecretMut},
};
use kadmit_install::{
    LAST_APPLIED, Manifest,
    helm::record::{Record, SECRET_TYPE},
};
use kadmit_scenario::{Description, read::Source};
use kadmit_secrets::{HIDDEN, Secrets};
use serde_json::Value;
use std::collections::BTreeMap;

/// What becomes of a Secret's value that another object repeats.
#[derive(Clone, Copy)]
pub enum Repeats<'a> {
    /// It is removed, from a dump that will be saved.
    Removed,
    /// It stays, so that policies and what they read are exact. These are told of it, and hide it in all output.
    HiddenBy(&'a Secrets),
}

pub(crate) struct Redactor {
    secrets: Secrets,
    keeps_repeats: bool,
}

impl Redactor {
    /// Learns the values of all the Secrets, those in Helm's records too, and the names, which are no secret.
    pub(crate) fn new(listings: &BTreeMap<String, Listing>, repeats: Repeats) -> Self {
        let redactor = match repeats {
            Repeats::Removed => Self { secrets: Secrets::default(), keeps_repeats: false },
            Repeats::HiddenBy(output) => Self { secrets: output.scope(), keeps_repeats: true },
        };
        for object in listings.values().flat_map(Listing::objects) {
            redactor.learn_names(&object);
            if !is_secret(&object) {
                continue;
            }
            if Secret::of(&object).type_() != SECRET_TYPE {
                redactor.learn_values(object);
                continue;
            }
            for recorded in recorded_objects(&object).unwrap_or_default().into_iter().filter(is_secret) {
                redactor.learn_values(recorded);
            }
        }
        redactor
    }

    /// It returns the key of an object that is no Secret, and held a Secret's value all the same.
    pub(crate) fn redact(&self, object: &mut Value) -> Option<String> {
        if is_secret(object) {
            self.redact_secret(object);
            return None;
        }
        // Helm can keep its records in ConfigMaps too.
        if read::<&str>(object, "kind") == "ConfigMap" && metadata(object).labels().get("owner") == Some("helm") {
            ConfigMapMut::of(object).data().remove("release");
        }
        // Every user may read a definition's schema and names, which its objects cannot be loaded without.
        if self.keeps_repeats || read::<&str>(object, "kind") == "CustomResourceDefinition" {
            return None;
        }
        let hidden = self.hide(object);
        if hidden == *object {
            return None;
        }
        let key = Description::key(&ObjectRef::of(object));
        *object = hidden;
        Some(key)
    }

    /// A Secret keeps its keys, in its last applied manifest too, since an upgrade removes those that have been
    /// dropped.
    fn redact_secret(&self, secret: &mut Value) {
        let record = self.reduced_record(secret);
        let annotation = metadata(secret).annotations().get(LAST_APPLIED);
        let last_applied = annotation.and_then(|text| serde_json::from_str::<Value>(text).ok());
        *secret = self.hide(secret);
        if let Some(manifest) = last_applied.filter(is_secret) {
            metadata_mut(secret).annotations().insert(LAST_APPLIED, self.hide(&manifest).to_string());
        }
        if let Some(record) = record {
            SecretMut::of(secret).data().insert("release", record.encode());
        }
    }

    /// An upgrade needs the last manifest, but not the chart or its values, and nothing of a revision that was
    /// replaced.
    fn reduced_record(&self, secret: &Value) -> Option<Record> {
        let is_replaced = metadata(secret).labels().get("status") == Some("superseded");
        if Secret::of(secret).type_() != SECRET_TYPE || is_replaced {
            return None;
        }
        let mut manifest = String::new();
        for mut object in recorded_objects(secret)? {
            self.redact(&mut object);
            manifest.push_str(&format!("---\n{}", kadmit_scenario::print::yaml(&object)));
        }
        Some(Record { manifest, ..Record::of(secret).ok()? })
    }

    fn hide(&self, object: &Value) -> Value {
        let mut hidden = self.secrets.hide_value(object);
        if hidden != *object {
            put_stand_ins(&mut hidden);
            // A name that has a value in it, such as that of a database's host, must go on naming its object.
            hidden["apiVersion"] = object["apiVersion"].clone();
            metadata_mut(&mut hidden).name().set(metadata(object).name());
            metadata_mut(&mut hidden).namespace().set(metadata(object).namespace());
        }
        hidden
    }

    fn learn_names(&self, object: &Value) {
        let identity = metadata(object);
        self.secrets.learn_name(identity.name());
        for (_, value) in identity.labels().iter() {
            self.secrets.learn_name(value);
        }
    }

    /// A certificate is public, and a webhook's `caBundle` often repeats one from a Secret.
    fn learn_values(&self, mut secret: Value) {
        let entries = Secret::of(&secret).data().iter();
        let public: Vec<String> =
            entries.filter(|(_, value)| is_certificate(value)).map(|(key, _)| key.to_owned()).collect();
        for key in public {
            SecretMut::of(&mut secret).data().remove(&key);
        }
        self.secrets.learn(&secret);
    }
}

/// The objects in one of Helm's records; none if the Secret is no record, or cannot be read.
pub(crate) fn recorded_objects(secret: &Value) -> Option<Vec<Value>> {
    let record = Record::of(secret).ok()?;
    let manifests = Manifest::read_all(&Source::new("record", record.manifest)).ok()?;
    Some(manifests.into_iter().map(|manifest| manifest.node.value).collect())
}

fn is_secret(object: &Value) -> bool {
    read::<&str>(object, "kind") == "Secret"
}

fn is_certificate(base64: &str) -> bool {
    let text = BASE64_STANDARD.decode(base64).ok().and_then(|bytes| String::from_utf8(bytes).ok()).unwrap_or_default();
    text.starts_with("-----BEGIN CERTIFICATE-----") && !text.contains("PRIVATE KEY")
}

fn put_stand_ins(value: &mut Value) {
    match value {
        Value::String(text) if text.contains(HIDDEN) => *text = text.replace(HIDDEN, Description::STAND_IN),
        Value::Array(items) => {
            for item in items {
                put_stand_ins(item);
            }
        }
        Value::Object(entries) => {
            for entry in entries.values_mut() {
                put_stand_ins(entry);
            }
        }
        _ => {}
    }
}
