//! A kubelet may have a token only for a pod that it runs, and only for an audience that the pod's volumes ask for.
//!
//! Upstream: `plugin/pkg/admission/noderestriction/admission.go`.

use kadmit_admission::{Cluster, Request, Verdict};
use kadmit_api::{
    Access, Gate, View,
    go::quote,
    pod,
    view::Stored,
    views::{
        authentication_v1::TokenRequest,
        core_v1::{PersistentVolume, PersistentVolumeClaim, Pod, Volume},
        storage_v1::CSIDriver,
    },
};

pub fn check(node: &str, request: &Request, cluster: &dyn Cluster) -> Verdict {
    let spec = request.view::<TokenRequest>().spec();
    let bound = spec.bound_object_ref();
    if (bound.api_version(), bound.kind()) != ("v1", "Pod") || bound.name().is_empty() {
        return Err(request.forbidden("node requested token not bound to a pod"));
    }
    if bound.uid().is_empty() {
        return Err(request.forbidden("node requested token with a pod binding without a uid"));
    }

    let pod = super::pods::existing(bound.name(), request, cluster)?;
    let pod = Pod::of(&pod);
    if bound.uid() != pod.metadata().uid() {
        return Err(request.forbidden(format_args!(
            "the UID in the bound object reference ({}) does not match the UID in record. The object might have been \
             deleted and then recreated",
            bound.uid()
        )));
    }
    if pod.spec().node_name() != node {
        return Err(request.forbidden("node requested token bound to a pod scheduled on a different node"));
    }

    if !cluster.features().on(Gate::ServiceAccountNodeAudienceRestriction) {
        return Ok(());
    }
    if spec.audiences().len() > 1 {
        return Err(request.forbidden("node may only request 0 or 1 audiences"));
    }
    let audience = spec.audiences().get(0).unwrap_or_default();
    let user = request.user;
    let verb = "request-serviceaccounts-token-audience";
    let access =
        Access { verb, resource: audience, namespace: &request.namespace, name: &request.name, ..Access::default() };
    if needs_audience(pod, audience, cluster) || cluster.authorize(user, &access).allowed {
        return Ok(());
    }
    Err(request.forbidden(format_args!(
        "audience {} not found in pod spec volume, {} is not authorized to request tokens for this audience",
        quote(audience),
        user.username
    )))
}

/// Whether one of the pod's projected tokens, or the CSI driver of one of its volumes, is for that audience.
fn needs_audience(pod: Pod, audience: &str, cluster: &dyn Cluster) -> bool {
    let volumes = pod.spec().volumes();
    for source in volumes.iter().flat_map(|volume| volume.projected().sources()) {
        if source.service_account_token().present().is_some_and(|token| token.audience() == audience) {
            return true;
        }
    }

    let mut drivers: Vec<String> = volumes.iter().map(Volume::csi).map(|csi| csi.driver().to_owned()).collect();
    for claim in pod::claims(pod) {
        drivers.extend(driver_of_claim(pod.metadata().namespace(), &claim, cluster));
    }
    let mut drivers = drivers.iter().filter_map(|name| cluster.get(CSIDriver::RESOURCE, "", name));
    drivers.any(|driver| CSIDriver::of(&driver).spec().token_requests().iter().any(|it| it.audience() == audience))
}

fn driver_of_claim(namespace: &str, name: &str, cluster: &dyn Cluster) -> Option<String> {
    let claim = cluster.get(PersistentVolumeClaim::RESOURCE, namespace, name)?;
    let volume = cluster.get(PersistentVolume::RESOURCE, "", PersistentVolumeClaim::of(&claim).spec().volume_name())?;
    Some(PersistentVolume::of(&volume).spec().csi().driver().to_owned())
}
