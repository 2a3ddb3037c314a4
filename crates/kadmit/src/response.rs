//! The server's answer, and all that came with it.

use crate::{plugin::Phase, status::Status, trace::Trace};
use serde::Serialize;
use serde_json::Value;
use std::{collections::BTreeMap, sync::Arc};

/// What kube-apiserver would answer, and why.
///
/// ```
/// # use kadmit::{ApiRequest, Server};
/// # use serde_json::json;
/// # let server = Server::builder().start()?;
/// # let spec = json!({"containers": [{"name": "app", "image": "nginx:1.29"}]});
/// # let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec});
/// assert_eq!(server.handle(ApiRequest::create(pod.clone())).code, 201);
///
/// let again = server.handle(ApiRequest::create(pod));
/// assert_eq!((again.code, again.message()), (409, r#"pods "web" already exists"#));
/// # Ok::<(), kadmit::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Response {
    /// The HTTP status code.
    pub code: u16,
    /// The object or a `Status`; a string where the server answers in plain text.
    pub body: Arc<Value>,
    /// The `Warning` headers.
    pub warnings: Vec<String>,
    /// The annotations of the request's audit event.
    pub audit_annotations: BTreeMap<String, String>,
    /// The reviews that webhooks were sent.
    pub webhook_calls: Vec<WebhookCall>,
    /// The refusal, if there was one, and then any that were found by going on past it.
    pub refusals: Vec<Refusal>,
    /// What kadmit did not model on the way.
    pub notes: Vec<String>,
    /// The webhooks that matched and were skipped, because nothing stands in for them.
    pub not_evaluated: Vec<String>,
    /// Every stage, unless the request was handled without a trace.
    pub trace: Option<Trace>,
}

/// A review that a webhook was sent.
///
/// ```
/// # use kadmit::{ApiRequest, Phase, Server, WebhookReply};
/// # use serde_json::json;
/// let server = Server::builder().webhook("guard.example.com", |_| WebhookReply::allow()).start()?;
/// # server.create_all("{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration,
/// #     metadata: {name: guard}, webhooks: [{name: guard.example.com, admissionReviewVersions: [v1],
/// #     rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}],
/// #     clientConfig: {service: {namespace: hooks, name: guard}}, sideEffects: None}]}")?;
/// # let spec = json!({"containers": [{"name": "app", "image": "nginx:1.29"}]});
/// # let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec});
/// let call = &server.handle(ApiRequest::create(pod)).webhook_calls[0];
/// assert_eq!(call.phase, Phase::Validating);
/// assert_eq!(call.review["request"]["operation"], "CREATE");
/// # Ok::<(), kadmit::Error>(())
/// ```
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct WebhookCall {
    /// The webhook's name.
    pub webhook: String,
    /// The phase that called it.
    pub phase: Phase,
    /// The AdmissionReview.
    pub review: Arc<Value>,
}

/// A refusal and its author.
///
/// ```
/// # use kadmit::{ApiRequest, Server};
/// # use serde_json::json;
/// # let server = Server::builder().start()?;
/// let map = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings", "namespace": "shop"}});
/// let refusal = &server.handle(ApiRequest::create(map)).refusals[0];
/// assert_eq!(refusal.by, ["NamespaceLifecycle"]);
/// assert_eq!(refusal.status.message, r#"namespaces "shop" not found"#);
/// # Ok::<(), kadmit::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Refusal {
    /// Who refused, from the outside in: a stage or plugin, then a webhook, or a policy and its binding.
    pub by: Vec<String>,
    /// What the server says.
    pub status: Status,
}

impl Response {
    /// Whether the request succeeded.
    pub fn is_allowed(&self) -> bool {
        self.code < 300
    }

    /// The refusal.
    pub fn status(&self) -> Option<&Status> {
        Some(&self.refusals.first()?.status)
    }

    /// The refusal's message; empty if there is none.
    pub fn message(&self) -> &str {
        self.status().map_or("", |status| &status.message)
    }

    /// Who refused, from the outside in: a stage or a plugin, then its webhook, or its policy and binding.
    pub fn denied_by(&self) -> &[String] {
        self.refusals.first().map_or(&[], |refusal| &refusal.by)
    }

    /// The body, or the refusal.
    pub fn into_result(self) -> Result<Arc<Value>, Status> {
        match self.refusals.into_iter().next() {
            Some(refusal) => Err(refusal.status),
            None => Ok(self.body),
        }
    }

    pub(crate) fn from_inner(response: kadmit_server::Response) -> Self {
        Self {
            code: response.code,
            body: response.body,
            warnings: response.warnings,
            audit_annotations: response.audit_annotations,
            webhook_calls: response.webhook_calls.into_iter().map(WebhookCall::from_inner).collect(),
            refusals: response.refusals.into_iter().map(Refusal::from_inner).collect(),
            notes: response.notes,
            not_evaluated: response.not_evaluated,
            trace: response.trace.map(Trace::from_inner),
        }
    }
}

impl WebhookCall {
    fn from_inner(call: kadmit_admission::WebhookCall) -> Self {
        Self { webhook: call.webhook, phase: Phase::from_inner(call.phase), review: call.review }
    }
}

impl Refusal {
    fn from_inner(refusal: kadmit_admission::Refusal) -> Self {
        Self { by: refusal.by, status: Status::from_inner(refusal.status) }
    }
}
