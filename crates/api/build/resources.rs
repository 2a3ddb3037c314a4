//! Generates the table of built-in resources.

use crate::table::{ResourceRow, Structs, releases, static_name, words};

pub fn generate(rows: &[ResourceRow], structs: &Structs) -> String {
    let rows: String = rows.iter().map(|row| resource(row, structs)).collect();
    format!("static BUILT_IN: &[BuiltIn] = &[\n{rows}];\n")
}

/// A row's resource with its group, such as `deployments.apps`.
pub fn qualified(row: &ResourceRow) -> String {
    let name = row.name.split('/').next().unwrap_or_default();
    match row.api_version.split_once('/') {
        Some((group, _)) => format!("{name}.{group}"),
        None => name.to_owned(),
    }
}

fn resource(row: &ResourceRow, structs: &Structs) -> String {
    let ResourceRow { api_version, kind, go_struct, warning, is_namespaced, is_on, .. } = row;
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let (name, subresource) = row.name.split_once('/').unwrap_or((&row.name, ""));
    let kind_api_version = if row.kind_api_version.is_empty() { api_version } else { &row.kind_api_version };
    let (kind_group, kind_version) = kind_api_version.split_once('/').unwrap_or(("", kind_api_version));
    assert!(structs.contains_key(go_struct), "{go_struct} is missing from the table of types");

    let qualified = qualified(row);
    let singular = kind.to_lowercase();
    let verbs = words(&row.verbs);
    let short_names = words(&row.short_names);
    let categories = words(&row.categories);
    let schema = static_name(go_struct);
    let releases = releases(std::slice::from_ref(&row.releases));
    format!(
        "BuiltIn {{ resource: Resource {{ group: {group:?}, version: {version:?}, name: {name:?}, \
         subresource: {subresource:?}, qualified: {qualified:?}, \
         kind: Kind {{ group: {kind_group:?}, version: {kind_version:?}, name: {kind:?} }}, singular: {singular:?}, \
         namespaced: {is_namespaced}, verbs: {verbs}, short_names: {short_names}, categories: {categories}, \
         deprecation: {warning:?}, schema: Some(&crate::schema::table::{schema}) }}, \
         by_default: {is_on}, releases: {releases} }},\n"
    )
}
