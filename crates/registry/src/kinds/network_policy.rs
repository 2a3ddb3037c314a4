//! NetworkPolicies.
//!
//! Upstream: `pkg/apis/networking/validation`, `pkg/registry/networking/networkpolicy`.

use crate::{
    Context,
    check::{FieldCheck, SPEC, quoted},
    formats, ip,
    rules::{GenerationRule, MORE_VALIDATED_ONCE, Rules, copy_field},
};
use kadmit_api::{
    Change, Editor, Features, Gate, Release, View,
    field::Path,
    go, names,
    view::{IntOrString, List, read},
    views::networking_v1::*,
};
use serde_json::Value;

/// The error about a range of ports quotes its end. Case: `versions/v1-37-changes`.
const END_PORT_IS_QUOTED: Change = Change::since(Release::V1_37);

/// Each list of rules, with the field that holds a rule's peers.
const DIRECTIONS: [(&str, &str); 2] = [("ingress", "from"), ("egress", "to")];

pub(super) static RULES: Rules = Rules {
    generation: GenerationRule::ExactSpec,
    keeps_sent_status: status_is_gated,
    default,
    prepare_status: |object, old, context| {
        if status_is_gated(Some(old), context.features) {
            copy_field(object, old, "status");
        }
    },
    validates_twice: |features| !features.has(MORE_VALIDATED_ONCE),
    validate,
    warnings,
    ..Rules::NONE
};

/// Only 1.24 has a status. While its gate is off, the object itself can write it and the subresource cannot.
/// Case: `versions/corners-1-24`.
fn status_is_gated(old: Option<&Value>, features: &Features) -> bool {
    !features.on(Gate::NetworkPolicyStatus)
        && old.is_none_or(|old| go::is_empty(NetworkPolicy::of(old).status().json()))
}

fn default(object: &mut Value, _: &Features) {
    let mut policy = NetworkPolicyMut::of(object);
    let mut spec = policy.spec();
    let types = if spec.view().egress().is_empty() { &["Ingress"][..] } else { &["Ingress", "Egress"] };
    spec.policy_types().or(types);
    for mut rule in spec.ingress().each() {
        for mut port in rule.ports().each() {
            port.protocol().or("TCP");
        }
    }
    for mut rule in spec.egress().each() {
        for mut port in rule.ports().each() {
            port.protocol().or("TCP");
        }
    }
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let spec = NetworkPolicy::of(object).spec();
    check.metadata_or_update(object, old, names::dns_subdomain);
    check.selector(SPEC.child("podSelector"), spec.pod_selector());
    for (direction, peers) in DIRECTIONS {
        for (index, rule) in read::<List<&Value>>(spec.json(), direction).iter().enumerate() {
            let at = SPEC.item(direction, index);
            for (index, it) in read::<List<NetworkPolicyPort>>(rule, "ports").iter().enumerate() {
                port(it, at.item("ports", index), check);
            }
            for (index, it) in read::<List<NetworkPolicyPeer>>(rule, peers).iter().enumerate() {
                peer(it, at.item(peers, index), check);
            }
        }
    }

    if spec.policy_types().len() > 2 {
        return check.invalid(
            SPEC.child("policyTypes"),
            quoted(spec.policy_types().json()),
            "may not specify more than two policyTypes",
        );
    }

    for (index, type_) in spec.policy_types().iter().enumerate() {
        check.one_of(SPEC.item("policyTypes", index), type_, &["Ingress", "Egress"]);
    }
}

fn port(port: NetworkPolicyPort, at: Path, check: &mut FieldCheck) {
    check.one_of(at.child("protocol"), port.protocol(), &["TCP", "UDP", "SCTP"]);
    let end = port.end_port();
    let end_at = at.child("endPort");
    match port.port() {
        Some(IntOrString::Int(first)) => {
            check.port(at.child("port"), first);
            if end.is_some_and(|end| end < first) {
                let shown = check.since(END_PORT_IS_QUOTED, end, Some(first));
                check.invalid(end_at, shown, "must be greater than or equal to `port`");
            }
            check.port(end_at, end);
        }
        Some(IntOrString::String(name)) => {
            if end.is_some() {
                check.invalid(end_at, end, "may not be specified when `port` is non-numeric");
            }
            check.format(at.child("port"), name, formats::port_name);
        }
        None if end.is_some() => check.invalid(end_at, end, "may not be specified when `port` is not specified"),
        None => {}
    }
}

fn peer(peer: NetworkPolicyPeer, at: Path, check: &mut FieldCheck) {
    check.selector(at.child("podSelector"), peer.pod_selector());
    check.selector(at.child("namespaceSelector"), peer.namespace_selector());
    let selects = peer.pod_selector().present().or(peer.namespace_selector().present()).is_some();
    match peer.ip_block().present() {
        None if !selects => check.required(at, "must specify a peer"),
        None => {}
        Some(it) => {
            block(it, at.child("ipBlock"), check);
            if selects {
                check.forbidden(at, "may not specify both ipBlock and another peer");
            }
        }
    }
}

fn block(block: IPBlock, at: Path, check: &mut FieldCheck) {
    const FORMERLY: &str = "not a valid CIDR";
    if !check.given(at.child("cidr"), block.cidr()) {
        return;
    }
    let Some(network) = check.cidr(at.child("cidr"), block.cidr(), FORMERLY) else { return };
    for (index, text) in block.except().iter().enumerate() {
        let part = check.cidr(at.item("except", index), text, FORMERLY);
        if part.is_none() && !check.has(ip::ONE_CIDR_MESSAGE) {
            return;
        } else if part.is_some_and(|part| !network.contains(part.nth(0)) || part.prefix <= network.prefix) {
            check.invalid(at.item("except", index), text, "must be a strict subset of `cidr`");
        }
    }
}

fn warnings(object: &Value, _: Option<&Value>, context: &Context) -> Vec<String> {
    let mut warnings = Vec::new();
    for (direction, peers) in DIRECTIONS {
        for (index, rule) in read::<List<&Value>>(NetworkPolicy::of(object).spec().json(), direction).iter().enumerate()
        {
            let at = SPEC.item(direction, index);
            for (index, peer) in read::<List<NetworkPolicyPeer>>(rule, peers).iter().enumerate() {
                let at = at.item(peers, index);
                let block = peer.ip_block();
                warnings.extend(ip::cidr_warning(at.child("ipBlock.cidr"), block.cidr(), context.features));
                for (index, part) in block.except().iter().enumerate() {
                    warnings.extend(ip::cidr_warning(at.item("ipBlock.except", index), part, context.features));
                }
            }
        }
    }
    warnings
}
