//! Compiles the tables in `data/` into statics and typed views, so that start-up parses nothing.

mod gates;
mod resources;
mod schemas;
mod table;
mod views;

use std::{env, fs, path::PathBuf};

fn main() {
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let structs = table::structs();
    let resources = table::resources();
    for (name, code) in [
        ("schemas.rs", schemas::generate(&structs)),
        ("views.rs", views::generate(&structs, &resources)),
        ("resources.rs", resources::generate(&resources, &structs)),
        ("gates.rs", gates::generate(&table::gates())),
    ] {
        fs::write(out.join(name), code).expect("OUT_DIR is writable");
    }
}
