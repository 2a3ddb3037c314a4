//! Keeps floods of events from the server, with token buckets that fill on the server's clock.
//!
//! Upstream: `plugin/pkg/admission/eventratelimit`.

use kadmit_admission::{About, Cluster, InitError, Phase, Plugin, Registration, Request, Setup, Verdict};
use kadmit_api::{
    Status, Time,
    field::{BadValue, Errors, Path},
    go,
    views::core_v1::Event,
};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

/// The EventRateLimit plugin.
pub const EVENT_RATE_LIMIT: Registration = Registration {
    name: "EventRateLimit",
    about: About {
        purpose: "Keeps floods of Events from the server. In a scenario, time passes only by `advanceSeconds`.",
        reads: "Its own `limits`, each a rate and a burst by `Server`, `Namespace`, `User` or `SourceAndObject`.",
        changes: "",
        refuses: "A write of a core Event when any of its buckets is empty, with code 429.",
    },
    start: |setup| Ok(Arc::new(EventRateLimit(Mutex::new(Configuration::read(setup)?)))),
};

const TYPES: [&str; 4] = ["Server", "Namespace", "User", "SourceAndObject"];
const DEFAULT_CACHE_SIZE: usize = 4096;

struct EventRateLimit(Mutex<Configuration>);

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Configuration {
    limits: Vec<Limit>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Limit {
    r#type: String,
    qps: i32,
    burst: i32,
    cache_size: i32,
    #[serde(skip)]
    buckets: HashMap<String, Bucket>,
    /// The key of each bucket, by its last turn.
    #[serde(skip)]
    by_turn: BTreeMap<u64, String>,
}

#[derive(Clone, Copy)]
struct Bucket {
    tokens: f64,
    filled: Time,
    turn: u64,
}

impl Plugin for EventRateLimit {
    fn name(&self) -> &str {
        EVENT_RATE_LIMIT.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Validating]
    }

    /// An event takes a token from each bucket that has one, even if another refuses it.
    fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        if !request.writes() || request.resource() != "events" || request.dry_run {
            return Ok(());
        }
        let mut reached = Vec::new();
        for limit in &mut self.0.lock().limits {
            let key = limit.key(request);
            if !limit.take(&key, cluster.now()) {
                let Limit { r#type, qps, burst, .. } = limit;
                request.because(format_args!("the {type} limit is {qps} a second, after a burst of {burst}"));
                reached.push(format!("limit reached on type {type} for key {key}"));
            }
        }
        if reached.is_empty() {
            return Ok(());
        }
        Err(Status::new(429, "TooManyRequests", format!("Too many requests: {}", go::aggregate(reached))))
    }

    fn fork(&self) -> Option<Arc<dyn Plugin>> {
        Some(Arc::new(Self(Mutex::new(self.0.lock().clone()))))
    }
}

impl Limit {
    fn key(&self, request: &Request) -> String {
        let source = request.view::<Event>().source();
        let about = request.view::<Event>().involved_object();
        match self.r#type.as_str() {
            "Server" => String::new(),
            "Namespace" => request.namespace.clone(),
            "User" => request.user.username.clone(),
            _ => [
                source.component(),
                source.host(),
                about.kind(),
                about.namespace(),
                about.name(),
                about.uid(),
                about.api_version(),
            ]
            .concat(),
        }
    }

    /// When there are too many buckets, the one unused for longest is forgotten, and so is full again.
    fn take(&mut self, key: &str, now: Time) -> bool {
        let burst = f64::from(self.burst);
        let turn = self.by_turn.last_key_value().map_or(0, |(last, _)| last + 1);
        let bucket = self.buckets.entry(key.to_owned()).or_insert(Bucket { tokens: burst, filled: now, turn });
        let tokens = burst.min(bucket.tokens + now.since(bucket.filled).as_secs_f64() * f64::from(self.qps));
        self.by_turn.remove(&bucket.turn);
        self.by_turn.insert(turn, key.to_owned());
        *bucket = Bucket { tokens: if tokens >= 1.0 { tokens - 1.0 } else { tokens }, filled: now, turn };

        let room = if self.cache_size > 0 { self.cache_size as usize } else { DEFAULT_CACHE_SIZE };
        if self.buckets.len() > room
            && let Some((_, oldest)) = self.by_turn.pop_first()
        {
            self.buckets.remove(&oldest);
        }
        tokens >= 1.0
    }
}

impl Configuration {
    fn read(setup: &Setup) -> Result<Self, InitError> {
        let own: Self =
            setup.configured("Configuration", &["eventratelimit.admission.k8s.io/v1alpha1"])?.unwrap_or_default();
        let limits = Path::new("limits");
        let mut errors = Errors::default();
        if own.limits.is_empty() {
            errors.invalid(limits, BadValue::Typed("[]eventratelimit.Limit", Value::Null), "must not be empty");
        }
        for (index, limit) in own.limits.iter().enumerate() {
            let at = limits.index(index);
            if !TYPES.contains(&limit.r#type.as_str()) {
                errors.not_supported(at.child("type"), limit.r#type.as_str(), &TYPES);
            }
            if limit.burst <= 0 {
                errors.invalid(at.child("burst"), limit.burst, "must be positive");
            }
            if limit.qps <= 0 {
                errors.invalid(at.child("qps"), limit.qps, "must be positive");
            }
            if limit.r#type != "Server" && limit.cache_size < 0 {
                errors.invalid(at.child("cacheSize"), limit.cache_size, "must not be negative");
            }
        }
        if errors.is_empty() { Ok(own) } else { Err(InitError::Construct(errors.message(setup.features))) }
    }
}
