//! The `kube-apiserver` of envtest's folder.

use super::Args;
use crate::cli::{
    console,
    serve::{
        lifetime::Lifetime,
        printer::{Destination, Printer, Style},
    },
};
use kadmit_admission::flags::Flags;
use kadmit_api::Release;
use kadmit_report::{Output, explain, terminal::Page};
use kadmit_scenario::{Overrides, ServerSpec, read::Problem};
use kadmit_serve::{Limits, Listening, SecureServing, ServeOptions};
use kadmit_server::{Config, Server};
use kadmit_webhook_client::Live;
use std::{sync::Arc, time::Duration};

/// Longer than Go's client keeps an idle connection, so that the two never close one at the same moment.
const PATIENCE: Duration = Duration::from_secs(120);

pub(super) fn run(args: &Args) -> Result<(), Problem> {
    let release = args.kubernetes_version;
    if super::asks_for_help(&args.flags) {
        return console::print(Output::text(help(release)));
    }
    if args.flags.iter().any(|flag| flag == "--version") {
        return console::print(Output::text(format!("Kubernetes {}\n", release.git_version())));
    }

    let lifetime = Lifetime::until_terminated()?;
    let (server, serving) = start(args)?;
    let destination = match &args.trace_file {
        Some(path) => Destination::file(path)?,
        None => Destination::Results,
    };
    let style = if args.trace { Style::Traces } else { Style::TracesOfRefusals };
    let printer = Printer::start(destination, style, heading(&server));

    let address = serving.address;
    let options = ServeOptions {
        observer: if args.quiet { None } else { Some(printer.observer()) },
        shows_secrets: console::secrets().are_shown(),
        limits: Limits { timeout: PATIENCE, ..Limits::default() },
        ..ServeOptions::default()
    };
    let listening = Listening::start_with(Arc::new(server), serving, options)
        .map_err(|error| Problem::new(format!("cannot listen on {address}: {error}")))?;

    lifetime.wait_for_signal();
    listening.stop();
    printer.finish();
    Ok(())
}

fn start(args: &Args) -> Result<(Server, SecureServing), Problem> {
    let overrides = Overrides {
        release: Some(args.kubernetes_version),
        flags: vec![args.flags.clone()],
        secrets: console::secrets().clone(),
        ..Overrides::default()
    };
    let spec = ServerSpec::default();
    let mut config = spec.config(&overrides).map_err(|error| spec.problem(error, &overrides))?;
    let serving = SecureServing::take_from(&mut config)?;

    let config = Config { webhooks: Arc::new(Live::on_loopback()), real_time: true, has_controllers: false, ..config };
    let server = Server::start(config).map_err(|error| spec.problem(error, &overrides))?;
    Ok((server, serving))
}

/// `go test` runs each package in its own folder, which so tells whose server this is.
fn heading(server: &Server) -> Page {
    let folder = std::env::current_dir().unwrap_or_default();
    let title = format!("kadmit serves Kubernetes {} for {}", server.release(), folder.display());
    let mut page = Page::default();
    explain::scenario(&mut page, &title, false, server.notes());
    page
}

fn help(release: Release) -> String {
    let mut help = format!("kadmit stands in for kube-apiserver {release} here.\n\nFlags:\n");
    for name in Flags::names(release) {
        help += &format!("      --{name}\n");
    }
    help
}
