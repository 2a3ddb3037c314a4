//! Operators and functions: which of their operands can run, and what a true or false result shows to be there.

use super::{
    Inspector,
    summary::{Known, Paths, Summary},
};
use crate::{
    Val,
    library::{self, Arguments},
};
use cel::{
    IdedExpr,
    common::ast::{CallExpr, operators},
};
use serde_json::Value;

/// The functions with which a policy may ask about an object's kind. Their results are small.
const FOLDED: [&str; 8] = [
    operators::EQUALS,
    operators::NOT_EQUALS,
    operators::IN,
    "startsWith",
    "endsWith",
    "contains",
    "matches",
    "lowerAscii",
];

impl Inspector<'_> {
    pub(super) fn call(&mut self, id: u64, call: &CallExpr) -> Summary {
        let name = call.func_name.as_str();
        match (name, &call.args[..]) {
            (operators::LOGICAL_AND, [left, right]) => return logic(self.visit(left), self.visit(right), false),
            (operators::LOGICAL_OR, [left, right]) => return logic(self.visit(left), self.visit(right), true),
            (operators::LOGICAL_NOT, [operand]) => return negated(self.visit(operand)),
            (operators::CONDITIONAL, [condition, yes, no]) => return self.conditional(condition, yes, no),
            (operators::INDEX | operators::OPT_INDEX | operators::OPT_SELECT, [operand, key]) => {
                let operand = self.visit(operand);
                let key = self.visit(key);
                let text = key.value.constant().and_then(Value::as_str);
                let node = self.node(id);
                let read =
                    if name == operators::INDEX { operand.read(node, text) } else { operand.read_optional(node, text) };
                let if_true = read.if_true.clone();
                return Summary { if_true, ..Summary::from_parts(read.value.clone(), [read, key]) };
            }
            _ => {}
        }

        let operands = call.target.as_deref().into_iter().chain(&call.args);
        let operands: Vec<Summary> = operands.map(|operand| self.visit(operand)).collect();
        let mut if_true = Paths::new();
        let mut if_false = Paths::new();
        let value = match (name, &operands[..]) {
            ("dyn", [only]) => only.value.clone(),
            (operators::ADD, [left, right]) => left.value.clone().concatenate(right.value.clone()),
            ("orValue", [Summary { value: Known::Optional(held), .. }, otherwise]) => match held {
                Some(held) => (**held).clone().or(otherwise.value.clone()),
                None => otherwise.value.clone(),
            },
            ("value", [Summary { value: Known::Optional(Some(held)), .. }]) => (**held).clone(),
            ("hasValue", [optional]) => return has_value(optional.clone()),
            _ => self.fold(name, &operands),
        };
        match (name, &operands[..]) {
            (operators::IN, [key, map]) => {
                if_true = map.value.entry_paths(key.value.constant().and_then(Value::as_str))
            }
            // `has(x) == true`, and its kin.
            (operators::EQUALS | operators::NOT_EQUALS, [test, other]) => {
                if let Some(Value::Bool(wanted)) = other.value.constant() {
                    let wanted = *wanted == (name == operators::EQUALS);
                    if_true.clone_from(test.present_if(wanted));
                    if_false.clone_from(test.present_if(!wanted));
                }
            }
            _ => {}
        }
        Summary { if_true, if_false, ..Summary::from_parts(value, operands) }
    }

    fn conditional(&mut self, condition: &IdedExpr, yes: &IdedExpr, no: &IdedExpr) -> Summary {
        let condition = self.visit(condition);
        let mut branch = |node: &IdedExpr, holds: bool| {
            let mut branch = self.visit(node);
            branch.assume(condition.present_if(holds));
            branch.if_true.extend(condition.present_if(holds).iter().cloned());
            branch.if_false.extend(condition.present_if(holds).iter().cloned());
            branch
        };
        let branches = match condition.value.constant() {
            Some(Value::Bool(true)) => vec![branch(yes, true)],
            Some(Value::Bool(false)) => vec![branch(no, false)],
            _ => vec![branch(yes, true), branch(no, false)],
        };
        let value = branches.iter().map(|branch| branch.value.clone()).reduce(Known::or).unwrap_or_default();
        let if_true = common(&branches, true);
        let if_false = common(&branches, false);
        Summary { if_true, if_false, ..Summary::from_parts(value, branches.into_iter().chain([condition])) }
    }

    /// The result of a call whose operands are all constant.
    fn fold(&self, name: &str, operands: &[Summary]) -> Known {
        let values: Option<Vec<Val>> = operands.iter().map(|operand| operand.value.constant().map(Val::json)).collect();
        let Some(values) = values else { return Known::Unknown };
        let arity = if name == "lowerAscii" { 1 } else { 2 };
        if !FOLDED.contains(&name) || values.len() != arity {
            return Known::Unknown;
        }
        let arguments = Arguments { values: &values, release: self.environment.features.release() };
        let mut candidates = library::functions(self.environment).filter(|function| function.name == name);
        let result = candidates.find_map(|function| (function.run)(arguments).ok()?.to_json().ok());
        result.map_or(Known::Unknown, Known::Constant)
    }
}

/// `||` if `decisive` is true, and otherwise `&&`. Either side guards the other, since CEL ignores an error on one side
/// when the other decides.
pub(super) fn logic(mut left: Summary, mut right: Summary, decisive: bool) -> Summary {
    let constant = |side: &Summary| side.value.constant().and_then(Value::as_bool);
    if constant(&left) == Some(decisive) {
        return left;
    }
    if constant(&right) == Some(decisive) {
        return right;
    }
    left.assume(right.present_if(!decisive));
    right.assume(left.present_if(!decisive));

    let both_are_constant = constant(&left).is_some() && constant(&right).is_some();
    let value = if both_are_constant { Known::Constant((!decisive).into()) } else { Known::Unknown };
    let if_undecided = left.present_if(!decisive) | right.present_if(!decisive);
    let sides = [left, right];
    let if_decided = common(&sides, decisive);
    let summary = Summary::from_parts(value, sides);
    if decisive {
        Summary { if_true: if_decided, if_false: if_undecided, ..summary }
    } else {
        Summary { if_true: if_undecided, if_false: if_decided, ..summary }
    }
}

/// Whether an optional holds something.
pub(super) fn has_value(optional: Summary) -> Summary {
    let value = if let Known::Optional(None) = optional.value { Known::Constant(false.into()) } else { Known::Unknown };
    Summary { value, ..optional }
}

fn negated(operand: Summary) -> Summary {
    let value = match operand.value.constant() {
        Some(Value::Bool(on)) => Known::Constant((!on).into()),
        _ => Known::Unknown,
    };
    Summary { value, if_true: operand.if_false, if_false: operand.if_true, ..operand }
}

/// The fields that are there whichever of these has that value.
fn common(alternatives: &[Summary], value: bool) -> Paths {
    let possible = alternatives.iter().filter(|it| it.value.constant() != Some(&Value::Bool(!value)));
    possible.map(|it| it.present_if(value).clone()).reduce(|one, other| &one & &other).unwrap_or_default()
}
