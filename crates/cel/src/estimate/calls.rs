//! The most that each function could cost, and the size of what it gives. Any other costs one unit.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/cel/library/cost.go`.

use super::{Count, Estimate, Estimator, LIST_COST, UNBOUNDED};
use crate::{Type, types};
use cel::{
    IdedExpr,
    common::ast::{CallExpr, Expr, LiteralValue, operators},
};
use kadmit_api::{Change, Release};
use std::num::Saturating;

const ONE: Count = Saturating(1);
/// Parsing a quantity, an address or a version costs by the length of the text. Case: `versions/v1-29-rule-costs`.
const CHARGES_PARSING: Change = Change::since(Release::V1_30);
/// Two quantities, addresses or the like are equal or not for one unit. Case: `versions/v1-31-rule-costs`.
const COMPARES_OPAQUES: Change = Change::since(Release::V1_32);

impl Estimator<'_> {
    /// The receiver comes first. Where `dyn` leaves several signatures, the most expensive counts.
    pub(super) fn function(&self, call: &CallExpr, nodes: &[&IdedExpr], given: &[Estimate]) -> Estimate {
        let size = |at: usize| given.get(at).map_or(Saturating(0), Estimate::most);
        let of = |at: usize| self.type_of(nodes[at]);
        let may_be = |at: usize, name: &str| [Type::Dyn, Type::ANY].contains(of(at)) || of(at).name() == name;
        let all_may_be = |name: &str| (0..nodes.len()).all(|at| may_be(at, name));
        let are_texts = || all_may_be("string") || all_may_be("bytes");
        let search = || scan(size(0) + ONE) * times(size(1), 0.25);
        let item_size = || self.origins.item_size(given[0].origin).unwrap_or(UNBOUNDED);
        let is_member = nodes.len() > call.args.len();
        let (cost, size) = match call.func_name.as_str() {
            operators::EQUALS if self.compares_at_once(of(0), of(1)) => (ONE, None),
            operators::EQUALS if of(0).name() == "kubernetes.URL" && COMPARES_OPAQUES.is_in(self.release) => {
                (scan(given[1].size.unwrap_or(ONE)), None)
            }
            operators::EQUALS | operators::NOT_EQUALS => (scan(size(0).min(size(1))), None),
            operators::LESS | operators::LESS_EQUALS | operators::GREATER | operators::GREATER_EQUALS
                if are_texts() =>
            {
                (scan(size(0).min(size(1))), None)
            }
            operators::ADD if are_texts() => (scan(size(0) + size(1)), Some(size(0) + size(1))),
            operators::ADD if all_may_be(types::LIST) => (ONE, Some(size(0) + size(1))),
            operators::IN if may_be(1, types::LIST) => (size(1), None),
            "contains" | "intersects" if !is_member => (size(0) * size(1) + ONE, None),
            "equivalent" => (times(size(0) * size(1), 2.0) + ONE, None),
            "bytes" if may_be(0, "string") => (scan(size(0)), Some(size(0) * Saturating(4))),
            "string" if may_be(0, "bytes") => (scan(size(0)), Some(size(0))),
            "quote" => (scan(size(0)), Some((size(0) + ONE) * Saturating(2))),
            "format" => (scan(size(0)), None),
            "startsWith" | "endsWith" => (scan(size(1)), None),
            "contains" => (scan(size(0)) * scan(size(1)), None),
            "matches" if is_member => (search(), None),
            "find" | "findAll" => (search(), Some(size(0))),
            "url" if COMPARES_OPAQUES.is_in(self.release) => (scan(size(0)), Some(size(0))),
            "url" => (scan(size(0)), None),
            "lowerAscii" | "upperAscii" | "substring" | "trim" => (scan(size(0)), Some(size(0))),
            "slice" | "flatten" | "reverse" | "distinct" | "sort" | "range" => {
                return self.reshaping(&call.func_name, nodes, size(0));
            }
            "isSorted" | "sum" | "max" | "min" | "indexOf" | "lastIndexOf" | "includes" => {
                match of(0).parts(types::LIST) {
                    Some([Type::String | Type::Bytes]) => (size(0) * (scan(item_size()) + ONE), None),
                    Some(_) => (size(0), None),
                    None => (scan(size(0)), None),
                }
            }
            "replace" => (times(size(0), 0.2), Some(replaced(size(0), nodes[1], size(1), size(2)))),
            "split" => match nodes.get(2).map(|limit| &limit.expr) {
                Some(Expr::Literal(LiteralValue::Int(most))) => {
                    (times(size(0), 0.2), Some(Saturating(most.inner().cast_unsigned())))
                }
                _ => (times(size(0), 0.2), Some(size(0))),
            },
            "join" => {
                let items = of(0).parts(types::LIST).map_or(Saturating(0), |_| size(0) * item_size());
                let joined = items + size(1) * (size(0) - ONE);
                (scan(joined), Some(joined))
            }
            name @ ("containsIP" | "containsCIDR") => {
                let parsing = if may_be(1, "string") { scan(size(1)) } else { Saturating(0) };
                (parsing + Saturating(if name == "containsIP" { 4 } else { 7 }), None)
            }
            "quantity" | "isQuantity" | "semver" | "isSemver" | "ip" | "isIP" | "cidr" | "isCIDR"
                if !is_member && CHARGES_PARSING.is_in(self.release) =>
            {
                (scan(size(0)), None)
            }
            "isCanonical" if CHARGES_PARSING.is_in(self.release) => (times(size(0), 0.2), None),
            "validate" => (times(scan(size(1)), 32.0), None),
            _ => (ONE, None),
        };
        Estimate { size, ..Estimate::costing(cost) }
    }

    /// A function that makes a list. `size` is that of its receiver.
    fn reshaping(&self, name: &str, nodes: &[&IdedExpr], size: Count) -> Estimate {
        let number = |at: usize, otherwise: Count| match nodes.get(at).map(|node| &node.expr) {
            Some(Expr::Literal(LiteralValue::Int(number))) => {
                Saturating(u64::try_from(*number.inner()).unwrap_or_default())
            }
            _ => otherwise,
        };
        match name {
            "slice" => making_list(number(2, size) - number(1, Saturating(0)), 1.0),
            "range" => making_list(number(0, UNBOUNDED), 1.0),
            "flatten" if nodes.len() > 1 => making_list(size, number(1, UNBOUNDED).0 as f64),
            "distinct" => making_list(size * size, 2.0),
            "sort" => sorting(size, self.type_of(nodes[0]).parts(types::LIST).map_or(&Type::Dyn, |item| &item[0])),
            _ => making_list(size, 1.0),
        }
    }

    fn compares_at_once(&self, left: &Type, right: &Type) -> bool {
        const SMALL: [&str; 4] = ["net.IP", "net.CIDR", "kubernetes.Quantity", "kubernetes.Semver"];
        COMPARES_OPAQUES.is_in(self.release) && left == right && SMALL.contains(&left.name())
    }
}

/// Sorting that many keys of that type. Each may be compared with each.
pub(super) fn sorting(count: Count, key: &Type) -> Estimate {
    making_list(count * count, if matches!(key, Type::String | Type::Bytes | Type::Dyn) { 2.1 } else { 2.0 })
}

fn making_list(size: Count, cost_of_item: f64) -> Estimate {
    Estimate { size: Some(size), ..Estimate::costing(times(size, cost_of_item) + ONE + LIST_COST) }
}

/// The longest that a text can become. Only a literal is known not to be empty.
fn replaced(text: Count, old: &IdedExpr, old_size: Count, new_size: Count) -> Count {
    match old_size {
        _ if old_size.0 == 0 || !matches!(old.expr, Expr::Literal(_)) => (text + ONE) * new_size + text,
        _ if new_size <= old_size => text,
        Saturating(each) => Saturating(text.0.div_ceil(each)) * new_size,
    }
}

fn scan(size: Count) -> Count {
    times(size, 0.1)
}

fn times(count: Count, factor: f64) -> Count {
    Saturating((count.0 as f64 * factor).ceil() as u64)
}
