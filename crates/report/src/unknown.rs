//! The words for what was out of reach, and for what the user can supply.

use crate::terminal::{ASIDE, BAD, GOOD, NOTABLE, Page, count};
use anstyle::Style;
use kadmit_analysis::unknown::{Conclusion, UnknownCause};
use kadmit_install::InstallGap;
use serde::Serialize;

const USE_DUMP: &str = "`kadmit dump` and --context give a state that has this";
/// Of the objects that one unknown bears on.
const MOST_NAMES: usize = 3;

/// What is unknown, and what the user can supply.
#[derive(Serialize)]
pub(crate) struct Doubt {
    pub(crate) message: String,
    pub(crate) supply: String,
}

pub(crate) fn style_of(verdict: Conclusion) -> Style {
    match verdict {
        Conclusion::Ok => GOOD.bold(),
        Conclusion::Fail => BAD.bold(),
        Conclusion::Unknown => NOTABLE.bold(),
    }
}

impl Doubt {
    pub(crate) fn of(cause: &UnknownCause) -> Self {
        match cause {
            UnknownCause::Webhook(name) => Self::new(
                format!("the webhook {name} matches, and was not asked"),
                format!(
                    "ask it with --context and --call-webhooks, answer for it with --stubs FILE or --webhook \
                     {name}=URL, or accept the risk with --assume-allowed {name}"
                ),
            ),
            UnknownCause::WebhookFailed { name, why } => Self::new(
                format!("the webhook {name} could not be asked: {why}"),
                format!(
                    "make it reachable, answer for it with --stubs FILE, or accept the risk with \
                     --assume-allowed {name}"
                ),
            ),
            UnknownCause::NotModelled(note) => {
                Self::new(note, "only a real server can tell: try `--dry-run=server` there")
            }
            UnknownCause::Release(version) => Self::new(
                format!(
                    "the cluster runs Kubernetes {version}, which kadmit does not have, so the nearest release stood in"
                ),
                "upgrade kadmit, or accept another release with --kubernetes-version",
            ),
            UnknownCause::AdmissionConfigFile(path) => Self::new(
                format!(
                    "the server's admission configuration, {path}, is a file on its node, and can set \
                     PodSecurity's defaults"
                ),
                "copy it from the node, and name the copy with --admission-control-config-file=FILE",
            ),
            UnknownCause::Authorizer(user) => Self::new(
                format!("the server asks an authorizer that kadmit does not model what {user} may do"),
                "ask the cluster with `kubectl auth can-i`, and check without --as",
            ),
            UnknownCause::NotDumped { resources, is_forbidden: true } => Self::new(
                format!("the user who took the state may not read {}", resources.join(", ")),
                "take it as a user who may list them, or ask an administrator for `kadmit dump --namespace NAME`",
            ),
            UnknownCause::NotDumped { resources, is_forbidden: false } => Self::new(
                format!("the dump does not have all that is needed of {}", resources.join(", ")),
                "dump the release's namespaces too, or use --context",
            ),
            UnknownCause::Redacted(object) => Self::new(
                format!(
                    "the update of {object} is refused only if a Secret's value in it changes, and a \
                     dump has no such value"
                ),
                "add the object itself with a second --state, from `kubectl get --show-managed-fields`",
            ),
            UnknownCause::RedactedInput(object) => Self::new(
                format!("{object} repeats a Secret's value where admission may read it, and the dump has removed that"),
                "use --context, or add the object itself with a second --state",
            ),
            UnknownCause::SkippedKind { api_version, kind } => Self::new(
                format!("the state has a {kind} in {api_version}, which the server does not serve, so it was skipped"),
                "correct its kind or apiVersion, or give the cluster's --kubernetes-version and flags",
            ),
            UnknownCause::UnknownField(sentence) => {
                Self::new(sentence, "correct the field, or give the cluster's --kubernetes-version")
            }
            UnknownCause::MissingNamespace(name) => Self::new(
                format!(
                    "the state has objects in {name:?}, but not that Namespace, whose labels \
                     PodSecurity and webhooks read"
                ),
                "add the Namespace to the state",
            ),
            UnknownCause::WithoutNamespace(object) => Self::new(
                format!("the state's {object} names no namespace, so it was taken to be in \"default\""),
                "give it a `metadata.namespace`",
            ),
            UnknownCause::NoParameters { policy, kind } => Self::new(
                format!("the policy `{policy}` takes a {kind} as its parameters, and the state does not hold them"),
                if kind == "Secret" { "add the Secret with a second --state" } else { USE_DUMP },
            ),
            UnknownCause::NoPods(namespace) => Self::new(
                format!(
                    "the state has workloads in {namespace:?} without their pods, which quota may therefore count twice"
                ),
                USE_DUMP,
            ),
            UnknownCause::EmptyAuditLog => Self::new(
                "the audit log has no write that was admitted",
                "give a log that has the stage ResponseComplete",
            ),
            UnknownCause::LoggedWithoutBody { resource, count: writes } => Self::new(
                format!("the audit log lacks the body of {} to {resource}", count(*writes, "write")),
                "log that resource at the level Request",
            ),
            UnknownCause::LoggedNotRepeatable { resource, count: writes } => Self::new(
                format!("the state refuses {} to {resource} even without the change", count(*writes, "logged write")),
                "take the state at about the time of the log, or log that resource at the level RequestResponse",
            ),
            UnknownCause::LoggedCollectionDelete(resource) => Self::new(
                format!("a rule could refuse the logged `deletecollection` of {resource}, which names no object"),
                "test that delete in a scenario, and remove its lines from the log",
            ),
            UnknownCause::Installer(gap) => Self::of_installer(gap),
        }
    }

    /// `objects` are the names of those that it bears on.
    pub(crate) fn write(&self, page: &mut Page, objects: &[String]) {
        page.labelled(0, NOTABLE.bold(), "unknown", &self.message);
        if objects.len() > MOST_NAMES {
            let shown = objects[..MOST_NAMES].join(", ");
            page.labelled(2, ASIDE, "for", &format!("{shown} and {} more", objects.len() - MOST_NAMES));
        } else if !objects.is_empty() {
            page.labelled(2, ASIDE, "for", &objects.join(", "));
        }
        page.labelled(2, ASIDE, "hint", &self.supply);
    }

    fn of_installer(gap: &InstallGap) -> Self {
        match gap {
            InstallGap::NoHelmRecord(release) => Self::new(
                format!("the state has objects of the release {release}, but not Helm's record of its last revision"),
                USE_DUMP,
            ),
            InstallGap::UnreadableHelmRecord(secret) => {
                Self::new(format!("Helm's record in the Secret {secret} cannot be read"), "take the dump again")
            }
            InstallGap::HelmRecordMayBeTooLarge => Self::new(
                "Helm's record also holds the chart's own files, and with them it may exceed the 1 MiB of a Secret",
                "install the chart against `kadmit serve`, which sees the whole record",
            ),
            InstallGap::SecretsAssumed(names) => Self::new(
                format!(
                    "the state has no Secrets, and quota has room for {} only if they exist already",
                    names.join(", ")
                ),
                USE_DUMP,
            ),
        }
    }

    fn new(message: impl Into<String>, supply: impl Into<String>) -> Self {
        Self { message: message.into(), supply: supply.into() }
    }
}
