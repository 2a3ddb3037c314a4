//! `kadmit serve`.

pub(super) mod lifetime;
pub(super) mod printer;

mod record;

use super::{Ending, console, server_args::ServerArgs};
use kadmit_report::{
    explain,
    terminal::{FAINT, Page, STRONG},
};
use kadmit_scenario::{
    Overrides, Scenario, Started, State,
    read::{Problem, Source},
    unwritable,
};
use kadmit_serve::{Listening, Observer, ServeOptions};
use kadmit_server::{Config, Server};
use lifetime::Lifetime;
use printer::{Destination, Printer, Style};
use record::RecordingFile;
use std::{
    ffi::OsString,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    process::ExitCode,
    sync::Arc,
};
use tempfile::TempDir;

const NO_SCENARIO: &str = "{apiVersion: kadmit/v1, kind: Scenario}";

#[derive(clap::Args)]
pub(super) struct Args {
    /// Start with this scenario's server, stubs, state and given objects. Its steps are not sent
    scenario: Option<PathBuf>,
    /// Run this with KUBECONFIG set, and then exit with its status
    #[arg(last = true)]
    command: Vec<OsString>,
    /// Load these stored objects first, without admission: a file or folder, such as a cluster's dump
    #[arg(long, value_name = "FILE")]
    state: Vec<PathBuf>,
    /// Give workloads their pods, mark those ready and Jobs complete, and remove what a delete leaves behind
    #[arg(long)]
    simulate_workloads: bool,
    /// Print each request's whole trace, and not one line
    #[arg(long)]
    trace: bool,
    /// Trace no request, which is quicker and leaves the viewer empty
    #[arg(short, long, conflicts_with = "trace")]
    quiet: bool,
    /// Save the writes as a new scenario, with their answers as its expectations
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Write the kubeconfig here, and not in a temporary folder. It is removed at the end
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The port to listen on [default: any free one]
    #[arg(long, default_value_t = 0, hide_default_value = true)]
    port: u16,
    /// The address to listen on. Any but loopback lets other machines try the token
    #[arg(long, value_name = "IP", default_value_t = Ipv4Addr::LOCALHOST.into())]
    listen: IpAddr,
    #[command(flatten)]
    server: ServerArgs,
}

pub(super) fn main(args: &Args) -> ExitCode {
    match args.server.with_overrides(|overrides| run(args, overrides)) {
        Ok(status) => ExitCode::from(status),
        Err(problem) => {
            console::error(&problem);
            ExitCode::from(Ending::WrongInput as u8)
        }
    }
}

/// Returns the exit status.
fn run(args: &Args, overrides: &Overrides) -> Result<u8, Problem> {
    let scenario = read_scenario(args.scenario.as_deref())?;
    let states = [State::read(&args.state)?, scenario.state()?];
    // A scenario says for itself what its server is.
    let overrides = &if args.scenario.is_some() { overrides.clone() } else { overrides.on_top_of(&states[0]) };
    let config = scenario.server.config(overrides).map_err(|error| scenario.server.problem(error, overrides))?;
    let record = match &args.record {
        Some(path) => Some(RecordingFile::new(path, &scenario, &config, &states)?),
        None => None,
    };

    let Started { server, notes, .. } = start(&scenario, config, &states, overrides)?;
    let is_what_if = server.chain().is_what_if();
    let mut page = Page::default();
    explain::scenario(&mut page, &format!("kadmit serves Kubernetes {}", server.release()), is_what_if, &notes);

    let lifetime = Lifetime::begin()?;
    // With a command, standard output is the command's own.
    let destination = if args.command.is_empty() { Destination::Results } else { Destination::Aside };
    let printer = Printer::start(destination, if args.trace { Style::Traces } else { Style::Lines }, Page::default());
    let listening = listen(args, server, printer.observer(), record.as_ref(), overrides)?;
    let folder = TempDir::with_prefix("kadmit-")
        .map_err(|error| Problem::new(format!("cannot make a temporary folder: {error}")))?;
    let path = args.kubeconfig.clone().unwrap_or_else(|| folder.path().join("kubeconfig"));
    let kubeconfig = listening.credentials().write_kubeconfig(&path).map_err(|error| unwritable(&path, &error))?;
    if let Some(record) = &record {
        record.reserve()?;
    }

    if !args.listen.is_loopback() {
        console::warning(&Problem::new(format!("other machines can reach {}; keep the token secret", args.listen)));
    }
    if args.command.is_empty() {
        invite(&mut page, &listening, &kubeconfig, args.quiet);
    }
    if args.command.is_empty() || is_what_if || !notes.is_empty() {
        console::print_aside(page);
    }
    // This is to come before anything that the command prints.
    console::drain();

    let status = lifetime.wait(&args.command, &kubeconfig, folder.path());
    listening.stop();
    printer.finish();
    if let Some(record) = &record {
        record.save(overrides)?;
    }
    status
}

fn read_scenario(path: Option<&Path>) -> Result<Scenario, Problem> {
    let source = match path {
        Some(path) => Source::open(path)?,
        None => Source::new("", NO_SCENARIO),
    };
    let mut scenarios = Scenario::read_all(&source)?;
    match &scenarios[..] {
        [_] if path.is_none() => Ok(scenarios.remove(0).on_default_server()),
        [_] => Ok(scenarios.remove(0)),
        [.., last] => Err(last.place.problem("a server starts from one scenario, and this file has several")),
        [] => {
            let hint = "load stored objects with --state, and put a command after `--`";
            Err(Problem::in_file(source.name(), "this is no scenario").hint(hint))
        }
    }
}

fn start(scenario: &Scenario, config: Config, states: &[State], overrides: &Overrides) -> Result<Started, Problem> {
    let webhooks = scenario.webhooks(overrides);
    let server = Server::start(Config { webhooks: Arc::new(webhooks.clone()), real_time: true, ..config });
    let server = server.map_err(|error| scenario.server.problem(error, overrides))?;

    let mut notes = Vec::new();
    for state in states {
        notes.extend(state.load(&server)?.notes());
        console::warnings(&state.take_warnings());
    }

    let mut started = Started::new(server, webhooks, scenario.given()?)?;
    console::warnings(&started.misspellings);
    console::warnings(&scenario.place.source().take_warnings());
    notes.append(&mut started.notes);
    Ok(Started { notes, ..started })
}

fn listen(
    args: &Args,
    server: Server,
    observer: Observer,
    record: Option<&RecordingFile>,
    overrides: &Overrides,
) -> Result<Listening, Problem> {
    let address = SocketAddr::new(args.listen, args.port);
    let options = ServeOptions {
        address,
        observer: if args.quiet { None } else { Some(observer) },
        shows_secrets: console::secrets().are_shown(),
        simulates_workloads: args.simulate_workloads,
        recording: record.map(|record| record.recording.clone()),
        calls_out: overrides.live.is_some(),
        ..ServeOptions::default()
    };
    Listening::start(Arc::new(server), options)
        .map_err(|error| Problem::new(format!("cannot listen on {address}: {error}")))
}

fn invite(page: &mut Page, listening: &Listening, kubeconfig: &Path, is_quiet: bool) {
    let path = kubeconfig.to_string_lossy();
    page.end().line(2, STRONG, format_args!("export KUBECONFIG={}", shlex::try_quote(&path).unwrap_or_default()));
    page.end().labelled(0, FAINT, "server", &listening.credentials().url);
    if !is_quiet {
        page.labelled(0, FAINT, "traces", &listening.credentials().viewer_url());
    }
    page.line(0, FAINT, "Ctrl-C ends it.").end();
}
