//! Endpoints, and the EndpointSlices that replace them.
//!
//! Upstream: `pkg/apis/{core,discovery}/validation`, `pkg/registry/{core/endpoint,discovery/endpointslice}`.

use crate::{
    Context,
    check::{FieldCheck, Seen, TextRule},
    ip,
    rules::{CREATES_ON_UPDATE, GenerationRule, Rules},
};
use kadmit_api::{
    Editor, Features, Gate, Resource, Status, View,
    field::Path,
    names,
    view::{List, read},
    views::{core_v1 as core, discovery_v1::*, discovery_v1beta1 as v1beta1},
};
use serde_json::Value;

const ROOT: Path = Path::new("");
const ZONE: &str = "topology.kubernetes.io/zone";

pub(super) static RULES: Rules =
    Rules { endpoint_options: CREATES_ON_UPDATE, default, validate, warnings, ..Rules::NONE };
pub(super) static SLICE: Rules = Rules {
    generation: GenerationRule::SpecAndLabels,
    default: default_slice,
    prepare: prepare_slice,
    validate: validate_slice,
    warnings: slice_warnings,
    convert: convert_slice,
    ..Rules::NONE
};

fn default(object: &mut Value, _: &Features) {
    for mut subset in core::EndpointsMut::of(object).subsets().each() {
        for mut port in subset.ports().each() {
            port.protocol().or("TCP");
        }
    }
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    super::validate_only_metadata(object, old, check);
    for (index, subset) in core::Endpoints::of(object).subsets().iter().enumerate() {
        let at = ROOT.item("subsets", index);
        if subset.addresses().is_empty() && subset.not_ready_addresses().is_empty() {
            check.required(at, "must specify `addresses` or `notReadyAddresses`");
        }
        for (field, addresses) in
            [("addresses", subset.addresses()), ("notReadyAddresses", subset.not_ready_addresses())]
        {
            for (index, address) in addresses.iter().enumerate() {
                let at = at.item(field, index);
                check.ip(at.child("ip"), address.ip());
                check.optional_format(at.child("hostname"), address.hostname(), names::dns_label);
                if let Some(name) = address.node_name() {
                    check.format(at.child("nodeName"), name, names::dns_subdomain);
                }
                check.routable_ip(at.child("ip"), address.ip());
            }
        }
        for (index, port) in subset.ports().iter().enumerate() {
            let at = at.item("ports", index);
            if subset.ports().len() > 1 || !port.name().is_empty() {
                check.required_format(at.child("name"), port.name(), names::dns_label);
            }
            check.port(at.child("port"), port.port());
            check.protocol(at.child("protocol"), port.protocol());
            if let Some(it) = port.app_protocol() {
                check.format(at.child("appProtocol"), it, names::qualified_name);
            }
        }
    }
}

fn warnings(object: &Value, _: Option<&Value>, context: &Context) -> Vec<String> {
    let mut warnings = Vec::new();
    for (subset, it) in core::Endpoints::of(object).subsets().iter().enumerate() {
        for (field, addresses) in [("addresses", it.addresses()), ("notReadyAddresses", it.not_ready_addresses())] {
            for (index, address) in addresses.iter().enumerate() {
                let at = format!("subsets[{subset}].{field}[{index}].ip");
                warnings.extend(ip::warning(Path::new(&at), address.ip(), context.features));
            }
        }
    }
    warnings
}

fn default_slice(object: &mut Value, _: &Features) {
    for mut port in EndpointSliceMut::of(object).ports().each() {
        port.name().or("");
        port.protocol().or("TCP");
    }
}

/// `v1` can read the old topology, and not write it.
fn prepare_slice(object: &mut Value, old: Option<&Value>, context: &Context) -> Result<(), Status> {
    if !context.features.on(Gate::PreferSameTrafficDistribution) {
        for mut endpoint in EndpointSliceMut::of(object).endpoints().each() {
            if let Some(mut hints) = endpoint.hints().present() {
                hints.for_nodes().clear();
            }
        }
    }
    if old.is_none_or(|old| EndpointSlice::of(old).endpoints() != EndpointSlice::of(object).endpoints()) {
        for mut it in EndpointSliceMut::of(object).endpoints().each() {
            it.deprecated_topology().clear();
        }
    }
    Ok(())
}

fn validate_slice(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let slice = EndpointSlice::of(object);
    let at = Path::new("endpoints");
    check.metadata(object, names::dns_subdomain);
    check.required_one_of(Path::new("addressType"), slice.address_type(), &["FQDN", "IPv4", "IPv6"]);
    let endpoints = |check: &mut FieldCheck| {
        if check.at_most_items(at, slice.endpoints().len(), 1000) {
            for (index, it) in slice.endpoints().iter().enumerate() {
                endpoint(it, slice.address_type(), at.index(index), check);
            }
        }
    };
    if !check.has(ip::WARNS_OF_FORM) {
        endpoints(check);
    }

    let mut seen = Seen::new();
    for (index, port) in slice.ports().iter().enumerate() {
        let at = ROOT.item("ports", index);
        let name = port.name().unwrap_or_default();
        check.optional_format(at.child("name"), name, names::dns_label);
        if seen.repeats(name) {
            check.duplicate(at.child("name"), name);
        }
        check.one_of(at.child("protocol"), port.protocol(), &["SCTP", "TCP", "UDP"]);
        if let Some(it) = port.app_protocol() {
            check.format(at.child("appProtocol"), it, names::qualified_name);
        }
    }

    if check.has(ip::WARNS_OF_FORM) {
        endpoints(check);
    }
    if let Some(old) = old {
        check.all_immutable(Path::new(""), object, old, &["addressType"]);
    }
}

fn endpoint(endpoint: Endpoint, type_: &str, at: Path, check: &mut FieldCheck) {
    if endpoint.addresses().is_empty() {
        check.required(at.child("addresses"), "must contain at least 1 address");
    }
    check.at_most_items(at.child("addresses"), endpoint.addresses().len(), 100);
    for (index, text) in endpoint.addresses().iter().enumerate() {
        let list_at = at.child("addresses");
        let at = at.item("addresses", index);
        match type_ {
            "IPv4" | "IPv6" if !check.has(ip::WARNS_OF_FORM) => {
                if ip::parse(text).map(ip::family) != Some(type_) {
                    check.invalid(at, text, format!("must be a valid {type_} address"));
                }
                check.routable_ip(at, text);
            }
            "IPv4" | "IPv6" => {
                let is_strict = type_ == "IPv6" || check.on(Gate::StrictIPCIDRValidation);
                let before = check.0.len();
                match check.ip_with(at, text, is_strict) {
                    Some(address) if check.0.len() == before && ip::family(address) != type_ => {
                        check.invalid(list_at, text, format!("must be an {type_} address"));
                    }
                    Some(_) if check.0.len() == before => check.routable_ip(at, text),
                    _ => {}
                }
            }
            "FQDN" => domain_name(text, at, check),
            _ => {}
        }
    }

    if let Some(name) = endpoint.node_name() {
        check.format(at.child("nodeName"), name, names::dns_subdomain);
    }
    if let Some(name) = endpoint.hostname() {
        check.format(at.child("hostname"), name, names::dns_label);
    }
    for (list, format) in [("forZones", names::label_value as TextRule), ("forNodes", names::dns_subdomain)] {
        let at = at.child("hints");
        let hints = read::<List<&Value>>(endpoint.hints().json(), list);
        let mut seen = Seen::new();
        if !check.at_most_items(at.child(list), hints.len(), 8) {
            return;
        }
        for (index, name) in hints.iter().map(|hint| read::<&str>(hint, "name")).enumerate() {
            if seen.repeats(name) {
                check.duplicate(at.item(list, index).child("name"), name);
            }
            check.format(at.item(list, index).child("name"), name, format);
        }
    }
}

fn domain_name(text: &str, at: Path, check: &mut FieldCheck) {
    if !check.given(at, text) {
        return;
    }
    let name = text.strip_suffix('.').unwrap_or(text);
    let complaints = names::dns_subdomain(name);
    if !complaints.is_empty() {
        check.invalid(at, name, complaints.join(","));
    } else if !name.contains('.') {
        check.invalid(at, name, "should be a domain with at least two segments separated by dots");
    } else if let Some(label) = name.split('.').find(|label| !names::dns_label(label).is_empty()) {
        check.invalid(at, label, names::dns_label(label).join(","));
    }
}

fn slice_warnings(object: &Value, old: Option<&Value>, context: &Context) -> Vec<String> {
    let slice = EndpointSlice::of(object);
    let mut warnings = Vec::new();
    if slice.address_type() == "FQDN" && old.is_none() && context.features.has(crate::node_labels::STORAGE_WARNS) {
        warnings.push("spec.addressType: FQDN endpoints are deprecated".to_owned());
    }
    for (endpoint, it) in slice.endpoints().iter().enumerate() {
        for (index, address) in it.addresses().iter().enumerate() {
            let at = format!("endpoints[{endpoint}].addresses[{index}]");
            warnings.extend(ip::warning(Path::new(&at), address, context.features));
        }
    }
    warnings
}

/// `v1beta1` has the zone inside the topology.
fn convert_slice(object: &mut Value, to: &Resource, _: &Features) {
    for mut endpoint in EndpointSliceMut::of(object).endpoints().each() {
        if to.version == "v1" {
            let topology = v1beta1::EndpointMut::of(endpoint.json()).topology().clear();
            endpoint.deprecated_topology().set(topology);
            let zone = endpoint.deprecated_topology().remove(ZONE);
            endpoint.zone().set(zone);
        } else {
            if let Some(zone) = endpoint.zone().clear() {
                endpoint.deprecated_topology().insert(ZONE, zone);
            }
            let topology = endpoint.deprecated_topology().clear();
            v1beta1::EndpointMut::of(endpoint.json()).topology().set(topology);
        }
    }
}
