//! A release's manifests, its installer and its cluster, as `check` and `diff` take them.

use super::{
    cluster::{ClusterArgs, TargetCluster},
    console,
};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use kadmit_analysis::check::{self, Check, CheckOptions, Input};
use kadmit_api::User;
use kadmit_cluster::Scope;
use kadmit_install::{InstallRequest, Installer};
use kadmit_scenario::{Overrides, read::Problem};
use std::path::PathBuf;

#[derive(clap::Args)]
pub(super) struct ReleaseArgs {
    /// The manifests: a file, a folder, or - for standard input. It may be given more than once
    #[arg(short, long = "filename", num_args = 1.., value_name = "PATH")]
    pub(super) files: Vec<PathBuf>,
    /// Also read the folders inside a folder
    #[arg(short = 'R', long, requires = "files")]
    recursive: bool,
    /// The namespace of the objects that name none
    #[arg(short, long, default_value = "default", requires = "files")]
    namespace: String,
    /// Create that namespace if the state lacks it, as Helm's option does
    #[arg(long, requires = "files")]
    create_namespace: bool,
    /// The program that installs them [default: helm for the output of `helm template`, and otherwise kubectl]
    #[arg(long, value_name = "NAME", value_parser = installers(), requires = "files")]
    installer: Option<Installer>,
    /// The name of the Helm release, Argo CD Application or Flux Kustomization [default: that in the objects' labels]
    #[arg(long, value_name = "NAME", requires = "files")]
    release: Option<String>,
    /// The user who installs [default: an administrator]
    #[arg(long = "as", value_name = "USER", requires = "files")]
    user: Option<String>,
    /// One of that user's groups. It may be given more than once
    #[arg(long = "as-group", value_name = "GROUP", requires = "user")]
    groups: Vec<String>,
}

/// What those options name.
pub(super) struct ReleaseManifests {
    pub(super) request: InstallRequest,
    pub(super) installer: Installer,
    /// What reading them has lost.
    pub(super) warnings: Vec<Problem>,
}

/// A release, and the cluster that it goes to.
pub(super) struct ReleaseInput {
    manifests: ReleaseManifests,
    cluster: TargetCluster,
}

fn installers() -> impl TypedValueParser<Value = Installer> {
    PossibleValuesParser::new(Installer::ALL.map(|(name, _)| name)).try_map(|name| name.parse::<Installer>())
}

impl ReleaseArgs {
    pub(super) fn read(&self, cluster: &ClusterArgs) -> Result<ReleaseInput, Problem> {
        cluster.check_standard_input(&self.files)?;
        let manifests = self.read_manifests()?;
        let mut scope = Scope::default();
        scope.namespaces.extend(manifests.request.namespaces().into_iter().map(String::from));
        if !manifests.installer.prunes() {
            scope.kinds.extend(manifests.request.manifests.iter().map(|manifest| Scope::kind_of(&manifest.node.value)));
        }
        Ok(ReleaseInput { manifests, cluster: cluster.read(&scope)? })
    }

    pub(super) fn read_manifests(&self) -> Result<ReleaseManifests, Problem> {
        let Input { manifests, warnings } = Input::read(&self.files, self.recursive)?;
        let installer = self.installer.unwrap_or_else(|| Installer::for_manifests(&manifests));
        let request = InstallRequest {
            manifests,
            name: self.release.clone(),
            namespace: self.namespace.clone(),
            creates_namespace: self.create_namespace,
            user: self.user.as_ref().map_or_else(User::admin, |name| User::impersonated(name, &self.groups)),
            names_installer: self.installer.is_some(),
            state_has_secrets: false,
        };
        Ok(ReleaseManifests { request, installer, warnings })
    }
}

impl ReleaseInput {
    pub(super) fn options(&self) -> CheckOptions {
        CheckOptions { installer: self.manifests.installer, ..CheckOptions::default() }
    }

    pub(super) fn check(&self, overrides: &Overrides, options: &CheckOptions) -> Result<Check, Problem> {
        Ok(check::run(self.cluster.start(overrides)?, &self.manifests.request, options))
    }

    /// Prints what reading has lost, and returns it.
    pub(super) fn finish(self) -> Vec<Problem> {
        console::warnings(&self.manifests.warnings);
        [self.manifests.warnings, self.cluster.finish()].concat()
    }
}
