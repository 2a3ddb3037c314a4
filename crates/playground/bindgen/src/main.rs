//! Does what `wasm-bindgen --target web` does. That program also has a test server and a TLS client, which take longer
//! to compile than all that is needed here.

use std::error::Error;
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().collect();
    let [_, module, folder] = args.as_slice() else { return Err("usage: kadmit-bindgen MODULE FOLDER".into()) };

    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).out_name("engine").web(true)?;
    bindgen.typescript(true).remove_name_section(true).omit_default_module_path(true);
    Ok(bindgen.generate(folder)?)
}
