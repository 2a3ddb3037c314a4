//! The PodSecurityPolicy plugin, which Kubernetes removed in 1.25. Unlike PodSecurity it changes pods, and it chooses
//! among policies by who may `use` them.
//!
//! Upstream: `plugin/pkg/admission/security/podsecuritypolicy`.

mod defaults;
mod profiles;
mod violations;
mod volumes;

use kadmit_admission::{About, Cluster, Phase, Plugin, Registration, Request, Verdict};
use kadmit_api::{
    Access, Editor, Status, User, View,
    field::Errors,
    go,
    view::{Stored, metadata, metadata_mut},
    views::{
        core_v1::{Pod, PodMut},
        policy_v1beta1::PodSecurityPolicy,
    },
};
use serde_json::Value;
use std::sync::Arc;

/// The plugin.
pub const POD_SECURITY_POLICY: Registration = Registration {
    name: "PodSecurityPolicy",
    about: About {
        purpose: "Holds each pod to a PodSecurityPolicy that its creator or its service account may `use`. \
                  PodSecurity replaced it.",
        reads: "Every PodSecurityPolicy, and the authorizer. One that changes nothing wins, and otherwise the \
                first by name.",
        changes: "A new pod's security contexts, seccomp and AppArmor profiles and `runtimeClassName`, and the \
                  annotation `kubernetes.io/psp`.",
        refuses: "A pod that no usable policy admits, and every pod while there is no policy.",
    },
    start: |_| Ok(Arc::new(PodSecurityPolicyPlugin)),
};

const ANNOTATION: &str = "kubernetes.io/psp";

struct PodSecurityPolicyPlugin;

impl Plugin for PodSecurityPolicyPlugin {
    fn name(&self) -> &str {
        POD_SECURITY_POLICY.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Mutating, Phase::Validating]
    }

    fn mutate(&self, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        if !request.creates::<Pod>() {
            return Ok(());
        }
        let (policy, mut pod) = choose(Phase::Mutating, request, cluster)?;
        request.annotate("podsecuritypolicy.policy.k8s.io/admit-policy", &policy);
        metadata_mut(&mut pod).annotations().insert(ANNOTATION, policy);
        request.object = Some(Arc::new(pod));
        Ok(())
    }

    fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        if request.writes() && request.is::<Pod>() && !request.only_serves_garbage_collection() {
            let (policy, _) = choose(Phase::Validating, request, cluster)?;
            request.annotate("podsecuritypolicy.policy.k8s.io/validate-policy", policy);
        }
        Ok(())
    }
}

/// The policy that admits the pod, and the pod with that policy's defaults. When validating, it must have them already.
fn choose(phase: Phase, request: &Request, cluster: &dyn Cluster) -> Result<(String, Value), Status> {
    let sent: &Value = request.view();
    let mut policies = cluster.list(PodSecurityPolicy::RESOURCE, "");
    if policies.is_empty() {
        request.because("there is no PodSecurityPolicy");
        return Err(request.forbidden("PodSecurityPolicy: no providers available to validate pod request"));
    }
    // The policy that admitted the pod is asked first to validate it.
    if phase == Phase::Validating
        && let Some(admitted_by) = metadata(sent).annotations().get(ANNOTATION)
    {
        policies.sort_by_key(|policy| metadata(policy).name() != admitted_by);
    }

    let mut first_to_change = None;
    let mut errors = Errors::default();
    let mut refusers = 0;
    for policy in policies.iter().map(|policy| PodSecurityPolicy::of(policy)) {
        let name = policy.metadata().name();
        if !may_use(name, request, cluster) {
            request
                .because(format_args!("neither the user nor the service account may use PodSecurityPolicy `{name}`"));
            continue;
        }
        let mut pod = sent.clone();
        defaults::fill_in(policy, PodMut::of(&mut pod));
        let found = violations::find(policy, Pod::of(&pod));
        if !found.is_empty() {
            request.because_object(policy.json(), "refuses the pod");
            errors.0.extend(found.0);
            refusers += 1;
        } else if pod == *sent {
            request.because_object(policy.json(), "admits the pod as it is");
            return Ok((name.to_owned(), pod));
        } else if phase == Phase::Mutating {
            first_to_change.get_or_insert((name.to_owned(), pod));
        } else {
            request.because_object(policy.json(), "would have to change the pod");
        }
    }

    if let Some((name, pod)) = first_to_change {
        request.because(format_args!("PodSecurityPolicy `{name}` is the first to admit the pod, with its defaults"));
        return Ok((name, pod));
    }
    if refusers > 1 {
        request.note(
            "kube-apiserver lists the errors of several PodSecurityPolicies in any order; kadmit \
            goes by name",
        );
    }
    let verb = if phase == Phase::Mutating { "admit" } else { "validate" };
    let errors = go::list(errors.0.iter().map(|error| error.message(cluster.features())));
    Err(request.forbidden(format_args!("PodSecurityPolicy: unable to {verb} pod: {errors}")))
}

/// Whether the sender, or else the pod's service account, may `use` the policy.
fn may_use(name: &str, request: &Request, cluster: &dyn Cluster) -> bool {
    let namespace = request.namespace.as_str();
    let is_allowed = |user: &User| {
        ["policy", "extensions"].into_iter().any(|group| {
            let resource = "podsecuritypolicies";
            let access = Access { verb: "use", group, resource, namespace, name, ..Access::default() };
            cluster.authorize(user, &access).allowed
        })
    };
    if is_allowed(request.user) {
        return true;
    }

    let account = request.view::<Pod>().spec().service_account_name();
    let mut account = User::impersonated(&format!("system:serviceaccount:{namespace}:{account}"), Vec::<String>::new());
    // The account has not been authenticated, so a right of `system:authenticated` is not its own.
    account.groups.retain(|group| group.starts_with("system:serviceaccounts"));
    account.service_account().is_some() && is_allowed(&account)
}
