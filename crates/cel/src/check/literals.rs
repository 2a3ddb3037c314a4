//! List, map and object literals.

use super::{Checker, Pass};
use crate::{
    Type,
    library::protobuf,
    tree::{Item, Node},
    types,
};
use cel::{
    IdedExpr,
    common::ast::{EntryExpr, ListExpr, MapExpr, StructExpr},
};
use serde_json::Value;

impl<'a> Checker<'a> {
    pub(super) fn list(&mut self, list: &'a ListExpr, types: &mut Vec<(u64, Type)>) -> (Node, Type) {
        let items = list.elements.iter().enumerate();
        let items: Vec<Item> =
            items.map(|(at, it)| self.item(it, list.optional_indices.contains(&at), types)).collect();
        let of = Type::list(self.common(types.clone()));
        let node = match items.iter().map(json).collect() {
            Some(items) => Node::Json(Value::Array(items)),
            None if items.iter().all(is_constant) => Node::Constant(Node::List(items).into()),
            None => Node::List(items),
        };
        (node, of)
    }

    pub(super) fn map(&mut self, map: &'a MapExpr) -> (Node, Type) {
        let mut keys = Vec::new();
        let mut values = Vec::new();
        let mut entries = Vec::new();
        for entry in &map.entries {
            if let EntryExpr::MapEntry(entry) = &entry.expr {
                let key = self.item(&entry.key, false, &mut keys).value;
                entries.push((key, self.item(&entry.value, entry.optional, &mut values)));
            }
        }
        let of = Type::map(self.common(keys), self.common(values));
        let as_json = |(key, value): &(Node, Item)| match key {
            Node::Json(Value::String(key)) => Some((key.clone(), json(value)?)),
            _ => None,
        };
        let node = match entries.iter().map(as_json).collect() {
            Some(entries) => Node::Json(Value::Object(entries)),
            None if entries.iter().all(|(key, value)| key.is_constant() && is_constant(value)) => {
                Node::Constant(Node::Map(None, entries).into())
            }
            None => Node::Map(None, entries),
        };
        (node, of)
    }

    pub(super) fn object(&mut self, id: u64, object: &'a StructExpr) -> (Node, Type) {
        let name = object.type_name.trim_start_matches('.');
        let message = protobuf::find(name);
        let of = match (message, name.split('.').next()) {
            (Some(message), _) => message.result(),
            (_, Some("Object")) if self.environment.has_patch_types => Type::open_object(name),
            _ if self.environment.has_patch_types && name == "JSONPatch" => Type::json_patch(),
            _ => return self.undeclared(id, name),
        };
        let mut entries = Vec::new();
        for entry in &object.entries {
            let EntryExpr::StructField(field) = &entry.expr else { continue };
            let name = field.field.as_str();
            let mut types = Vec::new();
            entries.push((Node::Json(name.into()), self.item(&field.value, field.optional, &mut types)));
            let given = types.pop().map_or(Type::Dyn, |(_, given)| given);
            let wanted = match (&of, message) {
                (Type::Object(fields), _) => fields.field(name),
                (_, message) => message.and_then(|message| message.field(name)),
            };
            let mismatch = |wanted| {
                format!("expected type of field '{name}' is '{wanted}' but provided type is '{}'", given.brief())
            };
            let complaint = match wanted {
                None if message.is_some() => format!("undefined field '{name}'"),
                None => mismatch(String::new()),
                Some(wanted) if self.inference.unify(std::slice::from_ref(&wanted), std::slice::from_ref(&given)) => {
                    continue;
                }
                Some(wanted) => mismatch(wanted.to_string()),
            };
            self.fail(entry.id, complaint);
        }
        (Node::Map(Some(name.to_owned()), entries), of)
    }

    /// Kubernetes wants the values of a literal to have exactly one type, so even `[object.kind, 'Pod']` is refused.
    pub(super) fn check_uniform(&mut self) {
        for values in std::mem::take(&mut self.uniform) {
            let mut settled = values.iter().map(|(id, of)| (*id, self.inference.settle(of)));
            let Some((_, first)) = settled.next() else { continue };
            if let Some((id, odd)) = settled.find(|(_, of)| *of != first) {
                self.mismatch(Pass::Literals, id, &first, &odd);
            }
        }
    }

    fn item(&mut self, value: &'a IdedExpr, is_optional: bool, types: &mut Vec<(u64, Type)>) -> Item {
        let checked = self.check(value);
        let held = self.inference.resolve(&checked.of).parts(types::OPTIONAL).map(|parts| parts[0].clone());
        if is_optional && held.is_none() {
            self.expect(&checked, Type::optional(checked.of.clone()));
        }
        match held {
            Some(held) if is_optional => types.push((checked.id, held)),
            _ => types.push((checked.id, checked.of)),
        }
        Item { value: checked.node, is_optional }
    }

    fn common(&mut self, values: Vec<(u64, Type)>) -> Type {
        let Some(((_, first), rest)) = values.split_first() else { return Type::Unknown(self.inference.fresh(1)) };
        let common = rest.iter().fold(first.clone(), |common, (_, of)| self.inference.join(common, of));
        if !self.inside_format {
            self.uniform.push(values);
        }
        common
    }
}

fn json(item: &Item) -> Option<Value> {
    if let Item { value: Node::Json(value), is_optional: false } = item { Some(value.clone()) } else { None }
}

fn is_constant(item: &Item) -> bool {
    item.value.is_constant()
}
