//! The options that say what server to simulate, kube-apiserver's own flags among them.

use super::console;
use clap::Command;
use kadmit_admission::{WebhookTransport, flags::Flags};
use kadmit_api::Release;
use kadmit_scenario::{
    Overrides, StaticPod,
    read::{Problem, Source},
    read_constraints,
};
use kadmit_webhook_client::{Authorities, Live, Route};
use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    sync::Arc,
};

/// The hidden option that carries each of kube-apiserver's flags past `clap`.
const CARRIER: &str = "apiserver-flag";
const APISERVER: &str = "kube-apiserver's flags (any other is accepted, and noted as ignored)";

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub(super) struct ServerArgs {
    /// The Kubernetes release to simulate: 1.24, or 1.29 to 1.34 [default: the scenario's, or 1.34]
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<Release>,
    /// Take the version and flags from kube-apiserver's static pod, as kubeadm writes it
    #[arg(long, value_name = "FILE")]
    apiserver_manifest: Option<PathBuf>,
    /// Reorder the chain, as a what-if: a YAML list such as [{plugin: A, after: [B]}]
    #[arg(long, value_name = "FILE")]
    chain: Option<PathBuf>,
    /// Send that webhook's reviews to a live server, in place of any stub. A URL without a path takes the configuration's
    #[arg(long, value_name = "NAME=URL")]
    webhook: Vec<Route>,
    /// Trust these PEM certificates for live webhooks, besides each one's caBundle
    #[arg(long, value_name = "FILE", requires = "webhook")]
    webhook_ca: Option<PathBuf>,
    #[arg(long = CARRIER, hide = true, allow_hyphen_values = true)]
    flags: Vec<String>,
    #[command(flatten)]
    _shown: Shown,
}

// These are here for help, completion and suggestions. Their values arrive by the carrier, with all the others.
#[derive(clap::Args)]
#[command(next_help_heading = APISERVER)]
struct Shown {
    /// Plugins to turn on besides the defaults. Their order here does not matter
    #[arg(long, value_name = "NAMES")]
    enable_admission_plugins: Option<String>,
    /// Default plugins to turn off
    #[arg(long, value_name = "NAMES")]
    disable_admission_plugins: Option<String>,
    /// The legacy list, which replaces the defaults
    #[arg(long, value_name = "NAMES")]
    admission_control: Option<String>,
    /// An AdmissionConfiguration
    #[arg(long, value_name = "FILE")]
    admission_control_config_file: Option<PathBuf>,
    /// Such as MutatingAdmissionPolicy=true
    #[arg(long, value_name = "GATES")]
    feature_gates: Option<String>,
    /// Such as admissionregistration.k8s.io/v1beta1=true
    #[arg(long, value_name = "APIS")]
    runtime_config: Option<String>,
    /// Such as Node,RBAC [default: AlwaysAllow]
    #[arg(long, value_name = "MODES")]
    authorization_mode: Option<String>,
}

impl ServerArgs {
    /// Does a command's work with these options, and then warns of each `--webhook` that was never called.
    pub(super) fn with_overrides<T>(&self, work: impl FnOnce(&Overrides) -> Result<T, Problem>) -> Result<T, Problem> {
        let authorities = self.webhook_ca.as_deref().map(read_authorities).transpose()?;
        let live = Arc::new(Live::new(self.webhook.clone(), authorities.unwrap_or_default()));
        let pod = self.apiserver_manifest.as_deref().map(StaticPod::read).transpose()?;
        let release = self.kubernetes_version.map(Ok).or_else(|| pod.as_ref().map(StaticPod::release)).transpose()?;
        let pods_flags = pod.map(|pod| pod.flags(&self.flags)).transpose()?;
        let (constraints, constraints_place) = self.chain.as_deref().map(read_constraints).transpose()?.unzip();
        let result = work(&Overrides {
            release,
            flags: pods_flags.into_iter().chain([self.flags.clone()]).collect(),
            constraints,
            constraints_place,
            live: (!self.webhook.is_empty()).then(|| live.clone() as Arc<dyn WebhookTransport>),
            secrets: console::secrets().clone(),
        })?;
        for name in live.uncalled() {
            let hint = "the name is that of an entry under `webhooks`, and a request must match its rules";
            console::warning(&Problem::new(format!("the live webhook {name:?} was never called")).hint(hint));
        }
        Ok(result)
    }
}

fn read_authorities(path: &Path) -> Result<Authorities, Problem> {
    let source = Source::open(path)?;
    Authorities::from_pem(source.text().as_bytes()).map_err(|why| Problem::in_file(source.name(), why))
}

/// Hands kube-apiserver's flags, of which there are some 200, to the carrier of a command that has one.
pub(super) fn wrap_apiserver_flags(arguments: impl Iterator<Item = OsString>, cli: &Command) -> Vec<OsString> {
    let mut arguments = arguments;
    let mut wrapped = Vec::new();
    let mut command: Option<Command> = None;
    while let Some(argument) = arguments.next() {
        let flag = argument.to_str().and_then(|text| text.strip_prefix("--"));
        let name = flag.map(|flag| flag.split('=').next().unwrap_or(flag).replace('_', "-"));
        let takes_value = command.as_mut().zip(name).and_then(|(command, name)| {
            // A subcommand has no arguments until it is built.
            command.build();
            let own = |name: &str| command.get_arguments().find(|arg| arg.get_long() == Some(name));
            let is_ours = name == "help" || own(&name).is_some_and(|arg| arg.get_help_heading() != Some(APISERVER));
            own(CARRIER).filter(|_| !is_ours).and_then(|_| Flags::takes_value(&name))
        });
        let Some((flag, takes_value)) = flag.zip(takes_value) else {
            let is_last = argument == "--";
            command = command.or_else(|| cli.find_subcommand(&argument).filter(|_| !wrapped.is_empty()).cloned());
            wrapped.push(argument);
            wrapped.extend(arguments.by_ref().take(if is_last { usize::MAX } else { 0 }));
            continue;
        };
        let mut carried = OsString::from(format!("--{CARRIER}=--{flag}"));
        if let Some(value) = (takes_value && !flag.contains('=')).then(|| arguments.next()).flatten() {
            carried.extend(["=".into(), value]);
        }
        wrapped.push(carried);
    }
    wrapped
}
