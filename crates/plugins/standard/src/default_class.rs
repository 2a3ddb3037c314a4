//! Gives a claim the default StorageClass, and an Ingress the default IngressClass.
//!
//! Upstream: `plugin/pkg/admission/storage/storageclass/setdefault`,
//! `plugin/pkg/admission/network/defaultingressclass`.

use crate::stateless;
use kadmit_admission::{About, Cluster, Registration, Request, Verdict};
use kadmit_api::{
    Change, Release, Status,
    view::{Stored, metadata},
    views::{
        core_v1::{PersistentVolumeClaim, PersistentVolumeClaimMut},
        networking_v1::{Ingress, IngressClass, IngressMut},
        storage_v1::StorageClass,
    },
};

/// The DefaultStorageClass plugin.
pub const DEFAULT_STORAGE_CLASS: Registration = Registration {
    name: "DefaultStorageClass",
    about: About {
        purpose: "Gives a claim that names no StorageClass the default one.",
        reads: "The StorageClasses annotated `storageclass.kubernetes.io/is-default-class: \"true\"`. The newest wins.",
        changes: "A new PersistentVolumeClaim's `storageClassName`.",
        refuses: "In 1.24, such a claim while there are several defaults.",
    },
    start: |_| stateless::mutating(DEFAULT_STORAGE_CLASS.name, mutate_claim),
};

/// The DefaultIngressClass plugin.
pub const DEFAULT_INGRESS_CLASS: Registration = Registration {
    name: "DefaultIngressClass",
    about: About {
        purpose: "Gives an Ingress that names no IngressClass the default one.",
        reads: "The IngressClasses annotated `ingressclass.kubernetes.io/is-default-class: \"true\"`. The newest wins.",
        changes: "A new Ingress's `ingressClassName`.",
        refuses: "In 1.24, such an Ingress while there are several defaults.",
    },
    start: |_| stateless::mutating(DEFAULT_INGRESS_CLASS.name, mutate_ingress),
};

/// In 1.24 several default classes are an error. Case: `versions/v1-24-several-default-classes`.
const NEWEST_DEFAULT_WINS: Change = Change::since(Release::V1_29);

struct Classes {
    kind: &'static str,
    resource: &'static str,
    annotations: &'static [&'static str],
    too_many: &'static str,
}

const STORAGE: Classes = Classes {
    kind: "StorageClass",
    resource: StorageClass::RESOURCE,
    annotations: &["storageclass.kubernetes.io/is-default-class", "storageclass.beta.kubernetes.io/is-default-class"],
    too_many: "default StorageClasses were found",
};

const INGRESS: Classes = Classes {
    kind: "IngressClass",
    resource: IngressClass::RESOURCE,
    annotations: &["ingressclass.kubernetes.io/is-default-class"],
    too_many: "default IngressClasses were found, only 1 allowed",
};

fn mutate_claim(request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    let Some(claim) = request.creating::<PersistentVolumeClaim>() else { return Ok(()) };
    if crate::claim_resize::storage_class(claim).is_none() {
        let class = STORAGE.default(request, cluster)?;
        if let Some(mut claim) = request.edit::<PersistentVolumeClaimMut>() {
            claim.spec().storage_class_name().set(class);
        }
    }
    Ok(())
}

fn mutate_ingress(request: &mut Request, cluster: &dyn Cluster) -> Verdict {
    let Some(ingress) = request.creating::<Ingress>() else { return Ok(()) };
    let is_annotated = ingress.metadata().annotations().contains_key("kubernetes.io/ingress.class");
    if !is_annotated && ingress.spec().ingress_class_name().is_none() {
        let class = INGRESS.default(request, cluster)?;
        if let Some(mut ingress) = request.edit::<IngressMut>() {
            ingress.spec().ingress_class_name().set(class);
        }
    }
    Ok(())
}

impl Classes {
    /// The name of the newest default or, of those made in the same second, the first.
    fn default(&self, request: &Request, cluster: &dyn Cluster) -> Result<Option<String>, Status> {
        let mut defaults = cluster.list(self.resource, "");
        defaults.retain(|class| {
            let annotations = metadata(class).annotations();
            self.annotations.iter().any(|key| annotations.get(key) == Some("true"))
        });
        let kind = self.kind;
        let count = defaults.len();
        if count > 1 && !cluster.features().has(NEWEST_DEFAULT_WINS) {
            return Err(request.forbidden(Status::internal(format_args!("{count} {}", self.too_many))));
        }
        let Some(newest) = defaults.iter().rev().max_by_key(|class| metadata(class).creation_timestamp()) else {
            request.because(format_args!("no {kind} is marked as the default"));
            return Ok(None);
        };
        if count == 1 {
            request.because_object(newest, "is the default");
        } else {
            request.because_object(newest, format_args!("is the newest of {count} defaults"));
        }
        Ok(Some(metadata(newest).name().to_owned()))
    }
}
