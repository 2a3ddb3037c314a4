//! Generates the `Gate` enum, and each gate's stage and default by release.

use crate::table::{Row, releases};
use heck::ToUpperCamelCase;

pub fn generate(rows: &[Row]) -> String {
    let mut variants = String::new();
    let mut table = String::new();
    for gate in rows.chunk_by(|a, b| a[0] == b[0]) {
        let name = &gate[0][0];
        let phase = |row: &Row| {
            let stage = row[1].to_upper_camel_case();
            format!("Phase {{ stage: Maturity::{stage}, on: {}, releases: {} }},", row[2] == "on", releases(&row[3..]))
        };
        variants += &format!("{name},\n");
        table += &format!("({name:?}, &[{}]),\n", gate.iter().map(phase).collect::<String>());
    }
    format!(
        "/// A feature gate of any supported release, by its own name.\n\
         #[allow(missing_docs, clippy::upper_case_acronyms)]\n#[derive(Clone, Copy, Debug, PartialEq, Eq)]\n\
         pub enum Gate {{\n{variants}}}\nstatic GATES: &[(&str, &[Phase])] = &[\n{table}];\n"
    )
}
