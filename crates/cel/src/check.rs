//! The type checker, which also turns the parser's tree into the one that runs.
//!
//! Upstream: `github.com/google/cel-go/checker`.

mod calls;
mod constants;
mod inference;
mod literals;
mod macros;

use crate::{
    CompileError, Environment, Program, Type,
    estimate::Estimator,
    library::protobuf,
    syntax::{self, Issue},
    tree::{Access, Node},
    types,
};
use cel::{
    IdedExpr,
    common::ast::{Expr, LiteralValue, SourceInfo},
};
use inference::Inference;
use kadmit_api::{Change, Release};

/// From 1.31 errors say `optional_type`, and not `optional`. Case: `versions/rare-kinds-1-30`.
const OPTIONAL_RENAMED: Change = Change::since(Release::V1_31);

/// The names that stand for types, each with its type as a signature writes it.
const TYPE_NAMES: [(&str, &str); 15] = [
    ("bool", "#bool"),
    ("int", "#int"),
    ("uint", "#uint"),
    ("double", "#double"),
    ("string", "#string"),
    ("bytes", "#bytes"),
    ("null_type", "#null_type"),
    (types::LIST, "#[dyn]"),
    (types::MAP, "#{dyn:dyn}"),
    (types::TYPE, "##dyn"),
    (types::OPTIONAL, "#?dyn"),
    (types::DURATION, "#Duration"),
    (types::TIMESTAMP, "#Timestamp"),
    ("net.IP", "#IP"),
    ("net.CIDR", "#CIDR"),
];

pub(crate) fn check(source: &str, environment: &Environment) -> Result<Program, CompileError> {
    let (expression, info) = syntax::parse(source).map_err(CompileError::Syntax)?;
    let mut checker = Checker {
        environment,
        info: &info,
        inference: Inference::default(),
        locals: Vec::new(),
        variables: Vec::new(),
        issues: Default::default(),
        uniform: Vec::new(),
        types: Vec::new(),
        inside_format: false,
        bad_constant: None,
        depth: 0,
        deepest: 0,
    };
    let Checked { node, of, .. } = checker.check(&expression);
    if environment.runtime_types.is_none() {
        checker.check_uniform();
    }
    if let Some(issues) = checker.issues.into_iter().find(|issues| !issues.is_empty()) {
        return Err(CompileError::Invalid(syntax::report(source, issues)));
    }
    let max_cost = environment.extent.map_or(0, |extent| {
        let types = checker.types.iter().map(|(id, of)| (*id, checker.inference.settle(of))).collect();
        Estimator::cost(&expression, extent, &types, environment.features.release())
    });
    let program = Program {
        max_cost,
        root: node,
        result: checker.inference.settle(&of),
        variables: checker.variables,
        depth: checker.deepest,
        release: environment.features.release(),
        charges_libraries: environment.charges_libraries,
    };
    match checker.bad_constant {
        Some(why) => Err(CompileError::Constant(why)),
        None => Ok(program),
    }
}

struct Checker<'a> {
    environment: &'a Environment<'a>,
    info: &'a SourceInfo,
    inference: Inference,
    /// The variables of the enclosing comprehensions.
    locals: Vec<(&'a str, Type)>,
    /// The declared variables that were used.
    variables: Vec<String>,
    /// By [`Pass`].
    issues: [Vec<Issue>; 3],
    /// The places and types of values that one literal holds, and that must turn out alike.
    uniform: Vec<Vec<(u64, Type)>>,
    /// The type of each node, if the cost is to be estimated.
    types: Vec<(u64, Type)>,
    /// The arguments of `format` may mix types.
    inside_format: bool,
    bad_constant: Option<String>,
    depth: usize,
    deepest: usize,
}

/// The server stops after the first of these that finds anything.
#[derive(Clone, Copy)]
enum Pass {
    Macros,
    Types,
    Literals,
}

struct Checked {
    node: Node,
    of: Type,
    id: u64,
    /// For a list literal, the place and type of each item.
    items: Option<Vec<(u64, Type)>>,
}

impl<'a> Checker<'a> {
    fn check(&mut self, expression: &'a IdedExpr) -> Checked {
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        let id = expression.id;
        let mut items = None;
        let (node, of) = match &expression.expr {
            Expr::Literal(literal) => Self::literal(literal),
            Expr::Ident(name) => self.name(name).unwrap_or_else(|| self.undeclared(id, name)),
            Expr::Select(select) => self.dotted(expression).and_then(|name| self.name(&name)).unwrap_or_else(|| {
                let operand = self.check(&select.operand);
                self.select(id, operand, &select.field, Access::Required)
            }),
            Expr::Call(call) => self.expand(id, call).unwrap_or_else(|| self.call(id, call)),
            Expr::List(list) => self.list(list, items.insert(Vec::new())),
            Expr::Map(map) => self.map(map),
            Expr::Struct(object) => self.object(id, object),
            Expr::Comprehension(_) | Expr::Unspecified => self.fail(id, "unexpected syntax".to_owned()),
        };
        self.depth -= 1;
        let of = match self.environment.runtime_types.and_then(|types| types.get(&id)) {
            Some(known) => known.clone(),
            None => self.inference.bounded(of),
        };
        if self.environment.extent.is_some() {
            self.types.push((id, of.clone()));
        }
        Checked { node, of, id, items }
    }

    fn literal(literal: &LiteralValue) -> (Node, Type) {
        match literal {
            LiteralValue::Null => (Node::Json(().into()), Type::Null),
            LiteralValue::Boolean(on) => (Node::Json((*on.inner()).into()), Type::Bool),
            LiteralValue::Int(number) => (Node::Json((*number.inner()).into()), Type::Int),
            LiteralValue::UInt(number) => (Node::Uint(*number.inner()), Type::Uint),
            LiteralValue::Double(number) => (Node::Json((*number.inner()).into()), Type::Double),
            LiteralValue::String(text) => (Node::Json(text.inner().into()), Type::String),
            LiteralValue::Bytes(bytes) => (Node::Bytes(bytes.inner().to_vec()), Type::Bytes),
        }
    }

    fn name(&mut self, name: &str) -> Option<(Node, Type)> {
        if let Some(slot) = self.locals.iter().rposition(|(local, _)| *local == name) {
            return Some((Node::Local(slot), self.type_of_local(slot)));
        }
        let name = name.trim_start_matches('.');
        if let Some((_, of)) = self.environment.variables.iter().rfind(|(declared, _)| *declared == name) {
            if !self.variables.iter().any(|used| used == name) {
                self.variables.push(name.to_owned());
            }
            return Some((Node::Variable(name.to_owned()), of.clone()));
        }
        if name == "google.protobuf.NullValue.NULL_VALUE" {
            return Some((Node::Json(0.into()), Type::Int));
        }
        let Some((name, of)) = TYPE_NAMES.iter().find(|(known, _)| *known == name) else {
            let message = protobuf::find(name)?;
            self.bad_constant.get_or_insert(format!("reference to undefined type: {name}"));
            return Some((Node::INVALID, Type::Generic(types::TYPE, [message.result()].into())));
        };
        let is_offered = !name.starts_with("net.") || !self.functions("ip").is_empty();
        if is_offered { Some((Node::Type(name), Type::read(of, 0))) } else { None }
    }

    fn type_of_local(&self, slot: usize) -> Type {
        let (_, of) = &self.locals[slot];
        of.clone()
    }

    /// A chain of selections as one name, such as `authorizer.requestResource`.
    fn dotted(&self, expression: &IdedExpr) -> Option<String> {
        match &expression.expr {
            Expr::Ident(name) => Some(name.clone()),
            Expr::Select(select) => Some(self.dotted(&select.operand)? + "." + &select.field),
            _ => None,
        }
    }

    fn select(&mut self, id: u64, operand: Checked, field: &str, access: Access) -> (Node, Type) {
        let of = self.inference.resolve(&operand.of);
        let inner = of.parts(types::OPTIONAL).map(|parts| &parts[0]);
        let found = match inner.unwrap_or(&of) {
            Type::Generic(types::MAP, parts) => parts[1].clone(),
            Type::Object(object) => object.field(field).unwrap_or_else(|| {
                self.fail(id, format!("undefined field '{field}'"));
                Type::Error
            }),
            Type::Dyn | Type::Error | Type::Opaque(types::ANY) => Type::Dyn,
            unknown @ Type::Unknown(_) => {
                self.inference.unify(&[Type::Dyn], std::slice::from_ref(unknown));
                Type::Dyn
            }
            Type::Opaque(name) if name.starts_with("kubernetes.authorization.") => {
                self.fail(id, format!("unexpected failed resolution of '{name}'"));
                Type::Error
            }
            other => {
                self.fail(id, format!("type '{}' does not support field selection", other.brief()));
                Type::Dyn
            }
        };
        let of = match access {
            Access::Test => Type::Bool,
            Access::Required if inner.is_none() => found,
            _ => Type::optional(found),
        };
        (Node::Access(Box::new([operand.node, Node::Json(field.into())]), access), of)
    }

    /// Reports a value that does not suit the type that its place needs.
    fn expect(&mut self, found: &Checked, wanted: Type) {
        if !self.inference.unify(std::slice::from_ref(&wanted), std::slice::from_ref(&found.of)) {
            self.mismatch(Pass::Types, found.id, &wanted, &found.of);
        }
    }

    fn mismatch(&mut self, pass: Pass, id: u64, wanted: &Type, found: &Type) {
        let [wanted, found] = [wanted, found].map(|of| self.inference.resolve(of).brief());
        self.report(pass, id, format!("expected type '{wanted}' but found '{found}'"));
    }

    fn undeclared(&mut self, id: u64, name: &str) -> (Node, Type) {
        self.fail(id, format!("undeclared reference to '{name}' (in container '')"))
    }

    fn fail(&mut self, id: u64, message: String) -> (Node, Type) {
        self.report(Pass::Types, id, message);
        (Node::INVALID, Type::Error)
    }

    fn report(&mut self, pass: Pass, id: u64, mut message: String) {
        if !self.environment.features.has(OPTIONAL_RENAMED) {
            message = message.replace("optional_type(", "optional(");
        }
        self.issues[pass as usize].push(Issue { at: syntax::position(self.info, id), message });
    }
}
