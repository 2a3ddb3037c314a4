//! Generates a `Struct` static for each API type.

use crate::table::{Field, Structs, releases, static_name, words};
use heck::ToUpperCamelCase;

pub fn generate(structs: &Structs) -> String {
    let mut code = String::new();
    for (name, owner) in structs {
        let mut fields: Vec<(usize, &Field)> = owner.fields.iter().enumerate().collect();
        fields.sort_by_key(|(_, field)| &field.name);
        let fields: String = fields.into_iter().map(|(order, it)| field(order, it)).collect();
        let id = static_name(name);
        let atomic = releases(std::slice::from_ref(&owner.atomic));
        code += &format!(
            "pub(crate) static {id}: Struct = Struct {{ name: {name:?}, atomic: {atomic}, fields: &[\n{fields}] }};\n"
        );
    }
    let all: String = structs.keys().map(|name| format!("&{},", static_name(name))).collect();
    code + &format!("pub(crate) static STRUCTS: &[&Struct] = &[{all}];\n")
}

fn field(order: usize, field: &Field) -> String {
    let Field { name, go_type, embedded_in, .. } = field;
    format!(
        "Field {{ name: {name:?}, shape: {}, pointer: {}, omit_empty: {}, omit_zero: {}, required: {}, order: {order}, \
         protobuf: &[{}], go_type: {go_type:?}, embedded_in: {embedded_in:?}, \
         merging: &{}, releases: {} }},\n",
        shape(field.shape.trim_start_matches('*')),
        field.shape.starts_with('*'),
        field.has("omitempty"),
        field.has("omitzero"),
        field.has("required"),
        field.numbers.join(", "),
        merging(field),
        releases(&field.releases),
    )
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
