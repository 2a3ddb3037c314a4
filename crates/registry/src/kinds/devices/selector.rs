//! The CEL expressions that select devices. The server compiles them and limits their cost; the scheduler runs them.
//!
//! Upstream: `staging/src/k8s.io/dynamic-resource-allocation/cel`.

use super::{MOST_ITEMS, each};
use crate::check::FieldCheck;
use kadmit_api::{
    Features, Gate,
    field::{Path, Problem},
    view::List,
    views::resource_v1::DeviceSelector,
};
use kadmit_cel::{Environment, Extent, Type};

const MOST_BYTES: usize = 10 << 10;
const MOST_COST: u64 = 1_000_000;

pub(super) fn validate_all(selectors: List<DeviceSelector>, at: Path, check: &mut FieldCheck) {
    each(selectors, MOST_ITEMS, at, check, |selector, at, check| match selector.cel().present() {
        Some(cel) => validate(cel.expression(), at.child("cel.expression"), check),
        None => check.required(at.child("cel"), ""),
    });
}

fn validate(expression: &str, at: Path, check: &mut FieldCheck) {
    if expression.len() > MOST_BYTES {
        return check.add(at, Problem::TooLong(MOST_BYTES), "");
    }
    let features = check.context.features;
    let extent = device_extent();
    let environment = Environment::new(features).with("device", device_type(features)).with_bindings();
    match environment.with_extent(Some(&extent)).compile(expression, &[]) {
        Err(error) => check.compile_error(at, expression, &error),
        Ok(program) if ![Type::Bool, Type::ANY].contains(program.result()) => {
            let why = format!("must evaluate to bool or the unknown type, not {}", program.result());
            check.invalid(at, expression, why);
        }
        Ok(program) if program.max_cost() > MOST_COST => check.forbidden(at, "too complex, exceeds cost limit"),
        Ok(_) => {}
    }
}

fn device_type(features: &Features) -> Type {
    let by_domain_and_name = |value| Type::map(Type::String, Type::map(Type::String, value));
    let mut fields = vec![
        ("driver", Type::String),
        ("attributes", by_domain_and_name(Type::ANY)),
        ("capacity", by_domain_and_name(Type::QUANTITY)),
    ];
    if features.on(Gate::DRAConsumableCapacity) {
        fields.push(("allowMultipleAllocations", Type::Bool));
    }
    Type::object("kubernetes.DRADevice", fields)
}

fn device_extent() -> Extent {
    let sized = |size| Extent { size, ..Extent::default() };
    let map_of = |value| Extent { inner: Some(Box::new(value)), bounds_selection: true, ..sized(32) };
    let properties = [
        ("driver".to_owned(), sized(63)),
        ("attributes".to_owned(), map_of(map_of(sized(64)))),
        ("capacity".to_owned(), map_of(map_of(sized(0)))),
    ];
    Extent { properties: properties.into(), ..Extent::default() }
}
