//! Gives pods their namespace's tolerations, and holds them to its whitelist.
//!
//! Upstream: `plugin/pkg/admission/podtolerationrestriction`.

use crate::namespace_existence;
use kadmit_admission::{About, Cluster, InitError, Operation, Phase, Plugin, Registration, Request, Setup, Verdict};
use kadmit_api::{
    Change, Features, Release, Status, View, decode,
    field::{Errors, Path},
    go, go_json,
    pod::{self, tolerations},
    schema::Struct,
    view::List,
    views::core_v1::{Namespace, Pod, PodMut, Toleration},
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::Arc;

/// The PodTolerationRestriction plugin.
pub const POD_TOLERATION_RESTRICTION: Registration = Registration {
    name: "PodTolerationRestriction",
    about: About {
        purpose: "Decides which taints the pods of a namespace tolerate, and may tolerate.",
        reads: "The namespace's annotations `scheduler.alpha.kubernetes.io/defaultTolerations` and \
                `tolerationsWhitelist`, or else its own `default` and `whitelist`.",
        changes: "A pod's `tolerations`: the defaults, and memory pressure unless the pod is BestEffort.",
        refuses: "A toleration that the whitelist does not cover, even one that a plugin added, with code 500.",
    },
    start: |setup| Ok(Arc::new(Restriction::read(setup)?)),
};

/// After 1.24 a QoS class in the pod's status is believed. Case: `random/defaults-and-qos`.
const TRUSTS_THE_STATUS: Change = Change::since(Release::V1_29);
const DEFAULTS: &str = "scheduler.alpha.kubernetes.io/defaultTolerations";
const WHITELIST: &str = "scheduler.alpha.kubernetes.io/tolerationsWhitelist";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Restriction {
    default: Value,
    whitelist: Value,
}

impl Plugin for Restriction {
    fn name(&self) -> &str {
        POD_TOLERATION_RESTRICTION.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Mutating, Phase::Validating]
    }

    fn mutate(&self, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        if !request.writes() || !request.is::<Pod>() {
            return Ok(());
        }
        let mut added = Vec::new();
        if request.operation == Operation::Create {
            let annotated = annotated(DEFAULTS, request, cluster)?;
            added.extend_from_slice(List::<&Value>::of(annotated.as_ref().unwrap_or(&self.default)).items());
            if !added.is_empty() {
                request.because(format_args!("the {}'s default tolerations", scope(annotated.as_ref())));
            }
        }
        let is_best_effort = match request.view::<Pod>().status().qos_class() {
            class if !class.is_empty() && cluster.features().has(TRUSTS_THE_STATUS) => class == "BestEffort",
            _ => pod::is_best_effort(request.view::<Pod>().spec(), cluster.features()),
        };
        if !is_best_effort {
            request.because("a pod that is not BestEffort tolerates memory pressure");
            added.push(
                json!({"effect": "NoSchedule", "key": "node.kubernetes.io/memory-pressure", "operator": "Exists"}),
            );
        }
        if !added.is_empty()
            && let Some(mut pod) = request.edit::<PodMut>()
        {
            tolerations::merge(&mut pod.spec(), &added);
        }
        self.validate(request, cluster)
    }

    fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        let own = request.view::<Pod>().spec().tolerations();
        if !request.is::<Pod>() || own.is_empty() {
            return Ok(());
        }
        let annotated = annotated(WHITELIST, request, cluster)?;
        let whitelist = List::<Toleration>::of(annotated.as_ref().unwrap_or(&self.whitelist));
        let scope = scope(annotated.as_ref());
        let is_listed =
            |toleration| whitelist.is_empty() || whitelist.iter().any(|it| tolerations::covers(it, toleration));
        let Some((index, unlisted)) = own.iter().enumerate().find(|(_, toleration)| !is_listed(*toleration)) else {
            return Ok(());
        };
        request.because(format_args!("the {scope}'s whitelist does not cover {}", unlisted.json()));
        let refusal = Status::bare(format!(
            "pod tolerations (possibly merged with namespace default tolerations) conflict with its {scope} whitelist"
        ));
        Err(refusal.with_field(format_args!("spec.tolerations[{index}]")))
    }
}

impl Restriction {
    fn read(setup: &Setup) -> Result<Self, InitError> {
        let versions = ["podtolerationrestriction.admission.k8s.io/v1alpha1"];
        let mut own: Self = setup.configured("Configuration", &versions)?.unwrap_or_default();
        let root = Path::new("podtolerationrestriction");
        let mut errors = Errors::default();
        for (name, list) in [("default", &mut own.default), ("whitelist", &mut own.whitelist)] {
            decode_list(list, setup.features).map_err(InitError::Construct)?;
            tolerations::validate(root.child(name), List::of(list), setup.features, &mut errors);
        }
        let messages = go::list(errors.0.iter().map(|error| error.message(setup.features)));
        if errors.is_empty() { Ok(own) } else { Err(InitError::Construct(format!("invalid config: {messages}"))) }
    }
}

fn scope(annotated: Option<&Value>) -> &'static str {
    if annotated.is_some() { "namespace" } else { "cluster" }
}

/// The tolerations in one of the namespace's annotations. An empty annotation is an empty list.
fn annotated(key: &str, request: &Request, cluster: &dyn Cluster) -> Result<Option<Value>, Status> {
    let name = &request.namespace;
    let namespace = namespace_existence::needed(name, cluster)?;
    let Some(text) = Namespace::of(&namespace).metadata().annotations().get(key) else { return Ok(None) };
    match parse_list(text, cluster.features()) {
        Ok(Value::Null) => Ok(None),
        Ok(list) => Ok(Some(list)),
        Err(why) => {
            request.because(format_args!("the annotation `{key}` of Namespace `{name}` is malformed"));
            Err(Status::bare(why))
        }
    }
}

fn parse_list(text: &str, features: &Features) -> Result<Value, String> {
    let mut list = if text.is_empty() { json!([]) } else { go_json::parse(text.as_bytes())? };
    decode_list(&mut list, features)?;
    Ok(list)
}

/// Go's plain decoder is used here, to which the case of a key does not matter.
fn decode_list(list: &mut Value, features: &Features) -> Result<(), String> {
    if !list.is_array() && !list.is_null() {
        return Err(go_json::mismatch(list, "value", "[]v1.Toleration"));
    }
    let schema = Struct::named("core/v1.Toleration").expect("the table has it");
    for toleration in list.as_array_mut().into_iter().flatten() {
        if let Some(fields) = toleration.as_object_mut() {
            for (key, value) in std::mem::take(fields) {
                let mut known = schema.fields(features.release());
                if let Some(field) = known.find(|field| field.name.eq_ignore_ascii_case(&key)) {
                    fields.insert(field.name.to_owned(), value);
                }
            }
        }
        if let Some(fault) = decode::decode(toleration, schema, features.release()).errors.first() {
            return Err(fault.to_string());
        }
    }
    Ok(())
}
