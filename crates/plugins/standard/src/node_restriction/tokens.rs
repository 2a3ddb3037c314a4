//! A kubelet may have a token only for a pod that it runs, and only for an audience that the pod's volumes ask for.

use kadmit_admission::{Cluster, Request, Verdict};
use kadmit_api::{
    Access, Gate, View,
    go::quote,
    pod,
    view::Stored,
    views::{
        authentication_v1::TokenRequest,
        core_v1::{PersistentVolume, PersistentVolumeClaim, Pod},
        storage_v1::CSIDriver,
    },
};

pub fn check(node: &str, request: &Request, cluster: &dyn Cluster) -> Verdict {
    let spec = request.view::<TokenRequest>().spec();
    let bound = spec.bound_object_ref();
    if (bound.api_version(), bound.kind()) != ("v1", "Pod") || bound.name().is_empty() {
        return Err(request.forbidden("node requested token not bound to a pod"));
    } else if bound.uid().is_empty() {
        return Err(request.forbidden("node requested token with a pod binding without a uid"));
    }
    let pod = super::pods::existing(bound.name(), request, cluster)?;
    let pod = Pod::of(&pod);
    if bound.uid() != pod.metadata().uid() {
        return Err(request.forbidden(format_args!(
            "the UID in the bound object reference ({}) does not match the UID in record. The object might have been deleted and then recreated",
            bound.uid()
        )));
    } else if pod.spec().node_name() != node {
        return Err(request.forbidden("node requested token bound to a pod scheduled on a different node"));
    } else if !cluster.features().on(Gate::ServiceAccountNodeAudienceRestriction) {
        return Ok(());
    } else if spec.audiences().len() > 1 {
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

fn needs_audience(pod: Pod, audience: &str, cluster: &dyn Cluster) -> bool {
    let volumes = pod.spec().volumes();
    let mut tokens =
        volumes.iter().flat_map(|it| it.projected().sources()).filter_map(|it| it.service_account_token().present());
    let inline = volumes.iter().map(|volume| volume.csi().driver().to_owned());
    let claimed = pod::claims(pod).filter_map(|name| {
        let claim = cluster.get(PersistentVolumeClaim::RESOURCE, pod.metadata().namespace(), &name)?;
        let volume =
            cluster.get(PersistentVolume::RESOURCE, "", PersistentVolumeClaim::of(&claim).spec().volume_name())?;
        Some(PersistentVolume::of(&volume).spec().csi().driver().to_owned())
    });
    let mut drivers = inline.chain(claimed).filter_map(|name| cluster.get(CSIDriver::RESOURCE, "", &name));
    tokens.any(|token| token.audience() == audience)
        || drivers
            .any(|driver| CSIDriver::of(&driver).spec().token_requests().iter().any(|it| it.audience() == audience))
}
