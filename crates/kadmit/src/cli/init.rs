//! `kadmit init`.

use super::{Ending, console};
use kadmit_report::Output;
use kadmit_scenario::{Readers, read::Problem, save_new};
use std::path::PathBuf;

const FIRST_SCENARIO: &str = include_str!("first-scenario.yaml");
const USUAL_NAME: &str = "scenario.yaml";

#[derive(clap::Args)]
pub(super) struct Args {
    /// The file to write, a folder for it, or - for standard output
    #[arg(default_value = USUAL_NAME)]
    file: PathBuf,
}

pub(super) fn main(args: &Args) -> Result<Ending, Problem> {
    if args.file.as_os_str() == "-" {
        console::print(Output::text(FIRST_SCENARIO))?;
        return Ok(Ending::Well);
    }
    let file = if args.file.is_dir() { args.file.join(USUAL_NAME) } else { args.file.clone() };
    if let Some(folder) = file.parent() {
        let unmade = |error| Problem::in_file(&folder.display().to_string(), format!("cannot be made: {error}"));
        std::fs::create_dir_all(folder).map_err(unmade)?;
    }
    save_new(&file, FIRST_SCENARIO, Readers::Usual)?;
    console::remark(&format!("wrote {0}; now try `kadmit run {0}` and `kadmit explain {0}`", file.display()));
    Ok(Ending::Well)
}
