//! What the server does with constant arguments before an expression ever runs, and the mistakes that it finds so.

use super::{Checked, Checker, Pass};
use crate::{
    Pattern, Type, Val,
    eval::Machine,
    library::{Timestamp, formats, printf},
    tree::{Access, Call, Node},
};
use cel::common::ast::{CallExpr, Expr, LiteralValue, operators};
use kadmit_api::{Change, Release};
use serde_json::Value;

/// Bad patterns, durations and timestamps are reported with their place. Case: `objects/device-selectors`.
const LITERALS_ARE_CHECKED: Change = Change::since(Release::V1_30);
/// The arguments of `format` are checked against its clauses, and may mix types even inside other calls.
/// Case: `versions/v1-31-older-checks`.
pub(super) const FORMATS_ARE_CHECKED: Change = Change::since(Release::V1_31);
const CONVERSIONS: [&str; 10] =
    ["bool", "bytes", "double", "duration", "dyn", "int", "string", "timestamp", "type", "uint"];

impl Checker<'_> {
    pub(super) fn check_literal_arguments(&mut self, id: u64, name: &str, call: &CallExpr, arguments: &[Checked]) {
        if let ("format", [Checked { node: Node::Json(Value::String(text)), .. }, Checked { items: Some(items), .. }]) =
            (name, arguments)
            && self.environment.features.has(FORMATS_ARE_CHECKED)
        {
            let types: Vec<Type> = items.iter().map(|(_, of)| self.inference.settle(of)).collect();
            if let Err((item, why)) = printf::check(text, &types) {
                self.report(Pass::Literals, item.map_or(id, |item| items[item].0), why);
            }
        }
        if !self.environment.features.has(LITERALS_ARE_CHECKED) {
            return;
        }
        let Some(first) = call.args.first() else { return };
        let Expr::Literal(LiteralValue::String(text)) = &first.expr else { return };
        let is_valid = match name {
            "matches" => Pattern::check(text.inner(), self.environment.features.release()).is_ok(),
            "duration" => formats::go_duration(text.inner()).is_some(),
            "timestamp" => Timestamp::parse(text.inner()).is_some(),
            _ => true,
        };
        if !is_valid {
            self.report(Pass::Literals, first.id, format!("invalid {name} argument"));
        }
    }

    pub(super) fn index(&mut self, parts: Box<[Node; 2]>, access: Access) -> Node {
        let unusable = match &parts[1] {
            Node::Json(Value::Null) => Some("types.Null"),
            Node::Json(Value::Array(_)) => Some("*types.baseList"),
            Node::Json(Value::Object(_)) => Some("*types.baseMap"),
            _ => None,
        };
        if let Some(go_type) = unusable {
            self.bad_constant.get_or_insert(format!("invalid qualifier type: {go_type}"));
        }
        Node::Access(parts, access)
    }

    pub(super) fn fold(&mut self, mut call: Call) -> Node {
        match (call.candidates[0].name, &mut call.arguments[..]) {
            ("matches" | "find" | "findAll", [_, written, ..]) => {
                if let Node::Json(Value::String(text)) = written {
                    match Pattern::check(text, self.environment.features.release()).and_then(|()| Pattern::new(text)) {
                        Ok(pattern) => *written = Node::Pattern(pattern.into()),
                        Err(why) => {
                            self.bad_constant.get_or_insert(why);
                        }
                    }
                }
            }
            // The left side is never looked at, so even an error there is false.
            (operators::IN, [_, Node::Json(Value::Array(items))]) if items.is_empty() => {
                return Node::Json(false.into());
            }
            (operators::IN, [_, Node::Json(Value::Array(items))]) => {
                call.is_free = items.iter().all(|item| item.is_string() || item.is_number() || item.is_boolean());
            }
            (name, [only]) if only.is_constant() && CONVERSIONS.contains(&name) => {
                return self.convert(Node::Call(call.into()));
            }
            _ => {}
        }
        Node::Call(call.into())
    }

    fn convert(&mut self, conversion: Node) -> Node {
        let outcome = Machine::new(&[], self.environment.features.release(), false).eval(&conversion);
        let json = match outcome {
            Ok(Val::Int(number)) => Some(number.into()),
            Ok(plain @ (Val::Null | Val::Bool(_) | Val::Str(_))) => plain.to_json().ok(),
            Ok(_) => None,
            Err(error) => {
                self.bad_constant.get_or_insert(error.to_string());
                None
            }
        };
        json.map_or_else(|| Node::Constant(conversion.into()), Node::Json)
    }
}
