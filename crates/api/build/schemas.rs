//! Generates a `Struct` static for each API type, and the table of their fields. See `src/schema/table.rs`.

use crate::table::{Field, Structs, releases, static_name, words};
use heck::ToUpperCamelCase;
use std::collections::HashMap;

pub fn generate(structs: &Structs) -> String {
    let mut code = String::new();
    let mut table = Table::default();
    for (name, owner) in structs {
        let mut fields: Vec<(usize, &Field)> = owner.fields.iter().enumerate().collect();
        fields.sort_by_key(|(_, field)| &field.name);
        let first = table.rows.len();
        for (order, field) in fields {
            table.add(order, field);
        }
        code += &format!(
            "pub(crate) static {}: Struct = \
             Struct {{ name: {name:?}, atomic: {}, rows: {first}..{}, unpacked: OnceLock::new() }};\n",
            static_name(name),
            releases(std::slice::from_ref(&owner.atomic)),
            table.rows.len(),
        );
    }
    let all: Vec<String> = structs.keys().map(|name| format!("&{}", static_name(name))).collect();
    for (declaration, items) in [
        ("pub(super) static STRUCTS: &[&Struct]", all),
        ("static ROWS: &[Row]", table.rows),
        ("static TEXTS: &[&str]", table.texts.items),
        ("static SHAPES: &[FieldType]", table.shapes.items),
        ("static NUMBERS: &[&[u16]]", table.numbers.items),
        ("static MERGINGS: &[Merging]", table.mergings.items),
        ("static RELEASES: &[Releases]", table.releases.items),
    ] {
        code += &format!("{declaration} = &[\n{}\n];\n", items.join(",\n"));
    }
    code
}

#[derive(Default)]
struct Table {
    rows: Vec<String>,
    texts: Pool,
    shapes: Pool,
    numbers: Pool,
    mergings: Pool,
    releases: Pool,
}

impl Table {
    fn add(&mut self, order: usize, field: &Field) {
        self.rows.push(format!(
            "Row {{ name: {}, shape: {}, pointer: {}, omit_empty: {}, omit_zero: {}, required: {}, order: {order}, \
             protobuf: {}, go_type: {}, embedded_in: {}, merging: {}, releases: {} }}",
            self.texts.index(format!("{:?}", field.name)),
            self.shapes.index(shape(field.shape.trim_start_matches('*'))),
            field.shape.starts_with('*'),
            field.has("omitempty"),
            field.has("omitzero"),
            field.has("required"),
            self.numbers.index(format!("&[{}]", field.numbers.join(", "))),
            self.texts.index(format!("{:?}", field.go_type)),
            self.texts.index(format!("{:?}", field.embedded_in)),
            self.mergings.index(merging(field)),
            self.releases.index(releases(&field.releases)),
        ));
    }
}

/// Expressions, each of them once.
#[derive(Default)]
struct Pool {
    items: Vec<String>,
    indexes: HashMap<String, usize>,
}

impl Pool {
    fn index(&mut self, item: String) -> usize {
        *self.indexes.entry(item.clone()).or_insert_with(|| {
            self.items.push(item);
            self.items.len() - 1
        })
    }
}

fn merging(field: &Field) -> String {
    let list = match field.option("list") {
        "set" => "ListType::Set".to_owned(),
        "map" => format!("ListType::Map({})", words(field.option("keys"))),
        // A list that declares no type takes it from its patch strategy.
        "" if field.option("patch").contains("merge") => match field.option("mergeKey") {
            "" => "ListType::Set".to_owned(),
            key => format!("ListType::Map({})", words(key)),
        },
        _ => "ListType::Atomic".to_owned(),
    };

    let atomic = match field.option("map") {
        "" => None,
        kind => Some(kind == "atomic"),
    };
    let strategy = |name: &str| field.option("patch").contains(name);
    format!(
        "Merging {{ merge: {}, replace: {}, retain_keys: {}, merge_key: {:?}, list: {list}, atomic: {atomic:?}, \
         default: {:?} }}",
        strategy("merge"),
        strategy("replace"),
        strategy("retainKeys"),
        field.option("mergeKey"),
        field.option("default"),
    )
}

fn shape(text: &str) -> String {
    if let Some(item) = text.strip_prefix("[]") {
        format!("FieldType::List(&{})", shape(item))
    } else if let Some(value) = text.strip_prefix("{}") {
        format!("FieldType::Map(&{})", shape(value))
    } else if text.contains('.') {
        format!("FieldType::Struct(&{})", static_name(text))
    } else {
        format!("FieldType::{}", text.to_upper_camel_case())
    }
}
