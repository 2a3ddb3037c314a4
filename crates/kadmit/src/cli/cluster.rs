//! The cluster that requests are sent to: a state in files or a real one, and what answers for its webhooks.

use super::{console, state};
use kadmit_admission::WebhookTransport;
use kadmit_analysis::simulation::{ClusterInput, Simulation};
use kadmit_cluster::{Connection, Purpose, Repeats, Scope, ServiceProxy};
use kadmit_scenario::{
    Overrides, State, Stubs,
    read::{Problem, Source},
};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Cluster")]
pub(super) struct ClusterArgs {
    /// Read the cluster of that kubectl context. Nothing is written to it
    #[arg(long, value_name = "NAME", conflicts_with = "state")]
    context: Option<String>,
    /// The cluster's objects, loaded without admission: see `kadmit dump`. It may be given more than once
    #[arg(long, value_name = "PATH")]
    state: Vec<PathBuf>,
    /// Ask the cluster's own webhooks, as a dry run, if they declare no side effects
    #[arg(long, requires = "context", conflicts_with = "state")]
    call_webhooks: bool,
    /// Replies that stand in for webhooks, as under a scenario's `stubs`
    #[arg(long, value_name = "FILE")]
    stubs: Option<PathBuf>,
}

/// What those options name.
pub(super) struct TargetCluster {
    input: ClusterInput,
    /// It stays open while webhooks are called.
    _connection: Option<Connection>,
}

impl ClusterArgs {
    /// `others` are the command's other inputs, any of which may be standard input too.
    pub(super) fn check_standard_input(&self, others: &[PathBuf]) -> Result<(), Problem> {
        let paths = others.iter().chain(&self.state).chain(&self.stubs);
        if paths.filter(|path| *path == Path::new("-")).count() > 1 {
            return Err(Problem::new("standard input can be read only once"));
        }
        Ok(())
    }

    /// Of a real cluster, only `scope` is read.
    pub(super) fn read(&self, scope: &Scope) -> Result<TargetCluster, Problem> {
        let stubs = self.stubs.as_deref().map(Stubs::read).transpose()?.unwrap_or_default();
        let Some(context) = &self.context else {
            let input = ClusterInput { state: state::read(&self.state)?, stubs, own_webhooks: None };
            return Ok(TargetCluster { input, _connection: None });
        };
        let purpose = if self.call_webhooks { Purpose::CallingWebhooks } else { Purpose::Reading };
        let connection = Connection::open(context, purpose)?;
        let dump = kadmit_cluster::dump(&connection, scope, Repeats::HiddenBy(console::secrets()))?;
        let state = State::from_source(Source::new(format!("context {context}"), dump.text))?;
        if !self.call_webhooks {
            return Ok(TargetCluster { input: ClusterInput { state, stubs, own_webhooks: None }, _connection: None });
        }
        let proxy: Arc<dyn WebhookTransport> = Arc::new(ServiceProxy::new(&connection));
        Ok(TargetCluster {
            input: ClusterInput { state, stubs, own_webhooks: Some(proxy) },
            _connection: Some(connection),
        })
    }
}

impl TargetCluster {
    /// Starts a server that stands for it. The server is never freed: that takes a while, and the process is about
    /// to end.
    pub(super) fn start(&self, overrides: &Overrides) -> Result<&'static Simulation, Problem> {
        let bar = state::loading_bar(&self.input.state);
        let simulation = Simulation::start(&self.input, overrides, &|| bar.inc(1));
        bar.finish_and_clear();
        Ok(Box::leak(Box::new(simulation?)))
    }

    /// Prints what reading has lost, such as the first of two equal keys, and returns it.
    pub(super) fn finish(self) -> Vec<Problem> {
        let warnings = [self.input.stubs.take_warnings(), self.input.state.take_warnings()].concat();
        console::warnings(&warnings);
        std::mem::forget(self.input);
        warnings
    }
}
