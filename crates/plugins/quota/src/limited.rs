//! `limitedResources`: what may be consumed only in a namespace that has a quota for it.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/resourcequota/controller.go`.

use crate::{
    scope::{self, Scope},
    usage::Usage,
};
use kadmit_admission::{InitError, Request, Setup, Verdict};
use kadmit_api::{Status, View, field::Errors, go, views::core_v1::ResourceQuota};
use serde::Deserialize;
use serde_json::Value;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Limited {
    limited_resources: Vec<LimitedResource>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LimitedResource {
    api_group: String,
    resource: String,
    match_contains: Vec<String>,
    match_scopes: Vec<Value>,
}

impl Limited {
    pub fn read(setup: &Setup) -> Result<Self, InitError> {
        let older = ["resourcequota.admission.k8s.io/v1alpha1", "resourcequota.admission.k8s.io/v1beta1"];
        let limited: Self = (setup.configured("Configuration", &older))
            .or_else(|_| setup.configured("ResourceQuotaConfiguration", &["apiserver.config.k8s.io/v1"]))?
            .unwrap_or_default();
        let mut errors = Errors::default();
        for (index, entry) in limited.limited_resources.iter().enumerate() {
            if entry.resource.is_empty() {
                errors.required(format_args!("limitedResources[{index}].resource"), "");
            }
        }
        if errors.is_empty() { Ok(limited) } else { Err(InitError::Construct(errors.message(setup.features))) }
    }

    pub fn is_empty(&self) -> bool {
        self.limited_resources.is_empty()
    }

    /// Refuses an object that consumes something limited for which the namespace has no quota.
    pub fn check(&self, request: &Request, usage: &Usage, quotas: &[ResourceQuota]) -> Verdict {
        let group = request.resource.group;
        let resource = request.resource.name;
        let entries = || self.limited_resources.iter().filter(|it| it.api_group == group && it.resource == resource);
        if entries().next().is_none() && quotas.is_empty() {
            return Ok(());
        }

        let is_limited = |name: &str| entries().flat_map(|entry| &entry.match_contains).any(|part| name.contains(part));
        let has_quota =
            |name: &str| quotas.iter().any(|it| it.status().hard().contains_key(name) && scope::covers(*it, usage));
        let mut names = usage.names();
        names.retain(|name| is_limited(name) && !has_quota(name));
        if !names.is_empty() {
            request.because("`limitedResources` demands a quota, and the namespace has none for this");
            return Err(request.forbidden(format_args!("insufficient quota to consume: {}", names.join(","))));
        }

        let of_quotas = || quotas.iter().flat_map(|quota| Scope::all_of(*quota)).filter(|scope| scope.holds(usage));
        let mut uncovered = Vec::new();
        for written in self.limited_resources.iter().flat_map(|entry| &entry.match_scopes) {
            let scope = Scope::selected(View::of(written));
            if scope.holds(usage) && !of_quotas().any(|covered| covered.name == scope.name) {
                uncovered.push(format!("{{{} {} {}}}", scope.name, scope.operator, go::list(scope.values)));
            }
        }
        if !uncovered.is_empty() {
            request.because("`limitedResources` demands a quota for this scope, and the namespace has none");
            return Err(Status::bare(format!("insufficient quota to match these scopes: {}", go::list(uncovered))));
        }
        Ok(())
    }
}
