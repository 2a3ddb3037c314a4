//! Reads the tab-separated tables.

use std::{collections::BTreeMap, fs};

pub type Row = Vec<String>;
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
}

impl Field {
    pub fn has(&self, option: &str) -> bool {
        self.options.split(' ').any(|given| given == option)
    }

    pub fn option(&self, name: &str) -> &str {
        self.options.split(' ').find_map(|given| given.strip_prefix(name)?.strip_prefix('=')).unwrap_or_default()
    }
}

pub fn rows(table: &str) -> Vec<Row> {
    let path = format!("data/{table}.tsv");
    println!("cargo::rerun-if-changed={path}");
    let text = fs::read_to_string(path).expect("the table is committed");
    text.lines()
        .filter(|line| !line.starts_with('#'))
        .map(|line| line.split('\t').map(String::from).collect())
        .collect()
}

/// Every struct, with the fields of embedded structs in their place.
pub fn structs() -> Structs {
    let mut written = Structs::new();
    for row in rows("types") {
        let [owner, name, shape, go_type, number, options, releases] = row.try_into().expect("seven columns");
        let owner = written.entry(owner).or_default();
        if name.is_empty() {
            if options == "atomic" {
                owner.atomic = releases;
            }
            continue;
        }
        let releases = vec![releases];
        let numbers = vec![number];
        owner.fields.push(Field { name, shape, go_type, options, releases, numbers });
    }
    let flat = |(name, it): (&String, &Struct)| {
        (name.clone(), Struct { atomic: it.atomic.clone(), fields: flatten(it, &written) })
    };
    written.iter().map(flat).collect()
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
            inner.releases.extend(field.releases.clone());
            fields.push(inner);
        }
    }
    fields
}

/// The expression for the releases that are in every one of `lists`.
pub fn releases(lists: &[String]) -> String {
    let only = |list: &String| {
        let names: Vec<String> =
            list.split_terminator(',').map(|name| format!("Release::V{}", name.replace('.', "_"))).collect();
        format!(".only(&[{}])", names.join(", "))
    };
    format!("Releases::ALL{}", lists.iter().filter(|list| *list != "all").map(only).collect::<String>())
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
