//! `kadmit serve`.

mod lifetime;
mod record;

use super::{Ending, console, server_args::ServerArgs};
use kadmit_admission::Reply;
use kadmit_report::{
    explain, serve,
    terminal::{ASIDE, FAINT, Page, STRONG},
};
use kadmit_scenario::{
    Overrides, Scenario, Started, State, Webhooks,
    read::{Problem, Source},
};
use kadmit_serve::{Listening, Observer, Options};
use kadmit_server::{Config, Server};
use lifetime::Lifetime;
use record::Record;
use std::{
    collections::HashSet,
    ffi::OsString,
    io::ErrorKind,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    process::ExitCode,
    sync::{Arc, Mutex},
};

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
    ExitCode::from(args.server.with_overrides(|overrides| run(args, overrides)).unwrap_or_else(|problem| {
        console::error(&problem);
        Ending::WrongInput as u8
    }))
}

fn run(args: &Args, overrides: &Overrides) -> Result<u8, Problem> {
    let scenario = read_scenario(args.scenario.as_deref())?;
    let config = scenario.server.config(overrides)?.map_err(|error| scenario.server.problem(&error, overrides))?;
    let states = [State::read(&args.state)?, scenario.state()?];
    let record = args.record.as_deref().map(|path| Record::new(path, &scenario, &config, &states)).transpose()?;
    let Started { server, notes, .. } = start(&scenario, config, &states, overrides)?;
    let is_what_if = server.chain().is_what_if();
    let lifetime = Lifetime::begin()?;
    let mut page = Page::default();
    explain::scenario(&mut page, &format!("kadmit serves Kubernetes {}", server.release()), is_what_if, &notes);

    let address = SocketAddr::new(args.listen, args.port);
    let options = Options {
        address,
        observer: (!args.quiet).then(|| observer(args)),
        shows_secrets: console::secrets().are_shown(),
        simulates_workloads: args.simulate_workloads,
        recording: record.as_ref().map(|record| record.recording.clone()),
        calls_out: overrides.live.is_some(),
        ..Options::default()
    };
    let listening = Listening::start(Arc::new(server), options)
        .map_err(|error| Problem::new(format!("cannot listen on {address}: {error}")))?;
    let folder = tempfile::Builder::new().prefix("kadmit-").tempdir();
    let folder = folder.map_err(|error| Problem::new(format!("cannot make a temporary folder: {error}")))?;
    let path = args.kubeconfig.clone().unwrap_or_else(|| folder.path().join("kubeconfig"));
    let kubeconfig = listening.credentials().write_kubeconfig(&path).map_err(|error| unwritable(&path, &error))?;
    record.iter().try_for_each(Record::reserve)?;

    if !args.listen.is_loopback() {
        console::warning(&Problem::new(format!("other machines can reach {}; keep the token secret", args.listen)));
    }
    if args.command.is_empty() {
        invite(&mut page, &listening, &kubeconfig, args.quiet);
    }
    if args.command.is_empty() || is_what_if || !notes.is_empty() {
        show(page, true);
    }
    let status = lifetime.wait(&args.command, &kubeconfig, folder.path());
    listening.stop();
    record.iter().try_for_each(|record| record.save(overrides))?;
    status
}

fn read_scenario(path: Option<&Path>) -> Result<Scenario, Problem> {
    let source = path.map_or_else(|| Ok(Source::new("", NO_SCENARIO)), Source::open)?;
    let mut scenarios = Scenario::read_all(&source)?;
    match scenarios.pop() {
        Some(only) if scenarios.is_empty() => Ok(only),
        Some(last) => Err(last.place.problem("a server starts from one scenario, and this file has several")),
        None => Err(Problem::in_file(source.name(), "this is no scenario")
            .hint("load stored objects with --state, and put a command after `--`")),
    }
}

fn start(scenario: &Scenario, config: Config, states: &[State], overrides: &Overrides) -> Result<Started, Problem> {
    let webhooks =
        Webhooks { stubs: scenario.stubs.clone(), live: overrides.live.clone(), otherwise: Reply::Unreachable };
    let server = Server::start(Config { webhooks: Arc::new(webhooks.clone()), real_time: true, ..config });
    let server = server.map_err(|error| scenario.server.problem(&error, overrides))?;
    let mut notes = Vec::new();
    for state in states {
        notes.extend(state.load(&server)?);
        state.take_warnings().iter().for_each(console::warning);
    }
    let started = Started::new(server, webhooks, scenario.given()?)?;
    started.misspellings.iter().for_each(console::warning);
    scenario.place.source().take_warnings().iter().for_each(console::warning);
    Ok(Started { notes: [notes, started.notes].concat(), ..started })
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

fn observer(args: &Args) -> Observer {
    let write = if args.trace { serve::whole } else { serve::line };
    let is_aside = !args.command.is_empty();
    let noted = Mutex::new(HashSet::new());
    Box::new(move |target, response| {
        let mut page = Page::default();
        write(&mut page, target, response);
        let is_new = |note: &&String| noted.lock().is_ok_and(|mut noted| noted.insert(note.to_string()));
        response.notes.iter().filter(is_new).for_each(|note| _ = page.labelled(2, ASIDE, "note", note));
        show(page, is_aside);
    })
}

/// Standard output is a command's own, if there is one. A client is answered whether or not anyone reads this.
fn show(page: Page, is_aside: bool) {
    if is_aside {
        console::print_aside(page);
    } else {
        let _ = console::print(page);
    }
}

fn unwritable(path: &Path, error: &std::io::Error) -> Problem {
    let message = match error.kind() {
        ErrorKind::AlreadyExists => "exists already, and is left as it is".to_owned(),
        kind => format!("cannot be written: {kind}"),
    };
    Problem::in_file(&path.display().to_string(), message)
}
