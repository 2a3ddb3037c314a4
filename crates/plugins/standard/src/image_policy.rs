//! Asks a backend whether a pod's images may run, and remembers its answers for a while.

use kadmit_admission::{About, Call, Cluster, InitError, Phase, Plugin, Registration, Reply, Request, Setup, Verdict};
use kadmit_api::{
    Change, Object, Release, Time, View, go, go_json, names,
    view::Stored,
    views::{
        core_v1::{Container, Pod},
        imagepolicy_v1alpha1::ImageReview,
    },
};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::{collections::HashMap, sync::Arc, time::Duration};

/// The ImagePolicyWebhook plugin.
pub const IMAGE_POLICY_WEBHOOK: Registration = Registration {
    name: "ImagePolicyWebhook",
    about: About {
        purpose: "Asks a backend whether a pod's images may run. Stub it, or send it to a live server, as the webhook `ImagePolicyWebhook`.",
        reads: "Its own `imagePolicy`, and the answers that it has cached for `allowTTL` or `denyTTL` seconds. kadmit does not open the `kubeConfigFile`.",
        changes: "",
        refuses: "A pod that the backend refuses and, unless `defaultAllow` is set, any pod while the backend fails.",
    },
    start: |setup| Ok(Arc::new(ImagePolicy { settings: Settings::read(setup)?, cache: Mutex::default() })),
};

const EPHEMERAL_CONTAINERS_REVIEWED: Change = Change::since(Release::V1_29);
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
                return Err(request.forbidden(why));
            }
        };
        let status = ImageReview::of(&answer).status();
        let annotations = status.audit_annotations().iter().map(|(key, value)| (format!("{AUDIT_PREFIX}{key}"), value));
        annotations
            .filter(|(key, _)| names::qualified_name(key).is_empty())
            .for_each(|(key, it)| request.annotate(key, it));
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
        let question = review["spec"].to_string();
        let now = cluster.now();
        if let Some((answer, expiry)) = self.cache.lock().get(&question).filter(|(_, expiry)| now <= *expiry) {
            request.because(format_args!("the backend's earlier answer is cached until {expiry}"));
            return Ok(Some(answer.clone()));
        }
        let call = Call { webhook, client_config: &Value::Null, timeout: TIMEOUT, review: &review };
        let reply = cluster.webhooks().send(&[call]).pop().unwrap_or(Reply::Unreachable);
        if !matches!(reply, Reply::Unreachable | Reply::NotEvaluated) {
            request.journal.called(webhook, Phase::Validating, review.clone());
        }
        let answer = Arc::new(match reply {
            Reply::Answered { after, .. } if after >= TIMEOUT => return Err("context deadline exceeded".to_owned()),
            Reply::Answered { code: 200..=206, body, .. } => go_json::parse(&body)?,
            Reply::Answered { code, .. } => return Err(http_failure(code)),
            Reply::Failed(why) => return Err(why),
            Reply::Unreachable => {
                request
                    .journal
                    .note(format!("webhook \"{webhook}\" has no stub and no live server, so it counts as unreachable"));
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
        let seconds = match ImageReview::of(answer).status().allowed() {
            true => Some(self.settings.allow_ttl).filter(|it| *it != 0).unwrap_or(300),
            false => Some(self.settings.deny_ttl).filter(|it| *it != 0).unwrap_or(30),
        };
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
    let pod = request.view::<Pod>();
    let lists = match (request.resource(), request.subresource()) {
        _ if !request.writes() => return None,
        (Pod::RESOURCE, "") => [pod.spec().containers().items(), pod.spec().init_containers().items()],
        (Pod::RESOURCE, "ephemeralcontainers") if cluster.features().has(EPHEMERAL_CONTAINERS_REVIEWED) => {
            [pod.spec().ephemeral_containers().items(), &[]]
        }
        _ => return None,
    };
    let containers: Value = lists.into_iter().flatten().map(|it| json!({"image": Container::of(it).image()})).collect();
    let annotations = pod.metadata().annotations().iter().filter(|(key, _)| key.contains(".image-policy.k8s.io/"));
    let annotations: Map<String, Value> = annotations.map(|(key, value)| (key.to_owned(), value.into())).collect();
    let mut spec = json!({"annotations": annotations, "containers": containers, "namespace": request.namespace});
    spec.as_object_mut()?.retain(|_, field| !go::is_empty(field));
    let metadata =
        if cluster.features().has(NO_NULL_TIMESTAMP) { json!({}) } else { json!({"creationTimestamp": null}) };
    Some(
        json!({"apiVersion": "imagepolicy.k8s.io/v1alpha1", "kind": "ImageReview", "metadata": metadata, "spec": spec, "status": {"allowed": false}}),
    )
}

/// As Go's client words an answer whose body is no text.
fn http_failure(code: u16) -> String {
    match code {
        404 => "the server could not find the requested resource".to_owned(),
        500.. => r#"an error on the server ("unknown") has prevented the request from succeeding"#.to_owned(),
        _ => format!("the server responded with the status code {code} but did not return more information"),
    }
}

/// A time of zero stands for its default, and one of -1 for none.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Settings {
    kube_config_file: String,
    #[serde(rename = "allowTTL")]
    allow_ttl: i64,
    #[serde(rename = "denyTTL")]
    deny_ttl: i64,
    retry_backoff: i64,
    default_allow: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Configuration {
    image_policy: Settings,
}

impl Settings {
    fn read(setup: &Setup) -> Result<Self, InitError> {
        let configuration: Option<Configuration> = setup.configured_without_kind()?;
        let own = configuration.ok_or_else(|| InitError::Construct("no config specified".to_owned()))?.image_policy;
        let times = [
            (own.retry_backoff, 1, "1ns", 300_000),
            (own.allow_ttl, 1000, "1s", 1_800_000),
            (own.deny_ttl, 1000, "1s", 1_800_000),
        ];
        for (value, unit, least, most) in times {
            let millis = value.saturating_mul(unit);
            if value < -1 || millis > most {
                let most = go_duration(most);
                let got = go_duration(millis);
                return Err(InitError::Construct(format!("valid value is between {least} and {most}, got {got}")));
            }
        }
        if own.kube_config_file.is_empty() {
            return Err(InitError::Construct(
                "invalid configuration: no configuration has been provided, try setting KUBERNETES_MASTER environment variable".to_owned(),
            ));
        }
        Ok(own)
    }
}

fn go_duration(millis: i64) -> String {
    let sign = if millis < 0 { "-" } else { "" };
    let all = millis.unsigned_abs();
    let hours = all / 3_600_000;
    let minutes = all / 60_000 % 60;
    let seconds = (all % 60_000) as f64 / 1000.0;
    match all {
        0..1000 => format!("{millis}ms"),
        1000..60_000 => format!("{sign}{seconds}s"),
        60_000..3_600_000 => format!("{sign}{minutes}m{seconds}s"),
        _ => format!("{sign}{hours}h{minutes}m{seconds}s"),
    }
}
