//! Generates a reading and an editing view for each API type.

use crate::table::{Field, ResourceRow, Struct, Structs};
use heck::ToSnakeCase;
use std::collections::{BTreeMap, BTreeSet};

/// Keywords, and the names that every view has already.
const RESERVED: &[&str] = &["type", "ref", "enum", "continue", "match", "use", "in", "of", "json", "view", "present"];

pub fn generate(structs: &Structs, resources: &[ResourceRow]) -> String {
    let mut modules = BTreeMap::<String, String>::new();
    for (name, owner) in structs {
        let (package, short) = name.split_once('.').expect("a struct is named PACKAGE.NAME");
        let resource = resources.iter().find(|row| row.go_struct == *name && !row.name.contains('/'));
        *modules.entry(package.replace('/', "_")).or_default() += &views(short, owner, resource);
    }
    modules.iter().map(|(name, code)| format!("pub mod {name} {{\nuse crate::view as v;\n{code}}}\n")).collect()
}

fn views(name: &str, owner: &Struct, resource: Option<&ResourceRow>) -> String {
    let mut seen = BTreeSet::new();
    let mut readers = String::new();
    let mut editors = String::new();
    // Where releases disagree on a field's type, the newest comes first.
    for field in &owner.fields {
        if !seen.insert(&field.name) {
            continue;
        }
        readers += &reader(field);
        editors += &editor(field);
    }
    let mut code = format!(
        "views!({name}, {name}Mut);\nimpl<'a> {name}<'a> {{\n{readers}}}\nimpl {name}Mut<'_> {{\n{editors}}}\n"
    );
    if let Some(row) = resource {
        code += &format!("kind!({name}, {name}Mut, {:?});\n", crate::resources::qualified(row));
    }
    code
}

fn method(field: &Field) -> String {
    let name = field.name.replace("IPs", "Ips").replace("IDs", "Ids").replace("CIDRs", "Cidrs").replace("URLs", "Urls");
    let name = name.replace("WWNs", "Wwns").to_snake_case();
    if RESERVED.contains(&name.as_str()) { name + "_" } else { name }
}

fn reader(field: &Field) -> String {
    let shape = field.shape.trim_start_matches('*');
    let optional = field.shape.starts_with('*') && !shape.contains('.') && shape != "any";
    let result = if optional { format!("Option<{}>", read_type(shape)) } else { read_type(shape) };
    format!("#[inline] pub fn {}(self) -> {result} {{ v::read(self.0, {:?}) }}\n", method(field), field.name)
}

fn editor(field: &Field) -> String {
    let method = method(field);
    let key = &field.name;
    let shape = field.shape.trim_start_matches('*');
    let pointer = field.shape.starts_with('*');
    let slot = format!("v::Slot::new(self.0, {key:?}, {pointer}, {})", field.has("omitempty"));
    let (result, body) = match shape.strip_prefix("[]") {
        Some(item) if is_struct(item) => (format!("v::Slot<'_, Vec<{}Mut<'_>>>", path(item)), slot),
        Some(_) => ("v::Slot<'_, Vec<()>>".to_owned(), slot),
        None if shape.starts_with("{}") => ("v::Slot<'_, v::Entries>".to_owned(), slot),
        None if is_struct(shape) && pointer => (format!("v::Slot<'_, {}Mut<'_>>", path(shape)), slot),
        None if is_struct(shape) => (format!("{}Mut<'_>", path(shape)), slot + ".edit()"),
        None => ("v::Slot<'_, ()>".to_owned(), slot),
    };
    format!("#[inline] pub fn {method}(&mut self) -> {result} {{ {body} }}\n")
}

fn is_struct(shape: &str) -> bool {
    shape.contains('.') && !shape.starts_with(['[', '{'])
}

fn path(shape: &str) -> String {
    format!("super::{}", shape.replace('/', "_").replace('.', "::"))
}

fn read_type(shape: &str) -> String {
    match shape {
        "string" | "bytes" | "time" | "microTime" => "&'a str".to_owned(),
        "bool" => "bool".to_owned(),
        "int32" | "int64" => "i64".to_owned(),
        "float" => "f64".to_owned(),
        "quantity" => "crate::Quantity".to_owned(),
        "intOrString" => "v::IntOrString<'a>".to_owned(),
        "any" => "&'a serde_json::Value".to_owned(),
        _ if shape.starts_with("[]") => format!("v::List<'a, {}>", read_type(&shape[2..])),
        _ if shape.starts_with("{}") => format!("v::Map<'a, {}>", read_type(&shape[2..])),
        _ => format!("{}<'a>", path(shape)),
    }
}
