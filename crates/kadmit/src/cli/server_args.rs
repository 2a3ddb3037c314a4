//! The options that say what server to simulate, kube-apiserver's own flags among them.

use super::{apiserver_flags, console};
use kadmit_api::Release;
use kadmit_scenario::{
    Overrides, StaticPod,
    read::{Problem, Source},
    read_constraints,
};
use kadmit_webhook_client::{CertPool, Live, Route};
use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub(super) struct ServerArgs {
    /// The Kubernetes release to simulate: 1.24, or 1.29 to 1.37 [default: the scenario's or the state's, or 1.37]
    #[arg(long, value_name = "VERSION")]
    kubernetes_version: Option<Release>,
    /// Take the version and flags from kube-apiserver's static pod, as kubeadm writes it
    #[arg(long, value_name = "FILE")]
    apiserver_manifest: Option<PathBuf>,
    /// Reorder the chain, as a what-if: a YAML list such as [{plugin: A, after: [B]}]
    #[arg(long, value_name = "FILE")]
    chain: Option<PathBuf>,
    /// Send that webhook's reviews to a live server, in place of any stub. A URL without a path takes the
    /// configuration's
    #[arg(long, value_name = "NAME=URL")]
    webhook: Vec<Route>,
    /// Trust these PEM certificates for live webhooks, besides each one's caBundle
    #[arg(long, value_name = "FILE", requires = "webhook")]
    webhook_ca: Option<PathBuf>,
    #[arg(long = apiserver_flags::CARRIER, hide = true, allow_hyphen_values = true)]
    flags: Vec<String>,
    #[command(flatten)]
    _shown: Shown,
}

// These are here for help, completion and suggestions. Their values arrive by the carrier, with all the others.
#[derive(clap::Args)]
#[command(next_help_heading = apiserver_flags::HEADING)]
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
        let authorities = match &self.webhook_ca {
            Some(path) => read_authorities(path)?,
            None => CertPool::default(),
        };
        let live = Arc::new(Live::new(self.webhook.clone(), authorities));
        let mut overrides = self.read_overrides()?;
        if !self.webhook.is_empty() {
            overrides.live = Some(live.clone());
        }

        let result = work(&overrides)?;
        for name in live.uncalled() {
            let hint = "the name is that of an entry under `webhooks`, and a request must match its rules";
            console::warning(&Problem::new(format!("the live webhook {name:?} was never called")).hint(hint));
        }
        Ok(result)
    }

    fn read_overrides(&self) -> Result<Overrides, Problem> {
        let secrets = console::secrets().clone();
        let mut overrides = Overrides { release: self.kubernetes_version, secrets, ..Overrides::default() };
        if let Some(path) = &self.apiserver_manifest {
            let pod = StaticPod::read(path)?;
            if overrides.release.is_none() {
                overrides.release = Some(pod.release()?);
            }
            overrides.flags.push(pod.flags(&self.flags)?);
        }
        overrides.flags.push(self.flags.clone());
        if let Some(path) = &self.chain {
            let (constraints, place) = read_constraints(path)?;
            overrides.constraints = Some(constraints);
            overrides.constraints_place = Some(place);
        }
        Ok(overrides)
    }
}

fn read_authorities(path: &Path) -> Result<CertPool, Problem> {
    let source = Source::open(path)?;
    CertPool::from_pem(source.text().as_bytes()).map_err(|why| Problem::in_file(source.name(), why))
}
