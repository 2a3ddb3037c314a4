//! A pod or a template as the checks see it, and the parts of it that break a rule.

use crate::violation::{list_of, verb_uses};
use kadmit_api::{
    Features, Gate, View,
    field::Path,
    pod,
    view::Map,
    views::core_v1::{Container, PodSpec, PodTemplateSpec, SecurityContext},
};
use std::fmt;

/// A pod or a template, and the policy version that it is held to.
pub(crate) struct CheckedPod<'a> {
    pub(crate) annotations: Map<'a, &'a str>,
    pub(crate) spec: PodSpec<'a>,
    /// The pod's own `securityContext`, read as a container's: the fields that both have mean the same.
    pub(crate) context: SecurityContext<'a>,
    /// Its init containers, containers and ephemeral containers.
    pub(crate) containers: Vec<PodContainer<'a>>,
    /// The minor number of the policy version.
    pub(crate) version: i64,
    pub(crate) features: &'a Features,
}

/// One container of a pod.
#[derive(Clone, Copy)]
pub(crate) struct PodContainer<'a> {
    pub(crate) container: Container<'a>,
    pub(crate) context: SecurityContext<'a>,
    path: Path<'static>,
}

/// Those who break one rule. They print as `pod and containers "a", "b"`.
pub(crate) struct Offenders<'a> {
    /// The pod's own `securityContext`, if that is one of them.
    pod: Option<SecurityContext<'a>>,
    pub(crate) containers: Vec<PodContainer<'a>>,
}

impl<'a> CheckedPod<'a> {
    pub(crate) fn new(pod: PodTemplateSpec<'a>, version: i64, features: &'a Features) -> Self {
        let spec = pod.spec();
        let containers = pod::containers_with_paths(spec)
            .map(|(path, container)| PodContainer { container, context: container.security_context(), path })
            .collect();
        let context = SecurityContext::of(spec.security_context().json());
        Self { annotations: pod.metadata().annotations(), spec, context, containers, version, features }
    }

    /// The containers that offend; none if none does.
    pub(crate) fn containers_where(&self, offends: impl Fn(PodContainer<'a>) -> bool) -> Option<Offenders<'a>> {
        self.offenders(None, offends)
    }

    /// The pod and the containers whose `securityContext` offends, for a field that both may set.
    pub(crate) fn contexts_where(&self, offends: impl Fn(SecurityContext<'a>) -> bool) -> Option<Offenders<'a>> {
        let pod = if offends(self.context) { Some(self.context) } else { None };
        self.offenders(pod, |container| offends(container.context))
    }

    /// Since policy v1.25, Windows pods need not set what only Linux has.
    pub(crate) fn is_exempt_as_windows(&self) -> bool {
        self.version >= 25 && self.spec.os().name() == "windows"
    }

    /// Root in a user namespace is not root on the host. Before policy v1.35 that counts only behind a gate.
    pub(crate) fn is_exempt_by_user_namespace(&self) -> bool {
        let is_relaxed = self.version >= 35 || self.features.on(Gate::UserNamespacesPodSecurityStandards);
        is_relaxed && self.spec.host_users() == Some(false)
    }

    fn offenders(
        &self,
        pod: Option<SecurityContext<'a>>,
        offends: impl Fn(PodContainer<'a>) -> bool,
    ) -> Option<Offenders<'a>> {
        let containers: Vec<PodContainer> = self.containers.iter().copied().filter(|it| offends(*it)).collect();
        if pod.is_none() && containers.is_empty() {
            return None;
        }
        Some(Offenders { pod, containers })
    }
}

impl<'a> Offenders<'a> {
    /// The `securityContext` of each.
    pub(crate) fn contexts(&self) -> impl Iterator<Item = SecurityContext<'a>> {
        self.pod.into_iter().chain(self.containers.iter().map(|container| container.context))
    }

    /// The path of that field in each, such as `spec.containers[0].securityContext.privileged`.
    pub(crate) fn fields(&self, field: &str) -> Vec<String> {
        let mut fields = Vec::new();
        if self.pod.is_some() {
            fields.push(format!("spec.{field}"));
        }
        fields.extend(self.containers.iter().map(|container| format!("{}.{field}", container.path)));
        fields
    }

    /// "uses" or "use", as their number asks.
    pub(crate) fn uses(&self) -> &'static str {
        verb_uses(self.containers.len())
    }
}

impl fmt::Display for Offenders<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<&str> = self.containers.iter().map(|it| it.container.name()).collect();
        match (self.pod, names.as_slice()) {
            (Some(_), []) => f.write_str("pod"),
            (Some(_), _) => write!(f, "pod and {}", list_of("container", &names)),
            (None, _) => f.write_str(&list_of("container", &names)),
        }
    }
}
