//! The feature gates that kadmit acts on. Setting any other is accepted, with a note.

const MODELLED: &str = include_str!("../../data/modelled-gates.txt");

pub(super) fn is_modelled(gate: &str) -> bool {
    matches!(gate, "AllAlpha" | "AllBeta") || MODELLED.lines().any(|line| line == gate)
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, fs};

    /// `SNAPSHOTS=overwrite` rewrites the list.
    #[test]
    fn the_modelled_gates_are_those_that_the_source_asks_for() {
        let mut gates = BTreeSet::new();
        for entry in walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/..")) {
            let path = entry.unwrap().into_path();
            if path.extension().is_some_and(|it| it == "rs") && path.iter().any(|part| part == "src") {
                let source = fs::read_to_string(path).unwrap();
                let uses = source.split(concat!("Gate", "::")).skip(1);
                let names = uses.filter_map(|rest| rest.split(|it: char| !it.is_alphanumeric()).next());
                gates.extend(names.filter(|name| name.starts_with(char::is_uppercase)).map(|name| format!("{name}\n")));
            }
        }
        snapbox::assert_data_eq!(String::from_iter(gates), snapbox::file!["../../data/modelled-gates.txt"]);
    }
}
