//! The installers, and what they are given.

use crate::{Installation, Manifest, argocd, flux, helm, kubectl, session::Session};
use kadmit_api::{User, view::metadata};
use kadmit_scenario::Target;
use kadmit_server::Server;
use std::{collections::BTreeSet, fmt, str::FromStr};

/// A program that installs a release.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Installer {
    /// `helm upgrade --install --wait` of Helm 4.
    Helm,
    /// The same of Helm 3.
    Helm3,
    /// `kubectl apply`.
    #[default]
    Kubectl,
    /// `kubectl apply --server-side`.
    KubectlServerSide,
    /// A sync of an Argo CD Application, with pruning.
    ArgoCd,
    /// A reconciliation of a Flux Kustomization.
    Flux,
}

/// What is to be installed, where, and by whom.
#[derive(Clone, Debug)]
pub struct InstallRequest {
    /// The objects, in the order in which they were written.
    pub manifests: Vec<Manifest>,
    /// The name of the Helm release, the Application or the Kustomization, if the user has given one.
    pub name: Option<String>,
    /// The namespace of the objects that name none.
    pub namespace: String,
    /// Whether that namespace is created if it is missing.
    pub creates_namespace: bool,
    /// Who installs.
    pub user: User,
    /// Whether the user has said which installer it is, and not left that to be guessed.
    pub names_installer: bool,
    /// Whether the server's state tells which Secrets the cluster has.
    pub state_has_secrets: bool,
}

impl InstallRequest {
    /// Its own namespace, and those that its objects name.
    pub fn namespaces(&self) -> BTreeSet<&str> {
        let mut namespaces = BTreeSet::from([self.namespace.as_str()]);
        namespaces.extend(self.manifests.iter().map(|manifest| metadata(&manifest.node.value).namespace()));
        namespaces.remove("");
        namespaces
    }
}

impl Installer {
    /// Each installer, with its name on the command line.
    pub const ALL: [(&str, Self); 6] = [
        ("helm", Self::Helm),
        ("helm3", Self::Helm3),
        ("kubectl", Self::Kubectl),
        ("kubectl-server-side", Self::KubectlServerSide),
        ("argocd", Self::ArgoCd),
        ("flux", Self::Flux),
    ];

    /// Helm for what `helm template` has printed, and otherwise kubectl.
    pub fn for_manifests(manifests: &[Manifest]) -> Self {
        if manifests.iter().any(|manifest| manifest.template.is_some()) { Self::Helm } else { Self::Kubectl }
    }

    /// Whether the model was compared with recordings of the real program, and does not only follow its source.
    pub fn is_recorded(self) -> bool {
        self != Self::ArgoCd
    }

    /// Whether it looks through every kind for objects that have left the release.
    pub fn prunes(self) -> bool {
        matches!(self, Self::ArgoCd | Self::Flux)
    }

    /// Installs or upgrades a release. The requests about the objects that `is_traced` picks have a trace.
    pub fn install(
        self,
        server: &Server,
        release: &InstallRequest,
        is_traced: &dyn Fn(&Target) -> bool,
    ) -> Installation {
        let mut session = Session::new(server, release, self, is_traced);
        match self {
            Self::Helm => helm::install(&mut session, helm::Version::Four),
            Self::Helm3 => helm::install(&mut session, helm::Version::Three),
            Self::Kubectl => kubectl::install(&mut session, kubectl::apply_client_side),
            Self::KubectlServerSide => kubectl::install(&mut session, kubectl::apply_server_side),
            Self::ArgoCd => argocd::sync(&mut session),
            Self::Flux => flux::reconcile(&mut session),
        }
        session.finish()
    }

    /// The product in its `User-Agent`, which owns the fields of a request that names no manager.
    pub(crate) fn program(self) -> &'static str {
        match self {
            Self::Helm | Self::Helm3 => "Helm",
            Self::Kubectl | Self::KubectlServerSide => "kubectl",
            Self::ArgoCd => argocd::MANAGER,
            Self::Flux => flux::MANAGER,
        }
    }
}

impl fmt::Display for Installer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::ALL.iter().find(|(_, installer)| installer == self).map_or("", |(name, _)| name))
    }
}

impl FromStr for Installer {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = Self::ALL.iter().find(|(name, _)| *name == text);
        found.map(|(_, installer)| *installer).ok_or_else(|| format!("kadmit has no installer {text:?}"))
    }
}
