//! The calls that are not functions: `has`, the comprehensions and `optMap`.

use super::{Checked, Checker, Pass};
use crate::{
    Type,
    library::SORT_BY_KEYS,
    tree::{Access, Call, Comprehension, Fold, Item, Node},
    types,
};
use cel::{
    IdedExpr,
    common::ast::{CallExpr, Expr, operators},
};
use kadmit_api::{Change, Release};

/// From 1.33 `all`, `exists` and their kin can bind a key and a value. Case: `policies/cel-strings-and-lists`.
const TWO_VARIABLES: Change = Change::since(Release::V1_33);

impl<'a> Checker<'a> {
    /// None if the call is not a macro.
    pub(super) fn expand(&mut self, id: u64, call: &'a CallExpr) -> Option<(Node, Type)> {
        let Some(target) = call.target.as_deref() else {
            return if let ("has", [field]) = (&*call.func_name, &call.args[..]) {
                Some(self.has(id, field))
            } else {
                None
            };
        };
        let (fold, variable_count) = match (&*call.func_name, &call.args[..]) {
            (name @ ("optMap" | "optFlatMap"), [variable, body]) => {
                return Some(self.optional_map(id, name, target, variable, body));
            }
            ("bind", [variable, value, body]) if self.environment.has_bindings && is_cel(target) => {
                return Some(self.binding(variable, value, body));
            }
            ("sortBy", [variable, key]) if !self.functions(SORT_BY_KEYS).is_empty() => {
                return Some(self.sort_by(id, target, variable, key));
            }
            ("all", [_, _]) => (Fold::All, 1),
            ("exists", [_, _]) => (Fold::Exists, 1),
            ("exists_one", [_, _]) => (Fold::ExistsOne, 1),
            ("filter", [_, _]) | ("map", [_, _] | [_, _, _]) => (Fold::List, 1),
            _ if !self.environment.features.has(TWO_VARIABLES) => return None,
            ("all", [_, _, _]) => (Fold::All, 2),
            ("exists", [_, _, _]) => (Fold::Exists, 2),
            ("exists_one" | "existsOne", [_, _, _]) => (Fold::ExistsOne, 2),
            ("transformList", [_, _, _] | [_, _, _, _]) => (Fold::List, 2),
            ("transformMap", [_, _, _] | [_, _, _, _]) => (Fold::Map, 2),
            ("transformMapEntry", [_, _, _] | [_, _, _, _]) => (Fold::MapEntries, 2),
            _ => return None,
        };
        let (variables, rest) = call.args.split_at(variable_count);
        let range = self.check(target);
        let outer = self.locals.len();
        self.bind(variables, &range, fold);
        let mut rest: Vec<Checked> = rest.iter().map(|part| self.check(part)).collect();
        if call.func_name == "filter" {
            rest.push(Checked { node: Node::Local(outer), of: self.type_of_local(outer), id, items: None });
        }
        let body = rest.pop()?;
        let filter = rest.pop();
        let of = self.folded(id, fold, self.type_of_local(outer), filter.as_ref(), &body);
        self.locals.truncate(outer);
        let binds_pairs = variables.len() == 2;
        let filter = filter.map(|filter| filter.node);
        Some((
            Node::Comprehension(Comprehension { range: range.node, binds_pairs, filter, body: body.node, fold }.into()),
            of,
        ))
    }

    fn has(&mut self, id: u64, field: &'a IdedExpr) -> (Node, Type) {
        let Expr::Select(select) = &field.expr else {
            self.report(Pass::Macros, field.id, "invalid argument to has() macro".to_owned());
            return (Node::INVALID, Type::Error);
        };
        let operand = self.check(&select.operand);
        self.select(id, operand, &select.field, Access::Test)
    }

    fn binding(&mut self, variable: &'a IdedExpr, value: &'a IdedExpr, body: &'a IdedExpr) -> (Node, Type) {
        let value = self.check(value);
        self.declare(variable, value.of, "cel.bind() variable names must be simple identifiers");
        let body = self.check(body);
        self.locals.pop();
        (bound(value.node, body.node), body.of)
    }

    /// `list.sortBy(item, key)` binds the list, and sorts it by `list.map(item, key)`.
    fn sort_by(&mut self, id: u64, target: &'a IdedExpr, variable: &'a IdedExpr, key: &'a IdedExpr) -> (Node, Type) {
        if matches!(target.expr, Expr::Literal(_) | Expr::Map(_) | Expr::Struct(_)) {
            let why = "sortBy can only be applied to a list, identifier, comprehension, call or select expression";
            self.report(Pass::Macros, target.id, why.to_owned());
        }
        let list = self.check(target);
        let slot = self.locals.len();
        self.locals.push(("", list.of.clone()));
        self.bind(std::slice::from_ref(variable), &list, Fold::List);
        let key = self.check(key);
        self.locals.truncate(slot);

        let Some((candidates, signatures, of)) = self.resolve(id, SORT_BY_KEYS, true, &[list.of, Type::list(key.of)])
        else {
            return (Node::INVALID, Type::Error);
        };
        let arguments = vec![Node::Local(slot), mapped(Node::Local(slot), key.node)];
        let call = Call { candidates, arguments, is_resolved: signatures == 1, is_free: false };
        (bound(list.node, Node::Call(call.into())), of)
    }

    fn bind(&mut self, variables: &'a [IdedExpr], range: &Checked, fold: Fold) {
        let [key, value] = match self.inference.resolve(&range.of) {
            Type::Generic(types::LIST, item) if variables.len() == 1 => [item[0].clone(), Type::Dyn],
            Type::Generic(types::LIST, item) => [Type::Int, item[0].clone()],
            Type::Generic(types::MAP, entry) => [entry[0].clone(), entry[1].clone()],
            open @ (Type::Dyn | Type::Error | Type::Unknown(_)) => {
                self.inference.unify(&[Type::Dyn], &[open]);
                [Type::Dyn, Type::Dyn]
            }
            other => {
                let rule = "cannot be range of a comprehension (must be list, map, or dynamic)";
                self.fail(range.id, format!("expression of type '{}' {rule}", other.brief()));
                [Type::Error, Type::Error]
            }
        };
        let is_map_or_filter = fold == Fold::List && variables.len() == 1;
        let complaint =
            if is_map_or_filter { "argument is not an identifier" } else { "argument must be a simple name" };
        for (variable, of) in variables.iter().zip([key, value]) {
            self.declare(variable, of, complaint);
        }
        if let [first, second] = variables
            && let Expr::Ident(name) = &second.expr
            && first.expr == second.expr
        {
            self.report(Pass::Macros, second.id, format!("duplicate variable name: {name}"));
        }
    }

    fn declare(&mut self, variable: &'a IdedExpr, of: Type, complaint: &str) {
        let name = if let Expr::Ident(name) = &variable.expr { name.as_str() } else { "" };
        if name.is_empty() {
            self.report(Pass::Macros, variable.id, complaint.to_owned());
        } else if name == "__result__" {
            self.report(Pass::Macros, variable.id, "iteration variable overwrites accumulator variable".to_owned());
        }
        self.locals.push((name, of));
    }

    /// The type of a comprehension. The server reports a bad condition as an error of the `?:` that it expands to.
    fn folded(&mut self, id: u64, fold: Fold, key: Type, filter: Option<&Checked>, body: &Checked) -> Type {
        let mut condition = filter.map(|filter| filter.of.clone());
        let of = match fold {
            Fold::All | Fold::Exists => {
                self.expect(body, Type::Bool);
                Type::Bool
            }
            Fold::ExistsOne => {
                condition = Some(body.of.clone());
                Type::Int
            }
            Fold::List => Type::list(body.of.clone()),
            Fold::Map => Type::map(key, body.of.clone()),
            Fold::MapEntries => {
                let entries = Type::read("{A:B}", self.inference.fresh(2));
                self.expect(body, entries.clone());
                entries
            }
        };
        if let Some(condition) = condition {
            self.resolve(id, operators::CONDITIONAL, false, &[condition, of.clone(), of.clone()]);
        }
        if fold == Fold::ExistsOne { Type::Bool } else { self.inference.resolve(&of) }
    }

    fn optional_map(
        &mut self,
        id: u64,
        name: &str,
        target: &'a IdedExpr,
        variable: &'a IdedExpr,
        body: &'a IdedExpr,
    ) -> (Node, Type) {
        let target = self.check(target);
        self.resolve(id, "hasValue", true, std::slice::from_ref(&target.of));
        let held = self.resolve(id, "value", true, &[target.of]).map_or(Type::Error, |(.., of)| of);
        self.declare(variable, held, &format!("{name}() variable name must be a simple identifier"));
        let body = self.check(body);
        self.locals.pop();
        let wraps = name == "optMap";
        if !wraps {
            let any_optional = Type::read("?A", self.inference.fresh(1));
            self.resolve(id, operators::CONDITIONAL, false, &[Type::Bool, body.of.clone(), any_optional]);
        }
        let of = if wraps { Type::optional(body.of) } else { body.of };
        (Node::OptionalMap { parts: Box::new([target.node, body.node]), wraps }, of)
    }
}

fn is_cel(target: &IdedExpr) -> bool {
    matches!(&target.expr, Expr::Ident(name) if name == "cel")
}

/// A binding runs as `[value].map(variable, body)[0]`.
fn bound(value: Node, body: Node) -> Node {
    let range = Node::List(vec![Item { value, is_optional: false }]);
    Node::Access(Box::new([mapped(range, body), Node::Json(0.into())]), Access::Required)
}

fn mapped(range: Node, body: Node) -> Node {
    Node::Comprehension(Comprehension { range, binds_pairs: false, filter: None, body, fold: Fold::List }.into())
}
