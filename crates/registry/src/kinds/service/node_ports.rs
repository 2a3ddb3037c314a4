//! The ports that a Service holds on every node.
//!
//! Upstream: `pkg/registry/core/service/storage/alloc.go`.

use super::{has_health_check, has_node_ports};
use crate::{Context, check::SPEC};
use kadmit_api::{Change, Release, Status, field::Errors, view::Stored, views::core_v1::*};
use std::collections::BTreeSet;

/// A load balancer that allocates no node ports loses those that an update leaves out.
/// Case: `random/node-ports-and-selectors`.
const KEEPS_ONLY_AUTOMATIC: Change = Change::since(Release::V1_30);

pub(super) fn term(port: i64) -> String {
    format!("port:{port}")
}

pub(super) fn held(spec: ServiceSpec<'_>) -> impl Iterator<Item = i64> {
    spec.ports().iter().map(ServicePort::node_port).chain([spec.health_check_node_port()]).filter(|port| *port != 0)
}

pub(super) fn allocate(
    spec: &mut ServiceSpecMut,
    old: Option<ServiceSpec>,
    context: &Context,
    errors: &mut Errors,
) -> Result<(), Status> {
    if !has_node_ports(spec.view()) {
        return Ok(());
    }
    if let Some(old) = old {
        keep_stored(spec, old, context);
    }

    let mut pool = Pool { context, own: old.into_iter().flat_map(held).collect(), asked: held(spec.view()).collect() };
    let automatic = is_automatic(spec.view());
    let mut exposed = BTreeSet::new();
    // Two protocols of one port share a node port.
    let mut shared: Vec<Mapping> = Vec::new();
    let mut asked: Vec<Mapping> =
        spec.view().ports().iter().map(|it| Mapping { port: it.port(), node_port: it.node_port() }).collect();
    asked.retain(|mapping| mapping.node_port != 0);
    for (index, mut port) in spec.ports().each().enumerate() {
        let number = port.view().port();
        let mut wanted = port.view().node_port();
        let sibling = |known: &[Mapping]| known.iter().find(|it| it.port == number).map(|it| it.node_port);
        if wanted == 0 && automatic {
            wanted = match sibling(&shared).or(sibling(&asked)) {
                Some(node_port) if old.is_none() => node_port,
                _ => pool.free()?,
            };
        } else if wanted == 0 {
            continue;
        }
        let repeated = old.is_none() && shared.iter().any(|it| it.node_port == wanted && it.port != number);
        let mut refusal = pool.refusal(wanted);
        if refusal.is_none() && repeated {
            refusal = Some(TAKEN.to_owned());
        }
        if let Some(why) = refusal {
            errors.invalid(SPEC.item("ports", index).child("nodePort"), wanted, why);
            return Ok(());
        }
        if old.is_some() && !exposed.insert((port.view().protocol().to_owned(), wanted)) {
            return Err(Status::bare(format!("duplicate nodePort: {{{} {wanted}}}", port.view().protocol())));
        }
        shared.push(Mapping { port: number, node_port: wanted });
        port.node_port().set(wanted);
    }

    match spec.view().health_check_node_port() {
        _ if !has_health_check(spec.view()) || old.is_some_and(has_health_check) => {}
        0 => spec.health_check_node_port().set(pool.free()?),
        wanted => {
            let is_own_node_port = shared.iter().any(|mapping| mapping.node_port == wanted);
            let refusal = if is_own_node_port { Some(TAKEN.to_owned()) } else { pool.refusal(wanted) };
            if let Some(why) = refusal {
                return Err(Status::internal(format_args!(
                    "failed to allocate requested HealthCheck NodePort {wanted}: {why}"
                )));
            }
        }
    }
    Ok(())
}

/// An update that leaves a node port out keeps the one of the port of that name.
fn keep_stored(spec: &mut ServiceSpecMut, old: ServiceSpec, context: &Context) {
    let asked: Vec<i64> = held(spec.view()).collect();
    let keeps = !context.features.has(KEEPS_ONLY_AUTOMATIC) || is_automatic(old) && is_automatic(spec.view());
    if keeps {
        for mut port in spec.ports().each() {
            let stored = old.ports().iter().find(|it| it.name() == port.view().name()).map(ServicePort::node_port);
            port.node_port().or(stored.filter(|number| !asked.contains(number)));
        }
    }
    if has_health_check(spec.view()) {
        spec.health_check_node_port().or(old.health_check_node_port());
    }
}

fn is_automatic(spec: ServiceSpec) -> bool {
    spec.allocate_load_balancer_node_ports() != Some(false) || spec.type_() == "NodePort"
}

const TAKEN: &str = "provided port is already allocated";

struct Mapping {
    port: i64,
    node_port: i64,
}

struct Pool<'a> {
    context: &'a Context<'a>,
    /// What the stored Service holds.
    own: BTreeSet<i64>,
    /// What this request names or was given.
    asked: BTreeSet<i64>,
}

impl Pool<'_> {
    /// A dry run does not look at the range. Case: `gaps/service-rules`.
    fn refusal(&self, port: i64) -> Option<String> {
        let range = &self.context.settings.service_node_ports;
        if self.own.contains(&port) {
            None
        } else if !range.contains(&port) && !self.context.dry_run {
            Some(format!(
                "provided port is not in the valid range. The range of valid ports is {}-{}",
                range.start(),
                range.end()
            ))
        } else if self.context.objects.find(Service::RESOURCE, &term(port)).is_empty() {
            None
        } else {
            Some(TAKEN.to_owned())
        }
    }

    /// The low ports are left for last, for those who ask for a number.
    fn free(&mut self) -> Result<i64, Status> {
        let (first, last) = self.context.settings.service_node_ports.clone().into_inner();
        let upper = first + ((last - first + 1) / 32).clamp(16, 128);
        let start = upper + (self.context.objects.random() % (last - upper + 1).max(1) as u64) as i64;
        let is_free =
            |port: &i64| !self.asked.contains(port) && !self.own.contains(port) && self.refusal(*port).is_none();
        let port = (start..=last).chain((first..start).rev()).find(is_free);
        self.asked.extend(port);
        port.ok_or_else(|| Status::internal("failed to allocate a nodePort: range is full"))
    }
}
