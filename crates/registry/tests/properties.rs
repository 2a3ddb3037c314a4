//! Properties of every built-in kind, on objects that are drawn from its schema.

use kadmit_api::{
    BuiltIn, Features, Object, Release, Resource, Time, User,
    decode::Empties,
    schema::{FieldType, Struct},
};
use kadmit_registry::{Context, Objects, Settings, prepare, strategy_of, validate};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::{Value, json};

const WORDS: &str = "|a|é|a.b/c|-|..|*|0|50%|None|Always|Never|Localhost|RollingUpdate|OnDelete|Indexed|LoadBalancer|\
    NodePort|ExternalName|ClientIP|Local|IPv4|IPv6|SingleStack|10.96.0.9|::/0|0.0.0.0/0|::1|Resource|Object|cpu|\
    hugepages-0|windows|In|Exists|User|Approved|1-3|* * * * *|TZ=|@every é|metadata.labels['é']|[{}]|{\"ScaleUp\":1}|\
    [{\"pods\":{}}]|autoscaling.alpha.kubernetes.io/metrics|autoscaling.alpha.kubernetes.io/behavior|\
    scheduler.alpha.kubernetes.io/tolerations|container.apparmor.security.beta.kubernetes.io/a|\
    deprecated.daemonset.template.generation|9223372036854775807";

/// Draws values by reading a list of choices, so that a failure shrinks to a small object.
struct Dice<'a> {
    choices: std::iter::Cycle<std::slice::Iter<'a, u8>>,
    release: Release,
    /// Whether a value may be of any type.
    wild: bool,
    /// How many more optional fields may be set.
    budget: usize,
}

impl Dice<'_> {
    fn below(&mut self, bound: usize) -> usize {
        usize::from(*self.choices.next().unwrap()) % bound
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.below(options.len())].clone()
    }

    fn word(&mut self) -> &'static str {
        self.pick(&WORDS.split('|').collect::<Vec<_>>())
    }

    fn value(&mut self, shape: FieldType) -> Value {
        if self.wild && self.below(64) == 63 {
            return self.pick(&[
                json!(null),
                json!([null]),
                json!({"": {}}),
                json!(1e99),
                json!("é"),
                json!(true),
                json!([]),
            ]);
        }

        match shape {
            FieldType::Struct(schema) => self.object(schema),
            FieldType::List(item) => (0..self.below(3)).map(|_| self.value(*item)).collect(),
            FieldType::Map(item) => (0..self.below(3)).map(|_| (self.word(), self.value(*item))).collect(),
            FieldType::String | FieldType::Any => self.word().into(),
            FieldType::Bool => self.pick(&[false, true]).into(),
            FieldType::Int32 | FieldType::Float => self.pick(&[0, 1, -1, 30_000, i32::MAX, i32::MIN]).into(),
            FieldType::Int64 => self.pick(&[0, 1, -1, i64::MAX, i64::MIN]).into(),
            FieldType::Bytes => "YQ==".into(),
            FieldType::Quantity => self.pick(&["0", "1", "-1", "1n", "1Gi", "8Ei", "1e30"]).into(),
            FieldType::IntOrString => {
                self.pick(&[json!(0), json!(-1), json!(""), json!("50%"), json!("99999999999999999999%")])
            }
            FieldType::Time => "2026-01-01T00:00:00Z".into(),
            FieldType::MicroTime => "2026-01-01T00:00:00.000000Z".into(),
        }
    }

    fn object(&mut self, schema: &'static Struct) -> Value {
        let mut object = json!({});
        for field in schema.fields(self.release) {
            if matches!(field.name, "spec" | "template") || self.budget > 0 && self.below(3) == 2 {
                self.budget = self.budget.saturating_sub(1);
                object[field.name] = self.value(field.shape);
            }
        }
        object
    }

    /// An object as it stands after decoding and defaulting, unless decoding refuses it.
    fn request(&mut self, resource: &Resource, features: &Features) -> Option<Value> {
        self.budget = 200;
        let mut object = self.object(resource.schema?);
        object["apiVersion"] = resource.kind.api_version().into();
        object["kind"] = resource.kind.name.into();
        let strategy = strategy_of(resource);
        if !strategy.decode(&mut object, resource, features).errors.is_empty() {
            return None;
        }
        strategy.default(&mut object, &mut Empties::default(), resource, features);
        Some(object)
    }
}

struct Nothing;

impl Objects for Nothing {
    fn get(&self, _: &str, _: &str, _: &str) -> Option<Object> {
        None
    }

    fn list(&self, _: &str) -> Vec<Object> {
        Vec::new()
    }

    fn find(&self, _: &str, _: &str) -> Vec<(String, String)> {
        Vec::new()
    }

    fn resource(&self, _: &str, _: &str) -> Option<kadmit_api::Resource> {
        None
    }

    fn permit(&self, _: &kadmit_api::User, _: &kadmit_api::Access) -> Result<(), kadmit_api::Status> {
        Ok(())
    }

    fn random(&self) -> u64 {
        u64::MAX
    }
}

fn releases() -> impl Strategy<Value = Release> {
    prop::sample::select(vec![Release::V1_24, Release::V1_31, Release::V1_34, Release::NEWEST])
}

fn resources(release: Release) -> impl Iterator<Item = &'static Resource> {
    BuiltIn::of(release)
        .map(|row| &row.resource)
        .filter(|it| it.verbs.contains(&"create") || it.verbs.contains(&"update"))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 60,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 0,
        ..ProptestConfig::default()
    })]

    #[test]
    fn defaulting_twice_is_defaulting_once(choices in prop::collection::vec(any::<u8>(), 4001), release in releases()) {
        let features = Features::new(release);
        let mut dice = Dice { choices: choices.iter().cycle(), release, wild: false, budget: 0 };
        for resource in resources(release) {
            let Some(once) = dice.request(resource, &features) else { continue };
            let mut twice = once.clone();
            strategy_of(resource).decode(&mut twice, resource, &features);
            strategy_of(resource).default(&mut twice, &mut Empties::default(), resource, &features);
            prop_assert!(once == twice, "once: {once}\ntwice: {twice}");
        }
    }

    #[test]
    fn any_json_is_admitted_or_refused_with_a_reason(
        choices in prop::collection::vec(any::<u8>(), 4001),
        release in releases(),
        wild: bool,
    ) {
        let features = Features::new(release);
        let settings = Settings {
            allow_privileged: true,
            service_cluster_ip_ranges: Vec::new(),
            service_node_ports: 30_000..=32_767,
        };

        let mut dice = Dice { choices: choices.iter().cycle(), release, wild, budget: 0 };
        for resource in resources(release) {
            let user = &User::admin();
            let now = Time::from_unix(0);
            let strategy = strategy_of(resource);
            let context = Context {
                features: &features,
                resource,
                verb: "update",
                user,
                now,
                dry_run: false,
                settings: &settings,
                objects: &Nothing,
                note: &drop,
                warn: &drop,
                empties: Empties::NONE,
            };
            let Some(mut object) = dice.request(resource, &features) else { continue };
            let old = dice.request(resource, &features);
            for old in [None, old.as_ref()] {
                let prepared = prepare(strategy, &mut object, old, &context);
                let verdict = prepared.and_then(|()| validate(strategy, &object, old, &context));
                prop_assert!(verdict.err().is_none_or(|status| status.code >= 400 && !status.message.is_empty()));
                strategy.warnings(&object, old, &context);
            }
            strategy.index(&object);
            let versions = resources(release).filter(|other| other.qualified == resource.qualified);
            for other in versions.filter(|other| other.version != resource.version) {
                strategy.convert(&mut object.clone(), other, &Features::default());
            }
        }
    }
}
