//! Asks a backend whether a pod's images may run, and remembers its answers for a while.
//!
//! Upstream: `plugin/pkg/admission/imagepolicy`.

mod settings;

use kadmit_admission::{About, Call, Cluster, Phase, Plugin, Registration, Reply, Request, Verdict, http_error};
use kadmit_api::{
    Change, Object, RefusalKind, Release, Time, View, go, go_json, names,
    view::Stored,
    views::{core_v1::Pod, imagepolicy_v1alpha1::ImageReview},
};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use settings::Settings;
use std::{collections::HashMap, sync::Arc, time::Duration};

/// The ImagePolicyWebhook plugin.
pub const IMAGE_POLICY_WEBHOOK: Registration = Registration {
    name: "ImagePolicyWebhook",
    about: About {
        purpose: "Asks a backend whether a pod's images may run. Stub it, or send it to a live server, as the webhook \
                  `ImagePolicyWebhook`.",
        reads: "Its own `imagePolicy`, and the answers that it has cached for `allowTTL` or `denyTTL` seconds. kadmit \
                does not open the `kubeConfigFile`.",
        changes: "",
        refuses: "A pod that the backend refuses and, unless `defaultAllow` is set, any pod while the backend fails.",
    },
    start: |setup| Ok(Arc::new(ImagePolicy { settings: Settings::read(setup)?, cache: Mutex::default() })),
};

/// In 1.24 the backend is not asked about ephemeral containers. No case shows it, since the recorder has no backend for
/// this plugin.
const EPHEMERAL_CONTAINERS_REVIEWED: Change = Change::since(Release::V1_29);
/// Before 1.34 the review has `creationTimestamp: null`. No case shows it, since the recorder has no backend for this
/// plugin.
const NO_NULL_TIMESTAMP: Change = Change::since(Release::V1_34);
const AUDIT_PREFIX: &str = "imagepolicywebhook.image-policy.k8s.io/";
const TIMEOUT: Duration = Duration::from_secs(30);
const CACHE_SIZE: usize = 1024;

struct ImagePolicy {
    settings: Settings,
    /// Each answer and its expiry, by the question.
    cache: Mutex<HashMap<String, (Object, Time)>>,
}

impl Plugin for ImagePolicy {
    fn name(&self) -> &str {
        IMAGE_POLICY_WEBHOOK.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Validating]
    }

    fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        let Some(review) = review(request, cluster) else { return Ok(()) };
        let answer = match self.ask(Arc::new(review), request, cluster) {
            Ok(Some(answer)) => answer,
            Ok(None) => return Ok(()),
            Err(why) if self.settings.default_allow => {
                request.because(format_args!("the call failed, and defaultAllow is true: {why}"));
                request.annotate(format!("{AUDIT_PREFIX}failed-open"), "true");
                return Ok(());
            }
            Err(why) => {
                request.because("the call failed, and defaultAllow is false");
                return Err(request.forbidden(why).with_kind(RefusalKind::CallFailed));
            }
        };

        let status = ImageReview::of(&answer).status();
        for (key, value) in status.audit_annotations().iter() {
            let key = format!("{AUDIT_PREFIX}{key}");
            if names::qualified_name(&key).is_empty() {
                request.annotate(key, value);
            }
        }
        match (status.allowed(), status.reason()) {
            (true, _) => Ok(()),
            (false, "") => Err(request.forbidden("one or more images rejected by webhook backend")),
            (false, why) => {
                Err(request.forbidden(format_args!("image policy webhook backend denied one or more images: {why}")))
            }
        }
    }

    fn fork(&self) -> Option<Arc<dyn Plugin>> {
        Some(Arc::new(Self { settings: self.settings.clone(), cache: Mutex::new(self.cache.lock().clone()) }))
    }
}

impl ImagePolicy {
    /// The backend's answer; none if nothing stands in for it and the request is to go on.
    fn ask(&self, review: Object, request: &Request, cluster: &dyn Cluster) -> Result<Option<Object>, String> {
        let webhook = IMAGE_POLICY_WEBHOOK.name;
        let question = ImageReview::of(&review).spec().json().to_string();
        let now = cluster.now();
        if let Some((answer, expiry)) = self.cache.lock().get(&question)
            && now <= *expiry
        {
            request.because(format_args!("the backend's earlier answer is cached until {expiry}"));
            return Ok(Some(answer.clone()));
        }

        let call = Call { webhook, client_config: &Value::Null, timeout: TIMEOUT, review: &review };
        let reply = cluster.webhooks().send(&[call]).pop().unwrap_or(Reply::Unreachable);
        if reply.was_called() {
            request.journal.called(webhook, Phase::Validating, review.clone());
        }
        let answer = Arc::new(match reply {
            Reply::Answered { after, .. } if after >= TIMEOUT => return Err("context deadline exceeded".to_owned()),
            Reply::Answered { code, content_type, body, .. } => match http_error(code, &content_type, &body) {
                Some(why) => return Err(why),
                None => go_json::parse(&body)?,
            },
            Reply::Failed(why) => return Err(why),
            Reply::Unreachable => {
                request.note(format!(
                    "webhook \"{webhook}\" has no stub and no live server, so it counts as \
                    unreachable"
                ));
                return Err("connection refused".to_owned());
            }
            Reply::NotEvaluated => {
                request.journal.not_evaluated(webhook);
                return Ok(None);
            }
        });
        request.because("the backend was asked");
        self.remember(question, &answer, now);
        Ok(Some(answer))
    }

    fn remember(&self, question: String, answer: &Object, now: Time) {
        let is_allowed = ImageReview::of(answer).status().allowed();
        let seconds = if is_allowed { self.settings.allow_seconds() } else { self.settings.deny_seconds() };
        let mut cache = self.cache.lock();
        if cache.len() >= CACHE_SIZE
            && let Some((_, first)) = cache.iter().map(|(question, (_, expiry))| (*expiry, question.clone())).min()
        {
            cache.remove(&first);
        }
        cache.insert(question, (answer.clone(), now.plus_seconds(seconds)));
    }
}

/// The ImageReview for a request that brings images. Only annotations that are meant for the backend go with it.
fn review(request: &Request, cluster: &dyn Cluster) -> Option<Value> {
    if !request.writes() || request.resource() != Pod::RESOURCE {
        return None;
    }
    let pod = request.view::<Pod>();
    let images: Vec<&str> = match request.subresource() {
        "" => pod.spec().containers().iter().chain(pod.spec().init_containers()).map(|it| it.image()).collect(),
        "ephemeralcontainers" if cluster.features().has(EPHEMERAL_CONTAINERS_REVIEWED) => {
            pod.spec().ephemeral_containers().iter().map(|container| container.image()).collect()
        }
        _ => return None,
    };
    let containers: Value = images.into_iter().map(|image| json!({"image": image})).collect();
    let mut annotations = Map::new();
    for (key, value) in pod.metadata().annotations().iter() {
        if key.contains(".image-policy.k8s.io/") {
            annotations.insert(key.to_owned(), value.into());
        }
    }

    let mut spec = json!({"annotations": annotations, "containers": containers, "namespace": request.namespace});
    spec.as_object_mut()?.retain(|_, field| !go::is_empty(field));
    let metadata =
        if cluster.features().has(NO_NULL_TIMESTAMP) { json!({}) } else { json!({"creationTimestamp": null}) };
    Some(json!({
        "apiVersion": "imagepolicy.k8s.io/v1alpha1",
        "kind": "ImageReview",
        "metadata": metadata,
        "spec": spec,
        "status": {"allowed": false},
    }))
}
