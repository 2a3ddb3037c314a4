//! `has()` and the comprehensions.

use super::{
    Inspector, MAX_STEPS,
    calls::{has_value, logic},
    summary::{Known, Paths, Summary},
};
use cel::{
    IdedExpr,
    common::ast::{CallExpr, Expr},
};
use serde_json::Value;

const OF_ONE_VARIABLE: [&str; 5] = ["all", "exists", "exists_one", "filter", "map"];
const OF_TWO_VARIABLES: [&str; 7] =
    ["all", "exists", "exists_one", "existsOne", "transformList", "transformMap", "transformMapEntry"];

impl Inspector<'_> {
    /// None if the call is not a macro.
    pub(super) fn expand(&mut self, id: u64, call: &CallExpr) -> Option<Summary> {
        let name = call.func_name.as_str();
        match (call.target.as_deref(), &call.args[..]) {
            (None, [IdedExpr { expr: Expr::Select(select), .. }]) if name == "has" => {
                Some(has_value(self.visit(&select.operand).read_optional(self.node(id), Some(&select.field))))
            }
            (Some(target), [variable, body]) if matches!(name, "optMap" | "optFlatMap") => {
                let target = self.visit(target);
                let held =
                    if let Known::Optional(Some(held)) = &target.value { (**held).clone() } else { Known::Unknown };
                let mut body = self.with_locals(vec![(variable, held)], body);
                body.assume(&target.if_true);
                Some(Summary::from_parts(Known::Unknown, [target, body]))
            }
            (Some(range), [first, second, parts @ ..]) if !parts.is_empty() && OF_TWO_VARIABLES.contains(&name) => {
                Some(self.comprehension(id, name, range, &[first, second], parts))
            }
            (Some(range), [variable, parts @ ..]) if !parts.is_empty() && OF_ONE_VARIABLE.contains(&name) => {
                Some(self.comprehension(id, name, range, &[variable], parts))
            }
            _ => None,
        }
    }

    /// `parts` is the body, after a filter if there is one.
    fn comprehension(
        &mut self,
        id: u64,
        name: &str,
        range: &IdedExpr,
        variables: &[&IdedExpr],
        parts: &[IdedExpr],
    ) -> Summary {
        let range = self.visit(range);
        if let (Some(Value::Array(items)), [variable], "all" | "exists") = (range.value.constant(), variables, name)
            && self.steps < MAX_STEPS
        {
            let unrolled = self.unroll(items, variable, &parts[0], name == "exists");
            let Summary { if_true, if_false, value, .. } = unrolled.clone();
            return Summary { if_true, if_false, ..Summary::from_parts(value, [range, unrolled]) };
        }

        // The key of a map that is being walked is in that map.
        let (item, mut present) =
            range.value.items().unwrap_or_else(|| (Known::Unknown, range.value.entry_paths(None)));
        let locals = match *variables {
            [index, value] => {
                let element = Summary::of(range.value.clone()).read(self.node(id), None).value;
                vec![(index, Known::Unknown), (value, element)]
            }
            _ => vec![(variables[0], item.clone())],
        };
        let mut summaries = vec![range];
        let mut last = Known::Unknown;
        for part in parts {
            let mut summary = self.with_locals(locals.clone(), part);
            summary.assume(&present);
            present.extend(summary.if_true.iter().cloned());
            last = summary.value.clone();
            summaries.push(summary);
        }
        let value = match name {
            "filter" => Known::List { item: item.into(), present },
            "map" | "transformList" => Known::List { item: last.into(), present },
            _ => Known::Unknown,
        };
        Summary { if_true: Paths::new(), ..Summary::from_parts(value, summaries) }
    }

    /// `['Job', 'CronJob'].exists(kind, object.kind == kind)` is an `||` of its rounds, and `all()` an `&&`.
    fn unroll(&mut self, items: &[Value], variable: &IdedExpr, body: &IdedExpr, decisive: bool) -> Summary {
        let mut result = Summary::of(Known::Constant((!decisive).into()));
        for item in items {
            let known = if self.steps < MAX_STEPS { Known::Constant(item.clone()) } else { Known::Unknown };
            let is_last = matches!(known, Known::Unknown);
            result = logic(result, self.with_locals(vec![(variable, known)], body), decisive);
            if is_last {
                break;
            }
        }
        result
    }

    fn with_locals(&mut self, locals: Vec<(&IdedExpr, Known)>, body: &IdedExpr) -> Summary {
        let outer = self.locals.len();
        for (variable, known) in locals {
            if let Expr::Ident(name) = &variable.expr {
                self.locals.push((name.clone(), known));
            }
        }
        let summary = self.visit(body);
        self.locals.truncate(outer);
        summary
    }
}
