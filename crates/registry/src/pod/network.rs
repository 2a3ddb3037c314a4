//! A pod's host ports, names and DNS.
//!
//! Upstream: `pkg/apis/core/validation`.

use crate::check::{FieldCheck, Seen, quoted};
use kadmit_api::{Change, Gate, Release, field::Path, names, views::core_v1::*};

/// Host ports are held against `hostNetwork` on their own, and a template may leave them out.
/// Case: `objects/pod-validation`.
const HOST_PORT_IS_BLAMED: Change = Change::since(Release::V1_29);
/// Errors about host aliases say which, and those about addresses give an example. Case: `objects/pod-validation`.
const ALIASES_ARE_INDEXED: Change = Change::since(Release::V1_30);

pub(super) fn host_port_conflicts<'a>(
    containers: impl Iterator<Item = Container<'a>>,
    at: Path,
    check: &mut FieldCheck,
) {
    let mut seen = Seen::new();
    for (container_index, container) in containers.enumerate() {
        for (index, port) in container.ports().iter().enumerate().filter(|(_, port)| port.host_port() != 0) {
            let protocol = port.protocol();
            let address = port.host_ip();
            let number = port.host_port();
            if seen.repeats((protocol, address, number)) {
                let at = at.index(container_index);
                check.duplicate(at.item("ports", index).child("hostPort"), format!("{protocol}/{address}/{number}"));
            }
        }
    }
}

pub(super) fn host_ports(spec: PodSpec, is_pod: bool, at: Path, check: &mut FieldCheck) {
    if spec.host_network() {
        for (container_index, container) in spec.containers().iter().enumerate() {
            let at = at.item("containers", container_index);
            for (index, port) in container.ports().iter().enumerate() {
                let at = at.item("ports", index);
                let outside = port.host_port();
                let inside = port.container_port();
                if outside == inside || outside == 0 && !is_pod {
                    continue;
                }
                if check.has(HOST_PORT_IS_BLAMED) {
                    check.invalid(
                        at.child("hostPort"),
                        outside,
                        "must match `containerPort` when `hostNetwork` is true",
                    );
                } else {
                    check.invalid(
                        at.child("containerPort"),
                        inside,
                        "must match `hostPort` when `hostNetwork` is true",
                    );
                }
            }
        }
    }
}

pub(super) fn dns(spec: PodSpec, at: Path, check: &mut FieldCheck) {
    let config = spec.dns_config();
    let on_its_own = spec.dns_policy() == "None";
    let servers = config.nameservers();
    let searches = config.searches();
    match config.present() {
        None if on_its_own => return check.required(at, "must provide `dnsConfig` when `dnsPolicy` is None"),
        None => return,
        Some(_) if on_its_own && servers.is_empty() => {
            return check.required(
                at.child("nameservers"),
                "must provide at least one DNS nameserver when `dnsPolicy` is None",
            );
        }
        Some(_) => {}
    }

    if servers.len() > 3 {
        check.invalid(at.child("nameservers"), quoted(servers.json()), "must not have more than 3 nameservers");
    }
    for (index, server) in servers.iter().enumerate() {
        address(server, at.item("nameservers", index), check);
    }
    let (paths, letters) = if check.on(Gate::ExpandedDNSConfig) { (32, 2048) } else { (6, 256) };
    if searches.len() > paths {
        check.invalid(
            at.child("searches"),
            quoted(searches.json()),
            format!("must not have more than {paths} search paths"),
        );
    }

    if searches.iter().map(|it| it.len() + 1).sum::<usize>() > letters + 1 {
        let why = format!("must not have more than {letters} characters (including spaces) in the search list");
        check.invalid(at.child("searches"), quoted(searches.json()), why);
    }
    let relaxed = check.on(Gate::RelaxedDNSSearchValidation);
    for (index, search) in searches.iter().enumerate().filter(|(_, search)| !relaxed || *search != ".") {
        let format = if relaxed { search_path } else { names::dns_subdomain };
        check.format(at.item("searches", index), search.strip_suffix('.').unwrap_or(search), format);
    }

    for (index, option) in config.options().iter().enumerate() {
        if option.name().is_empty() {
            check.required(at.item("options", index), "must not be empty");
        }
    }
}

fn search_path(path: &str) -> Vec<String> {
    let mut complaints = names::length(path, 253);
    let is_label = |label: &str| {
        let label = label.strip_prefix('_').unwrap_or(label).replace('_', "-");
        names::dns_subdomain(&label).is_empty()
    };
    if !path.split('.').all(is_label) {
        let rule = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '_', '-' or \
            '.', and must start and end with an alphanumeric character";
        let label = "_?[a-z0-9]([-_a-z0-9]*[a-z0-9])?";
        complaints.push(names::mismatch(rule, &format!("{label}(\\.{label})*"), &["example.com"]));
    }
    complaints
}

pub(super) fn hostname_override(spec: PodSpec, at: Path, check: &mut FieldCheck) {
    let Some(name) = spec.hostname_override() else { return };
    if spec.set_hostname_as_fqdn() == Some(true) {
        check.forbidden(at, "may not be specified when setHostnameAsFQDN is true");
    }
    if spec.host_network() {
        check.forbidden(at, "may not be specified when hostNetwork is true");
    }
    check.at_most_bytes(at, name, 64);
    check.format(at, name, names::dns_subdomain);
}

pub(super) fn host_aliases(spec: PodSpec, at: Path, check: &mut FieldCheck) {
    let indexed = check.has(ALIASES_ARE_INDEXED);
    for (index, alias) in spec.host_aliases().iter().enumerate() {
        let at = if indexed { at.item("hostAliases", index) } else { at.child("hostAliases") };
        address(alias.ip(), at.child("ip"), check);
        for (index, name) in alias.hostnames().iter().enumerate() {
            check.format(
                if indexed { at.item("hostnames", index) } else { at.child("hostnames") },
                name,
                names::dns_subdomain,
            );
        }
    }
}

fn address(text: &str, at: Path, check: &mut FieldCheck) {
    if check.has(ALIASES_ARE_INDEXED) {
        check.ip(at, text);
    } else if crate::ip::parse(text).is_none() {
        check.invalid(at, text, "must be valid IP address");
    }
}
