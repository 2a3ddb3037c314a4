//! Calls and operators: which signatures suit the arguments, and what they return.

use super::{Checked, Checker, constants::FORMATS_ARE_CHECKED};
use crate::{
    Type,
    library::{self, Function},
    tree::{Access, Call, Node},
    types,
};
use cel::common::ast::{CallExpr, Expr, LiteralValue, operators};
use kadmit_api::go;

impl<'a> Checker<'a> {
    pub(super) fn call(&mut self, id: u64, call: &'a CallExpr) -> (Node, Type) {
        let name = call.func_name.trim_start_matches('.');
        if let (operators::OPT_SELECT, [operand, field]) = (name, &call.args[..])
            && let Expr::Literal(LiteralValue::String(field)) = &field.expr
        {
            let operand = self.check(operand);
            return self.select(id, operand, field.inner(), Access::Optional);
        }
        // `sets.contains(..)` is one function, and not a method of `sets`.
        let in_namespace = call.target.as_ref().and_then(|target| self.dotted(target)).map(|it| format!("{it}.{name}"));
        let in_namespace = in_namespace.filter(|name| !self.functions(name).is_empty());
        let receiver = if in_namespace.is_some() { None } else { call.target.as_deref() };
        let name = in_namespace.as_deref().unwrap_or(name);

        let outside = self.inside_format;
        self.inside_format = name == "format" || outside && self.environment.features.has(FORMATS_ARE_CHECKED);
        let mut arguments: Vec<Checked> = call.args.iter().map(|argument| self.check(argument)).collect();
        if let Some(receiver) = receiver {
            arguments.insert(0, self.check(receiver));
        }
        self.inside_format = outside;

        if let operators::LOGICAL_AND | operators::LOGICAL_OR = name {
            for argument in &arguments {
                self.expect(argument, Type::Bool);
            }
            return (Node::Logic(nodes(arguments), name == operators::LOGICAL_OR), Type::Bool);
        }
        let types: Vec<Type> = arguments.iter().map(|argument| argument.of.clone()).collect();
        let Some((candidates, signatures, of)) = self.resolve(id, name, receiver.is_some(), &types) else {
            return (Node::INVALID, Type::Error);
        };
        self.check_literal_arguments(id, name, call, &arguments);
        let node = match name {
            operators::CONDITIONAL => Node::Conditional(nodes(arguments)),
            operators::INDEX => self.index(nodes(arguments), Access::Required),
            operators::OPT_INDEX => self.index(nodes(arguments), Access::Optional),
            "or" | "orValue" => Node::Or { sides: nodes(arguments), unwraps: name == "orValue" },
            _ => {
                let arguments = arguments.into_iter().map(|argument| argument.node).collect();
                self.fold(Call { candidates, arguments, is_resolved: signatures == 1, is_free: false })
            }
        };
        (node, of)
    }

    /// The functions that suit, the number of their signatures that do, and the type of the result.
    pub(super) fn resolve(
        &mut self,
        id: u64,
        name: &str,
        has_receiver: bool,
        given: &[Type],
    ) -> Option<(Vec<&'static Function>, usize, Type)> {
        let functions = self.functions(name);
        if functions.is_empty() {
            self.undeclared(id, name);
            return None;
        }
        let mut candidates = Vec::new();
        let mut signatures = 0;
        let mut result = None;
        for function in functions {
            let before = signatures;
            for signature in function.signatures(has_receiver) {
                let first_unknown = if signature.contains(['A', 'B']) { self.inference.fresh(2) } else { 0 };
                let mut wanted: Vec<Type> = signature.split(' ').map(|word| Type::read(word, first_unknown)).collect();
                if let Some(returned) = wanted.pop()
                    && self.inference.unify(given, &wanted)
                {
                    let returned = self.inference.resolve(&returned);
                    result = Some(if result.is_none_or(|earlier| earlier == returned) { returned } else { Type::Dyn });
                    signatures += 1;
                }
            }
            if signatures > before {
                candidates.push(function);
            }
        }
        if result.is_none() && self.environment.runtime_types.is_some() && self.runs_all_the_same(name, given) {
            return None;
        }
        if result.is_none() {
            let mut given = given.iter().map(|of| self.inference.settle(of).brief());
            let receiver = if has_receiver { given.next().unwrap_or_default() + "." } else { String::new() };
            let given = go::join(given, ", ");
            self.fail(id, format!("found no matching overload for '{name}' applied to '{receiver}({given})'"));
        }
        Some((candidates, signatures, result?))
    }

    /// Whether a call that has no signature for those types still does what its author meant.
    fn runs_all_the_same(&self, name: &str, given: &[Type]) -> bool {
        let given: Vec<Type> = given.iter().map(|of| self.inference.settle(of)).collect();
        let is_number = |of: &Type| matches!(of, Type::Int | Type::Uint | Type::Double);
        let are_comparable = |a: &Type, b: &Type| match (a, b) {
            (Type::Null, _) | (_, Type::Null) => true,
            (Type::Generic(a, _), Type::Generic(b, _)) => a == b,
            _ => is_number(a) && is_number(b),
        };
        match (name, &given[..]) {
            (operators::CONDITIONAL, [Type::Bool | Type::Dyn, ..]) => true,
            ("or" | "orValue", [Type::Generic(types::OPTIONAL, _), _]) => true,
            (operators::ADD, [Type::Generic(types::LIST, _), Type::Generic(types::LIST, _)]) => true,
            (operators::EQUALS | operators::NOT_EQUALS, [a, b]) => are_comparable(a, b),
            (operators::IN, [item, Type::Generic(types::LIST, items)]) => are_comparable(item, &items[0]),
            _ => false,
        }
    }

    pub(super) fn functions(&self, name: &str) -> Vec<&'static Function> {
        library::functions(self.environment).filter(|function| function.name == name).collect()
    }
}

/// The nodes of as many arguments as a signature has just been found to take.
fn nodes<const N: usize>(arguments: Vec<Checked>) -> Box<[Node; N]> {
    let mut nodes = arguments.into_iter().map(|argument| argument.node);
    Box::new(std::array::from_fn(|_| nodes.next().unwrap_or(Node::INVALID)))
}
