//! One request that stands for something in the cluster. It is a dry run, so any number can be sent to one server.

use kadmit_api::Object;
use kadmit_scenario::Target;
use kadmit_server::{ApiRequest, Response, Server};
use kadmit_workloads::try_next_pod;

/// What a request stands for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum ProbeKind {
    /// The pod that a controller sends in the place of a lost one.
    #[default]
    NextPod,
    /// A pod that no workload controls, created again.
    BarePod,
    /// An update of an object of this kind that changes nothing.
    Update(String),
    /// A write from an audit log.
    Logged {
        /// Such as `create pods`.
        action: String,
        /// Who sent it.
        user: String,
    },
}

pub(super) struct Probe {
    pub(super) kind: ProbeKind,
    pub(super) what: Sending,
    pub(super) is_idle: bool,
}

pub(super) enum Sending {
    NextPod {
        workload: Object,
        /// One of its pods, if the state lacks the ReplicaSet between them.
        stray_pod: Option<Object>,
    },
    Request {
        target: Box<Target>,
        request: Box<ApiRequest>,
        /// The object that it is about, if the state does not have it.
        assumed: Option<Object>,
    },
}

pub(super) struct Sent {
    pub(super) target: Target,
    pub(super) request: ApiRequest,
    pub(super) response: Response,
}

impl Probe {
    pub(super) fn request(kind: ProbeKind, target: Target, request: ApiRequest, assumed: Option<Object>) -> Self {
        let what = Sending::Request { target: Box::new(target), request: Box::new(request.dry_run(true)), assumed };
        Self { kind, what, is_idle: false }
    }

    /// A copy of the server to send it to, if the server lacks something that it needs.
    pub(super) fn prepare(&self, server: &Server) -> Option<Server> {
        let Sending::Request { assumed: Some(object), .. } = &self.what else { return None };
        let copy = server.fork();
        copy.assume(serde_json::Value::clone(object));
        Some(copy)
    }

    /// None for a workload that makes no more pods.
    pub(super) fn send(&self, server: &Server, traced: bool) -> Option<Sent> {
        match &self.what {
            Sending::NextPod { workload, stray_pod } => {
                let attempt = try_next_pod(server, workload, stray_pod.clone(), traced)?;
                let target = Target::new("create", &attempt.subject);
                Some(Sent { target, request: attempt.request, response: attempt.response })
            }
            Sending::Request { target, request, .. } => {
                let response = server.handle(ApiRequest::clone(request).traced(traced));
                Some(Sent { target: Target::clone(target), request: ApiRequest::clone(request), response })
            }
        }
    }
}
