//! The most that an expression could cost, which the server works out before it accepts a definition's rule.
//!
//! Upstream: `github.com/google/cel-go/checker/cost.go`.

mod calls;
mod origins;

use crate::{Type, types};
use cel::{
    IdedExpr,
    common::ast::{CallExpr, EntryExpr, Expr, LiteralValue, operators},
};
use kadmit_api::{Change, Release};
use origins::{Origin, Origins, PathElement};
use std::{
    collections::{BTreeMap, HashMap},
    num::Saturating,
};

type Count = Saturating<u64>;

const UNBOUNDED: Count = Saturating(u64::MAX);
const LIST_COST: Count = Saturating(10);
const MAP_COST: Count = Saturating(30);
const OBJECT_COST: Count = Saturating(40);
/// The result of `map` or `filter` is known to be no longer than its range. Case: `versions/v1-29-rule-costs`.
const SIZES_RESULTS: Change = Change::since(Release::V1_30);
/// Sizes pass through `dyn()` and out of literal lists. Case: `versions/v1-31-rule-costs`.
const TRACKS_ITEMS: Change = Change::since(Release::V1_33);

/// How large a schema lets a value be.
#[derive(Debug, Default)]
pub struct Extent {
    /// Its most bytes, items or entries. Numbers and objects have none.
    pub size: u64,
    /// That of an item, or of a map's value.
    pub inner: Option<Box<Extent>>,
    /// Those of an object's properties, under their names in JSON.
    pub properties: BTreeMap<String, Extent>,
    /// Whether `map.key` is bounded as `map['key']` is. In a custom resource it is not.
    pub bounds_selection: bool,
}

/// What is known of a part of the expression.
#[derive(Clone, Copy, Default)]
struct Estimate {
    cost: Count,
    size: Option<Count>,
    /// Of the items, where the expression itself made them.
    item_size: Option<Count>,
    origin: Origin,
}

pub(crate) struct Estimator<'a> {
    origins: Origins<'a>,
    /// By the id of the node.
    types: &'a HashMap<u64, Type>,
    release: Release,
    /// The variables of the enclosing comprehensions.
    locals: Vec<Local<'a>>,
}

struct Local<'a> {
    name: &'a Expr,
    /// What is known of it or, if it has a `step`, of its range.
    known: Estimate,
    /// The step from its range that each use takes anew.
    step: Option<PathElement<'a>>,
}

impl<'a> Estimator<'a> {
    pub(crate) fn cost(of: &'a IdedExpr, root: &'a Extent, types: &'a HashMap<u64, Type>, release: Release) -> u64 {
        Self { origins: Origins::new(root), types, release, locals: Vec::new() }.visit(of).cost.0
    }

    fn visit(&mut self, node: &'a IdedExpr) -> Estimate {
        let mut estimate = match &node.expr {
            Expr::Literal(LiteralValue::String(text)) => Estimate::sized(0, text.inner().chars().count()),
            Expr::Literal(LiteralValue::Bytes(bytes)) => Estimate::sized(0, bytes.inner().len()),
            Expr::Ident(name) => {
                let known = match self.locals.iter().rfind(|local| *local.name == node.expr) {
                    Some(&Local { known, step: None, .. }) => known,
                    Some(&Local { known: range, step: Some(step), .. }) => self.origins.step(range.origin, step).into(),
                    None => self.origins.step(Origin::default(), PathElement::Field(name)).into(),
                };
                Estimate { cost: Saturating(1), ..known }
            }
            // The checker has found it to be one dotted name.
            Expr::Select(select) if !self.types.contains_key(&select.operand.id) => Estimate::sized(1, 1),
            Expr::Select(select) => {
                let operand = self.visit(&select.operand);
                let is_charged =
                    matches!(self.type_of(&select.operand), Type::Object(_) | Type::Generic(types::MAP, _));
                let origin = self.origins.step(operand.origin, PathElement::Field(&select.field));
                Estimate { cost: operand.cost + Saturating(is_charged.into()), ..origin.into() }
            }
            Expr::Call(call) => self.expand(call).unwrap_or_else(|| self.call(call)),
            Expr::List(list) => self.literal(LIST_COST, list.elements.iter()),
            Expr::Map(map) => {
                let entries = map.entries.iter().filter_map(|entry| match &entry.expr {
                    EntryExpr::MapEntry(entry) => Some(entry),
                    EntryExpr::StructField(_) => None,
                });
                let keys = self.literal(MAP_COST, entries.clone().map(|entry| &entry.key));
                self.literal(keys.cost, entries.map(|entry| &entry.value))
            }
            Expr::Struct(object) => {
                let values = object.entries.iter().filter_map(|entry| match &entry.expr {
                    EntryExpr::StructField(field) => Some(&field.value),
                    EntryExpr::MapEntry(_) => None,
                });
                Estimate::costing(self.literal(OBJECT_COST, values).cost)
            }
            _ => Estimate::sized(0, 1),
        };
        estimate.size = estimate.size.or(self.origins.size(estimate.origin));
        if estimate.size.is_none() && self.is_scalar(self.type_of(node)) {
            estimate.size = Some(Saturating(1));
        }
        estimate
    }

    fn literal(&mut self, base: Count, items: impl Iterator<Item = &'a IdedExpr>) -> Estimate {
        let items: Vec<Estimate> = items.map(|item| self.visit(item)).collect();
        let item_size = items.iter().map(Estimate::most).max().unwrap_or_default();
        Estimate { cost: base + total(&items), item_size: Some(item_size), ..Estimate::sized(0, items.len()) }
    }

    /// None if the call is not a macro. Each costs what the loop that the server expands it to would.
    fn expand(&mut self, call: &'a CallExpr) -> Option<Estimate> {
        let name = call.func_name.as_str();
        if let ("has", [IdedExpr { expr: Expr::Select(select), .. }]) = (name, &call.args[..]) {
            return Some(Estimate::costing(self.visit(&select.operand).cost));
        }
        if let ("bind", [variable, value, body]) = (name, &call.args[..]) {
            let value = self.visit(value);
            self.locals.push(Local { name: &variable.expr, known: value, step: None });
            let body = self.visit(body);
            self.locals.pop();
            return Some(Estimate { cost: LIST_COST + value.cost + body.cost, ..body });
        }
        // What the loop costs before its first round, in each round, and after its last.
        let (start, round, end) = match name {
            "all" => (Saturating(0), 3, 1),
            "exists" => (Saturating(0), 4, 1),
            "exists_one" | "existsOne" => (Saturating(0), 2, 2),
            "map" | "transformList" | "sortBy" => (LIST_COST, 12, 1),
            "filter" => (LIST_COST, 13, 1),
            "transformMap" => (MAP_COST, 3, 1),
            "transformMapEntry" => (MAP_COST, 2, 1),
            "optMap" | "optFlatMap" => return Some(self.optional_map(call.target.as_deref()?, call)),
            _ => return None,
        };
        let target = call.target.as_deref()?;
        let binds_pairs = name.starts_with("transform") || name != "map" && call.args.len() == 3;
        let (variables, parts) = call.args.split_at(1 + usize::from(binds_pairs));
        let range = self.visit(target);
        let outer = self.locals.len();
        let first = match self.type_of(target) {
            Type::Generic(types::LIST, _) if binds_pairs => PathElement::Index,
            Type::Generic(types::LIST, _) => PathElement::Inner,
            _ => PathElement::Key,
        };
        for (variable, step) in variables.iter().zip([first, PathElement::Inner]) {
            self.locals.push(if TRACKS_ITEMS.is_in(self.release) {
                Local { name: &variable.expr, known: self.origins.step(range.origin, step).into(), step: None }
            } else {
                Local { name: &variable.expr, known: range, step: Some(step) }
            });
        }
        let parts: Vec<Estimate> = parts.iter().map(|part| self.visit(part)).collect();
        self.locals.truncate(outer);
        let rounds = self.origins.size(range.origin).unwrap_or(range.most());
        let cost = range.cost + start + rounds * (total(&parts) + Saturating(round)) + Saturating(end);
        if name == "sortBy" {
            // The list is bound to a name, which is read twice.
            let sorting = calls::sorting(rounds, self.type_of(call.args.last()?));
            return Some(Estimate { cost: cost + LIST_COST + Saturating(2) + sorting.cost, ..sorting });
        }
        let item = self.origins.step(range.origin, first);
        let item_size = if name == "filter" { self.origins.size(item) } else { parts.last()?.size };
        Some(match start {
            Saturating(0) => Estimate::costing(cost),
            _ => Estimate {
                size: if SIZES_RESULTS.is_in(self.release) { Some(rounds) } else { None },
                item_size: item_size.or(Some(UNBOUNDED)),
                ..Estimate::costing(cost)
            },
        })
    }

    /// The expansion has the target twice: to ask whether it has a value, and to bind that.
    fn optional_map(&mut self, target: &'a IdedExpr, call: &'a CallExpr) -> Estimate {
        let asking = self.visit(target).cost + Saturating(1);
        let step = if TRACKS_ITEMS.is_in(self.release) { None } else { Some(PathElement::Inner) };
        self.locals.push(Local { name: &call.args[0].expr, known: Estimate::default(), step });
        let body = self.visit(&call.args[1]);
        self.locals.pop();
        Estimate::costing(asking + asking + LIST_COST + body.cost + Saturating((call.func_name == "optMap").into()))
    }

    fn call(&mut self, call: &'a CallExpr) -> Estimate {
        if call.func_name == operators::OPT_SELECT {
            return Estimate::costing(self.visit(&call.args[0]).cost + Saturating(1));
        }
        // The `sets` of `sets.contains` is no value, and so has no type.
        let receiver = call.target.as_deref().filter(|target| self.types.contains_key(&target.id));
        let nodes: Vec<&IdedExpr> = receiver.into_iter().chain(&call.args).collect();
        let given: Vec<Estimate> = nodes.iter().map(|node| self.visit(node)).collect();
        let item_size = |a: Estimate, b: Estimate| a.item_size.zip(b.item_size).map(|(a, b)| a.max(b));
        let own = match (call.func_name.as_str(), &given[..]) {
            (operators::LOGICAL_AND | operators::LOGICAL_OR, _) => Estimate::default(),
            (operators::CONDITIONAL, &[condition, yes, no]) => {
                let cost = condition.cost + yes.cost.max(no.cost);
                let size = Some(yes.most().max(no.most()));
                return Estimate { cost, size, item_size: item_size(yes, no), origin: Origin::default() };
            }
            (operators::INDEX, [container, _]) if self.type_of(nodes[0]).parts(types::OPTIONAL).is_none() => Estimate {
                cost: Saturating(1),
                size: if TRACKS_ITEMS.is_in(self.release) { container.item_size } else { None },
                ..self.origins.step(container.origin, PathElement::Inner).into()
            },
            (operators::ADD, &[left, right]) => {
                Estimate { item_size: item_size(left, right), ..self.function(call, &nodes, &given) }
            }
            ("dyn", &[only]) if TRACKS_ITEMS.is_in(self.release) => {
                Estimate { cost: Saturating(1), origin: Origin::default(), ..only }
            }
            _ => self.function(call, &nodes, &given),
        };
        Estimate { cost: own.cost + total(&given), ..own }
    }

    fn type_of(&self, node: &IdedExpr) -> &'a Type {
        self.types.get(&node.id).unwrap_or(&Type::Dyn)
    }

    fn is_scalar(&self, of: &Type) -> bool {
        match of {
            Type::Generic(types::OPTIONAL, held) => TRACKS_ITEMS.is_in(self.release) && self.is_scalar(&held[0]),
            Type::Generic(types::WRAPPER, scalar) => self.is_scalar(&scalar[0]),
            Type::Opaque(name) => matches!(*name, types::DURATION | types::TIMESTAMP),
            _ => matches!(of, Type::Bool | Type::Int | Type::Uint | Type::Double),
        }
    }
}

impl Estimate {
    fn costing(cost: Count) -> Self {
        Self { cost, ..Self::default() }
    }

    fn sized(cost: u64, size: usize) -> Self {
        Self { size: Some(Saturating(size as u64)), ..Self::costing(Saturating(cost)) }
    }

    fn most(&self) -> Count {
        self.size.unwrap_or(UNBOUNDED)
    }
}

impl From<Origin> for Estimate {
    fn from(origin: Origin) -> Self {
        Self { origin, ..Self::default() }
    }
}

fn total(parts: &[Estimate]) -> Count {
    parts.iter().fold(Saturating(0), |sum, part| sum + part.cost)
}
