//! `kadmit chain`.

use super::{Ending, console, server_args::ServerArgs};
use clap::ValueEnum;
use kadmit_admission::flags::nearest;
use kadmit_analysis::chain::Overview;
use kadmit_api::Release;
use kadmit_report::chain;
use kadmit_scenario::{
    Overrides, Scenario, ServerSpec,
    read::{Problem, Source},
};
use kadmit_server::{Server, registrations, retired};
use serde_json::json;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct Args {
    /// A scenario, whose flags are used and whose given webhooks and policies are shown in their order
    file: Option<PathBuf>,
    /// The format: text, JSON, or a graph for Graphviz or Mermaid
    #[arg(short, long, value_enum, default_value_t = Output::Text)]
    output: Output,
    /// Say what one plugin reads, changes and refuses
    #[arg(long, value_name = "PLUGIN")]
    describe: Option<String>,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Output {
    Text,
    Json,
    Dot,
    Mermaid,
}

pub(super) fn main(args: &Args) -> Result<Ending, Problem> {
    let (server, notes) = args.server.with_overrides(|overrides| start(args, overrides))?;
    let overview = Overview::of(&server, notes);
    match (&args.describe, args.output) {
        (Some(name), output) => describe(name, server.release(), &overview, output),
        (None, Output::Text) => console::print(chain::text(&overview)),
        (None, Output::Json) => console::print_json(&overview),
        (None, Output::Dot) => console::print(kadmit_report::Output::text(chain::dot(&overview))),
        (None, Output::Mermaid) => console::print(kadmit_report::Output::text(chain::mermaid(&overview))),
    }?;
    Ok(Ending::Well)
}

fn start(args: &Args, overrides: &Overrides) -> Result<(Server, Vec<String>), Problem> {
    let Some(file) = &args.file else {
        let spec = ServerSpec::default();
        let server =
            spec.config(overrides)?.and_then(Server::start).map_err(|error| spec.problem(&error, overrides))?;
        let notes = server.notes().to_vec();
        return Ok((server, notes));
    };
    let source = Source::open(file)?;
    let scenarios = Scenario::read_all(&source)?;
    let first = scenarios.first().ok_or_else(|| Problem::in_file(source.name(), "no scenario is in this file"))?;
    let mut started = first.start(overrides)?.map_err(|error| first.server.problem(&error, overrides))?;
    if scenarios.len() > 1 {
        started.notes.push(format!("this is the chain of {:?}, the first of the file's scenarios", first.name));
    }
    Ok((started.server, started.notes))
}

fn describe(name: &str, release: Release, overview: &Overview, output: Output) -> Result<(), Problem> {
    let plugins = || registrations(release).map(|(plugin, _)| plugin);
    let Some(plugin) = plugins().find(|plugin| plugin.name.eq_ignore_ascii_case(name)) else {
        let misspelt =
            || nearest(name, plugins().map(|plugin| plugin.name)).map(|near| format!("did you mean {near:?}?"));
        let problem = Problem::new(format!("Kubernetes {release} has no admission plugin {name:?}"));
        return Err(problem.hints(retired::plugin(name, release).or_else(misspelt)));
    };
    match output {
        Output::Text => console::print(chain::describe(plugin, overview)),
        Output::Json => console::print_json(&json!({"name": plugin.name, "about": plugin.about})),
        Output::Dot | Output::Mermaid => Err(Problem::new("--describe needs --output text or json")),
    }
}
