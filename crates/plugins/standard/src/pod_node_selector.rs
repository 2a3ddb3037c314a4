//! Confines the pods of a namespace to some nodes.
//!
//! Upstream: `plugin/pkg/admission/podnodeselector`.

use crate::namespace_existence;
use kadmit_admission::{About, Cluster, Phase, Plugin, Registration, Request, Verdict};
use kadmit_api::{
    Features, Status, View,
    field::Errors,
    go, names,
    view::Stored,
    views::core_v1::{Namespace, Pod, PodMut},
};
use serde::Deserialize;
use std::{collections::BTreeMap, sync::Arc};

/// The PodNodeSelector plugin.
pub const POD_NODE_SELECTOR: Registration = Registration {
    name: "PodNodeSelector",
    about: About {
        purpose: "Confines the pods of a namespace to some nodes.",
        reads: "The namespace's annotation `scheduler.alpha.kubernetes.io/node-selector`, and its own default and \
                whitelists.",
        changes: "A new pod's `nodeSelector`.",
        refuses: "A pod whose selector contradicts the namespace's, or goes beyond its whitelist.",
    },
    start: |setup| Ok(Arc::new(setup.configured_without_kind::<PodNodeSelector>()?.unwrap_or_default())),
};

const ANNOTATION: &str = "scheduler.alpha.kubernetes.io/node-selector";
const DEFAULT: &str = "clusterDefaultNodeSelector";

type LabelSet = BTreeMap<String, String>;

#[derive(Default, Deserialize)]
struct PodNodeSelector {
    /// The default, and a whitelist under the name of each namespace that has one.
    #[serde(default, rename = "podNodeSelectorPluginConfig")]
    selectors: BTreeMap<String, String>,
}

impl Plugin for PodNodeSelector {
    fn name(&self) -> &str {
        POD_NODE_SELECTOR.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Mutating, Phase::Validating]
    }

    fn mutate(&self, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        if !request.creates::<Pod>() {
            return Ok(());
        }
        let imposed = self.imposed(request, cluster)?;
        if let Some(mut pod) = request.edit::<PodMut>() {
            for (key, value) in imposed {
                pod.spec().node_selector().insert(key, value);
            }
        }
        self.check_whitelist(request, cluster)
    }

    fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        if !request.creates::<Pod>() {
            return Ok(());
        }
        self.imposed(request, cluster)?;
        self.check_whitelist(request, cluster)
    }
}

impl PodNodeSelector {
    /// The namespace's selector, unless the pod's contradicts it.
    fn imposed(&self, request: &Request, cluster: &dyn Cluster) -> Result<LabelSet, Status> {
        let name = &request.namespace;
        let namespace = namespace_existence::needed(name, cluster)?;
        let annotated = Namespace::of(&namespace).metadata().annotations().get(ANNOTATION);
        let text = annotated.unwrap_or(self.configured(DEFAULT));
        match annotated {
            Some(_) => request.because_object(&namespace, format_args!("selects `{text}`")),
            None if text.is_empty() => {}
            None => request.because(format_args!("`{DEFAULT}` is `{text}`")),
        }
        let imposed = parse(text, cluster.features())?;
        let pod = request.view::<Pod>();
        if pod.spec().node_selector().iter().any(|(key, own)| imposed.get(key).is_some_and(|value| value != own)) {
            let why = "pod node label selector conflicts with its namespace node label selector";
            return Err(Status::forbidden(Pod::RESOURCE, pod.metadata().name(), why));
        }
        Ok(imposed)
    }

    fn check_whitelist(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        let text = self.configured(&request.namespace);
        let pod = request.view::<Pod>();
        let whitelist = parse(text, cluster.features())?;
        if whitelist.is_empty() {
            return Ok(());
        }
        for (key, value) in pod.spec().node_selector().iter() {
            if whitelist.get(key).map(String::as_str) != Some(value) {
                request.because(format_args!("`{key}={value}` is not in the namespace's whitelist, `{text}`"));
                let why = "pod node label selector labels conflict with its namespace whitelist";
                return Err(Status::forbidden(Pod::RESOURCE, pod.metadata().name(), why));
            }
        }
        Ok(())
    }

    fn configured(&self, key: &str) -> &str {
        self.selectors.get(key).map_or("", String::as_str)
    }
}

/// Reads `a=b,c=d`.
fn parse(text: &str, features: &Features) -> Result<LabelSet, Status> {
    let mut labels = LabelSet::new();
    if text.is_empty() {
        return Ok(labels);
    }
    for pair in text.split(',') {
        let parts: Vec<&str> = pair.split('=').collect();
        let [key, value] = parts[..] else {
            return Err(Status::bare(format!("invalid selector: {}", go::list(parts))));
        };
        let key = key.trim();
        let value = value.trim();

        let mut errors = Errors::default();
        let key_errors = names::qualified_name(key);
        let value_errors = names::label_value(value);
        if !key_errors.is_empty() {
            errors.invalid("<nil>", key, key_errors.join("; "));
        } else if !value_errors.is_empty() {
            errors.invalid(format_args!("[{key}]"), value, value_errors.join("; "));
        }
        if !errors.is_empty() {
            return Err(Status::bare(errors.message(features)));
        }
        labels.insert(key.to_owned(), value.to_owned());
    }
    Ok(labels)
}
