//! Reads the tab-separated tables.

use std::{collections::BTreeMap, fs};

/// A row of `gates.tsv`.
pub struct GateRow {
    pub name: String,
    pub stage: String,
    pub is_on: bool,
    pub needs: String,
    pub releases: String,
}

/// A row of `resources.tsv`.
pub struct ResourceRow {
    pub api_version: String,
    /// With its subresource, such as `pods/status`.
    pub name: String,
    pub kind: String,
    /// Empty unless the kind is of another group or version than the resource.
    pub kind_api_version: String,
    pub go_struct: String,
    pub is_namespaced: bool,
    pub is_on: bool,
    pub verbs: String,
    pub short_names: String,
    pub categories: String,
    pub warning: String,
    pub releases: String,
}
pub type Structs = BTreeMap<String, Struct>;

#[derive(Default)]
pub struct Struct {
    /// The releases in which apply replaces it whole, as a cell of the table; empty for none.
    pub atomic: String,
    pub fields: Vec<Field>,
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub shape: String,
    pub go_type: String,
    pub options: String,
    pub releases: Vec<String>,
    /// Protobuf numbers, from the outermost embedded struct to the field itself.
    pub numbers: Vec<String>,
    /// The names of the embedded structs that hold it, each with a dot after it.
    pub embedded_in: String,
}

impl Field {
    pub fn has(&self, option: &str) -> bool {
        self.options.split(' ').any(|given| given == option)
    }

    pub fn option(&self, name: &str) -> &str {
        self.options.split(' ').find_map(|given| given.strip_prefix(name)?.strip_prefix('=')).unwrap_or_default()
    }
}

pub fn gates() -> Vec<GateRow> {
    let mut gates = Vec::new();
    for [name, stage, default, needs, releases] in rows("gates") {
        gates.push(GateRow { name, stage, is_on: default == "on", needs, releases });
    }
    gates
}

pub fn resources() -> Vec<ResourceRow> {
    let mut resources = Vec::new();
    for row in rows("resources") {
        let [
            api_version,
            name,
            kind,
            kind_api_version,
            go_struct,
            scope,
            default,
            verbs,
            short_names,
            categories,
            warning,
            releases,
        ] = row;
        resources.push(ResourceRow {
            api_version,
            name,
            kind,
            kind_api_version,
            go_struct,
            is_namespaced: scope == "namespaced",
            is_on: default == "on",
            verbs,
            short_names,
            categories,
            warning,
            releases,
        });
    }
    resources
}

fn rows<const COLUMNS: usize>(table: &str) -> Vec<[String; COLUMNS]> {
    let path = format!("data/{table}.tsv");
    println!("cargo::rerun-if-changed={path}");
    let text = fs::read_to_string(path).expect("the table is committed");
    let mut rows = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let cells: Vec<String> = line.split('\t').map(String::from).collect();
        rows.push(cells.try_into().expect("a row has a cell for each column"));
    }
    rows
}

/// Every struct, with the fields of embedded structs in their place.
pub fn structs() -> Structs {
    let mut written = Structs::new();
    for [owner, name, shape, go_type, number, options, releases] in rows("types") {
        let owner = written.entry(owner).or_default();
        if name.is_empty() {
            if options == "atomic" {
                owner.atomic = releases;
            }
            continue;
        }
        let releases = vec![releases];
        let numbers = vec![number];
        owner.fields.push(Field { name, shape, go_type, options, releases, numbers, embedded_in: String::new() });
    }
    let mut flat = Structs::new();
    for (name, owner) in &written {
        flat.insert(name.clone(), Struct { atomic: owner.atomic.clone(), fields: flatten(owner, &written) });
    }
    flat
}

fn flatten(owner: &Struct, all: &Structs) -> Vec<Field> {
    let mut fields = Vec::new();
    for field in &owner.fields {
        if !field.has("inline") {
            fields.push(field.clone());
            continue;
        }
        for mut inner in flatten(&all[field.shape.trim_start_matches('*')], all) {
            inner.numbers.splice(..0, field.numbers.clone());
            inner.embedded_in.insert_str(0, &format!("{}.", field.name));
            inner.releases.extend(field.releases.clone());
            fields.push(inner);
        }
    }
    fields
}

/// The expression for the releases that are in every one of `lists`.
pub fn releases(lists: &[String]) -> String {
    let mut expression = "Releases::ALL".to_owned();
    for list in lists.iter().filter(|list| *list != "all") {
        let variants: Vec<String> =
            list.split_terminator(',').map(|name| format!("Release::V{}", name.replace('.', "_"))).collect();
        expression += &format!(".only(&[{}])", variants.join(", "));
    }
    expression
}

/// A comma-separated cell as a slice expression.
pub fn words(cell: &str) -> String {
    format!("&{:?}", cell.split(',').filter(|word| !word.is_empty()).collect::<Vec<_>>())
}

/// The name of a struct's static: `CORE_V1_Pod` for `core/v1.Pod`.
pub fn static_name(name: &str) -> String {
    let (package, short) = name.split_once('.').expect("a struct is named PACKAGE.NAME");
    format!("{}_{short}", package.replace('/', "_").to_uppercase())
}
