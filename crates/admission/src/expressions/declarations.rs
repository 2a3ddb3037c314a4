//! The types of `request` and `namespaceObject`. Unlike `object`, a field that they lack is found when a policy is
//! written.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/cel/compile.go`.

use kadmit_cel::Type;
use std::sync::LazyLock;

pub(super) static REQUEST: LazyLock<Type> = LazyLock::new(|| {
    let kind = object("GroupVersionKind", &["group", "version", "kind"], []);
    let resource = object("GroupVersionResource", &["group", "version", "resource"], []);
    let user = [("groups", strings()), ("extra", Type::map(Type::String, strings()))];
    object(
        "AdmissionRequest",
        &["subResource", "requestSubResource", "name", "namespace", "operation"],
        [
            ("kind", kind.clone()),
            ("resource", resource.clone()),
            ("requestKind", kind),
            ("requestResource", resource),
            ("userInfo", object("UserInfo", &["username", "uid"], user)),
            ("dryRun", Type::Bool),
            ("options", Type::Dyn),
        ],
    )
});

/// Upstream declares `UID` where objects have `uid`, so neither can be read.
pub(super) static NAMESPACE: LazyLock<Type> = LazyLock::new(|| {
    let metadata = object(
        "NamespaceMetadata",
        &["name", "generateName", "namespace", "UID", "resourceVersion"],
        [
            ("labels", Type::map(Type::String, Type::String)),
            ("annotations", Type::map(Type::String, Type::String)),
            ("creationTimestamp", Type::TIMESTAMP),
            ("deletionTimestamp", Type::TIMESTAMP),
            ("deletionGracePeriodSeconds", Type::Int),
            ("generation", Type::Int),
            ("finalizers", strings()),
        ],
    );
    let condition = object(
        "NamespaceCondition",
        &["status", "type", "message", "reason"],
        [("lastTransitionTime", Type::TIMESTAMP)],
    );
    let spec = object("NamespaceSpec", &[], [("finalizers", strings())]);
    let status = object("NamespaceStatus", &["phase"], [("conditions", Type::list(condition))]);
    object("Namespace", &[], [("metadata", metadata), ("spec", spec), ("status", status)])
});

fn object<const N: usize>(name: &str, texts: &[&'static str], others: [(&'static str, Type); N]) -> Type {
    Type::object(&format!("kubernetes.{name}"), texts.iter().map(|field| (*field, Type::String)).chain(others))
}

fn strings() -> Type {
    Type::list(Type::String)
}
