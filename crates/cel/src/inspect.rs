//! What an expression will do to objects of one kind, found without any object: which fields it reads, which of those
//! the kind lacks, and which may be absent.
//!
//! A type checker looks at every part of an expression. This looks only at the parts that can run: with
//! `object.kind != 'Pod' || ...` and a Deployment, the right side is left out. Each part reports what it reads to the
//! part around it, which takes out what its own conditions guard.

mod calls;
mod macros;
mod schema;
mod summary;

pub use schema::{JsonSchema, Property};
pub use summary::{NodeId, Observation, ObservationKind};

use crate::{CompileError, Environment, Type, syntax};
use cel::{
    IdedExpr,
    common::ast::{EntryExpr, Expr, LiteralValue},
};
use serde_json::Value;
use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};
use summary::{Known, Place, Summary};

/// Past this many nodes in one expression, loops over constants are no longer unrolled.
const MAX_STEPS: usize = 50_000;
/// A list with more JSON than this is not kept as a constant, since each of a policy's variables could double the last.
const MAX_CONSTANT_BYTES: usize = 16_384;

/// Inspects the expressions of one policy, for one kind and operation.
pub struct Inspector<'a> {
    environment: &'a Environment<'a>,
    roots: Vec<(&'a str, Arc<JsonSchema>)>,
    /// The policy's `variables`.
    variables: Vec<(String, Summary)>,
    locals: Vec<(String, Known)>,
    /// The caller's number for the expression that is being inspected.
    expression: usize,
    steps: usize,
}

/// What is known of one expression.
#[derive(Clone)]
pub struct Inspection(Summary);

impl<'a> Inspector<'a> {
    /// `roots` are the variables whose JSON is known, such as `object`.
    pub fn new(environment: &'a Environment<'a>, roots: Vec<(&'a str, Arc<JsonSchema>)>) -> Self {
        Self { environment, roots, variables: Vec::new(), locals: Vec::new(), expression: 0, steps: 0 }
    }

    /// Inspects an expression. Its observations carry the number `expression`, and those of the variables that it uses
    /// carry theirs.
    pub fn inspect(&mut self, expression: usize, source: &str) -> Inspection {
        self.expression = expression;
        self.steps = 0;
        let inspected = syntax::guarded(source, || {
            let (tree, _) = syntax::parse(source).map_err(CompileError::Syntax)?;
            Ok(self.visit(&tree))
        });
        Inspection(inspected.unwrap_or_default())
    }

    /// Inspects one of the policy's `variables`, for the expressions that follow.
    pub fn declare(&mut self, expression: usize, name: &str, source: &str) {
        let Inspection(summary) = self.inspect(expression, source);
        self.variables.push((name.to_owned(), summary));
    }

    fn visit(&mut self, node: &IdedExpr) -> Summary {
        self.steps += 1;
        let mut summary = match &node.expr {
            Expr::Literal(literal) => Summary::of(constant(literal)),
            Expr::Ident(name) => Summary::of(self.look_up(name)),
            Expr::Select(select) => self.select(node.id, &select.operand, &select.field),
            Expr::Call(call) => self.expand(node.id, call).unwrap_or_else(|| self.call(node.id, call)),
            Expr::List(list) => self.list(&list.elements),
            Expr::Map(map) => self.entries(map.entries.iter().map(|entry| &entry.expr)),
            Expr::Struct(object) => self.entries(object.entries.iter().map(|entry| &entry.expr)),
            Expr::Comprehension(_) | Expr::Unspecified => Summary::default(),
        };
        if let Some(of) = summary.value.runtime_type() {
            summary.types.push((self.expression, node.id, of));
        }
        summary
    }

    fn look_up(&self, name: &str) -> Known {
        if let Some((_, known)) = self.locals.iter().rfind(|(local, _)| local == name) {
            return known.clone();
        }
        match self.roots.iter().find(|(root, _)| *root == name) {
            Some((_, schema)) => Known::at(vec![Place { path: name.to_owned(), schema: schema.clone() }]),
            None if name == "variables" => Known::Variables,
            None => Known::Unknown,
        }
    }

    fn select(&mut self, id: u64, operand: &IdedExpr, field: &str) -> Summary {
        let operand = self.visit(operand);
        if let Known::Variables = operand.value {
            let variable = self.variables.iter().rfind(|(name, _)| name == field);
            return variable.map(|(_, summary)| summary.clone()).unwrap_or_default();
        }
        operand.read(self.node(id), Some(field))
    }

    fn list(&mut self, elements: &[IdedExpr]) -> Summary {
        let items: Vec<Summary> = elements.iter().map(|element| self.visit(element)).collect();
        let value = match constant_list(&items) {
            Some(list) => Known::Constant(list),
            None => {
                let item = items.iter().map(|item| item.value.clone()).reduce(Known::or).unwrap_or_default();
                Known::List { item: item.into(), present: BTreeSet::new() }
            }
        };
        Summary::from_parts(value, items)
    }

    fn entries<'e>(&mut self, entries: impl Iterator<Item = &'e EntryExpr>) -> Summary {
        let mut parts = Vec::new();
        for entry in entries {
            match entry {
                EntryExpr::MapEntry(entry) => parts.extend([self.visit(&entry.key), self.visit(&entry.value)]),
                EntryExpr::StructField(field) => parts.push(self.visit(&field.value)),
            }
        }
        Summary::from_parts(Known::Unknown, parts)
    }

    fn node(&self, id: u64) -> summary::NodeId {
        summary::NodeId { expression: self.expression, id }
    }
}

impl Inspection {
    /// Its value, if that is true or false whatever the object holds.
    pub fn constant(&self) -> Option<bool> {
        self.0.value.constant()?.as_bool()
    }

    /// Takes into account that it runs only when `condition` has that value.
    pub fn guarded_by(mut self, condition: &Self, value: bool) -> Self {
        self.0.assume(condition.0.present_if(value));
        self
    }

    /// What it reads.
    pub fn observations(&self) -> impl Iterator<Item = &Observation> {
        self.0.observations.iter()
    }

    /// Whether the variable of that number reads anything known on its behalf.
    pub fn reaches(&self, variable: usize) -> bool {
        self.0.types.iter().any(|(expression, ..)| *expression == variable)
    }

    /// The checker's complaint about the expression of that number, if the values that it will really be given do not
    /// suit what it does with them. `environment` is one in which it compiles.
    pub fn type_error(&self, expression: usize, source: &str, environment: &Environment) -> Option<String> {
        let mut types = HashMap::new();
        for (_, id, of) in self.0.types.iter().filter(|(own, ..)| *own == expression) {
            let known = types.entry(*id).or_insert_with(|| of.clone());
            if known != of {
                *known = Type::Dyn;
            }
        }
        if types.is_empty() {
            return None;
        }
        match (Environment { runtime_types: Some(&types), ..environment.clone() }).compile(source, &[]) {
            Err(CompileError::Invalid(why)) => Some(why),
            _ => None,
        }
    }
}

/// The list of these items, if all are constant and together they are small.
fn constant_list(items: &[Summary]) -> Option<Value> {
    let mut list = Vec::new();
    let mut bytes = 0;
    for item in items {
        let constant = item.value.constant()?;
        bytes += constant.to_string().len();
        if bytes > MAX_CONSTANT_BYTES {
            return None;
        }
        list.push(constant.clone());
    }
    Some(list.into())
}

fn constant(literal: &LiteralValue) -> Known {
    match literal {
        LiteralValue::Null => Known::Constant(Value::Null),
        LiteralValue::Boolean(on) => Known::Constant((*on.inner()).into()),
        LiteralValue::Int(number) => Known::Constant((*number.inner()).into()),
        LiteralValue::String(text) => Known::Constant(text.inner().into()),
        _ => Known::Unknown,
    }
}
