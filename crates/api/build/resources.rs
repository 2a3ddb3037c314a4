//! Generates the table of built-in resources.

use crate::table::{Row, Structs, releases, static_name, words};

pub fn generate(rows: &[Row], structs: &Structs) -> String {
    let rows: String = rows.iter().map(|row| resource(row, structs)).collect();
    format!("static BUILT_IN: &[BuiltIn] = &[\n{rows}];\n")
}

/// A row's resource with its group, such as `deployments.apps`.
pub fn qualified(row: &Row) -> String {
    let name = row[1].split('/').next().unwrap_or_default();
    row[0].split_once('/').map_or(name.to_owned(), |(group, _)| format!("{name}.{group}"))
}

fn resource(row: &Row, structs: &Structs) -> String {
    let [api_version, name, kind, own_version, schema, scope, default, verbs, short, categories, warning, _] = &row[..]
    else {
        panic!("twelve columns")
    };
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let (name, subresource) = name.split_once('/').unwrap_or((name, ""));
    let own_version = if own_version.is_empty() { api_version } else { own_version };
    let (kind_group, kind_version) = own_version.split_once('/').unwrap_or(("", own_version));
    assert!(structs.contains_key(schema), "{schema} is missing from the table of types");
    format!(
        "BuiltIn {{ resource: Resource {{ group: {group:?}, version: {version:?}, name: {name:?}, subresource: {subresource:?}, \
         qualified: {:?}, kind: Kind {{ group: {kind_group:?}, version: {kind_version:?}, name: {kind:?} }}, singular: {:?}, \
         namespaced: {}, verbs: {}, short_names: {}, categories: {}, deprecation: {warning:?}, \
         schema: Some(&crate::schema::table::{}) }}, by_default: {}, releases: {} }},\n",
        qualified(row),
        kind.to_lowercase(),
        scope == "namespaced",
        words(verbs),
        words(short),
        words(categories),
        static_name(schema),
        default == "on",
        releases(&row[11..]),
    )
}
