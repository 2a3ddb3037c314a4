//! How much of a cluster is simulated.

use crate::journal::Attempt;
use std::sync::Arc;

/// The settings of [`crate::Controllers`].
#[derive(Clone, Default)]
pub struct Options {
    /// What becomes of new pods.
    pub pods: PodLifecycle,
    /// Whether the requests that are kept have a trace.
    pub traced: bool,
    /// The certificate for each new namespace's `kube-root-ca.crt`.
    pub root_certificate: String,
    /// Is told of every request, as an audit log is.
    pub audit: Option<Audit>,
}

/// Sees a request and its answer.
pub type Audit = Arc<dyn Fn(&Attempt) + Send + Sync>;

/// What the scheduler and the kubelet do with a new pod. They always finish the deletion of a pod, and run a pod that
/// has to end, such as a CronJob's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PodLifecycle {
    /// It stays pending, and counts as ready.
    #[default]
    Pending,
    /// The first pod of each workload is bound and started. The others are like it, so they count as ready at once.
    FirstStarts,
    /// Every pod is bound and started, and is ready once its status says so. One that is not always restarted runs to
    /// its end, and claims are bound.
    AllRun,
}
