//! `kadmit chain`.

use super::{Ending, console, server_args::ServerArgs};
use clap::ValueEnum;
use kadmit_admission::flags::nearest;
use kadmit_analysis::chain::Overview;
use kadmit_api::Release;
use kadmit_report::{Output, chain};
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
    #[arg(short, long, value_enum, default_value_t = Format::Text)]
    output: Format,
    /// Say what one plugin reads, changes and refuses
    #[arg(long, value_name = "PLUGIN")]
    describe: Option<String>,
    #[command(flatten)]
    server: ServerArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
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
        (None, Format::Text) => console::print(chain::text(&overview)),
        (None, Format::Json) => console::print_json(&overview),
        (None, Format::Dot) => console::print(Output::text(chain::dot(&overview))),
        (None, Format::Mermaid) => console::print(Output::text(chain::mermaid(&overview))),
    }?;
    Ok(Ending::Well)
}

fn start(args: &Args, overrides: &Overrides) -> Result<(Server, Vec<String>), Problem> {
    let Some(file) = &args.file else {
        let server = ServerSpec::default().start(overrides)?;
        let notes = server.notes().to_vec();
        return Ok((server, notes));
    };
    let source = Source::open(file)?;
    let scenarios = Scenario::read_all(&source)?;
    let first = scenarios.first().ok_or_else(|| Problem::in_file(source.name(), "no scenario is in this file"))?;
    let mut started = first.start(overrides)?;
    if scenarios.len() > 1 {
        started.notes.push(format!("this is the chain of {:?}, the first of the file's scenarios", first.name));
    }
    Ok((started.server, started.notes))
}

fn describe(name: &str, release: Release, overview: &Overview, output: Format) -> Result<(), Problem> {
    let mut plugins = registrations(release).map(|(plugin, _)| plugin);
    let Some(plugin) = plugins.find(|plugin| plugin.name.eq_ignore_ascii_case(name)) else {
        return Err(no_such_plugin(name, release));
    };
    match output {
        Format::Text => console::print(chain::describe(plugin, overview)),
        Format::Json => console::print_json(&json!({"name": plugin.name, "about": plugin.about})),
        Format::Dot | Format::Mermaid => Err(Problem::new("--describe needs --output text or json")),
    }
}

fn no_such_plugin(name: &str, release: Release) -> Problem {
    let problem = Problem::new(format!("Kubernetes {release} has no admission plugin {name:?}"));
    if let Some(hint) = retired::plugin(name, release) {
        return problem.hint(hint);
    }
    let near = nearest(name, registrations(release).map(|(plugin, _)| plugin.name));
    problem.hints(near.map(|near| format!("did you mean {near:?}?")))
}
