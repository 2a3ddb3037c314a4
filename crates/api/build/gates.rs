//! Generates the `Gate` enum, and each gate's stage and default by release.

use crate::table::{GateRow, releases};
use heck::ToUpperCamelCase;

pub fn generate(rows: &[GateRow]) -> String {
    let mut variants = String::new();
    let mut table = String::new();
    for gate in rows.chunk_by(|a, b| a.name == b.name) {
        let name = &gate[0].name;
        let specs: String = gate.iter().map(versioned_spec).collect();
        variants += &format!("{name},\n");
        table += &format!("GateSpec {{ name: {name:?}, specs: &[{specs}] }},\n");
    }
    format!(
        "/// A feature gate of any supported release, by its own name.\n\
         #[allow(missing_docs, clippy::upper_case_acronyms)]\n#[derive(Clone, Copy, Debug, PartialEq, Eq)]\n\
         pub enum Gate {{\n{variants}}}\nstatic GATES: &[GateSpec] = &[\n{table}];\n"
    )
}

fn versioned_spec(row: &GateRow) -> String {
    let stage = row.stage.to_upper_camel_case();
    let releases = releases(std::slice::from_ref(&row.releases));
    let needs = crate::table::words(&row.needs);
    format!("VersionedSpec {{ stage: Maturity::{stage}, on: {}, needs: {needs}, releases: {releases} }},", row.is_on)
}
