//! What holds of any request. Each property is tried on the same seeded cases in every run.

use crate::{mutating_webhook, pod};
use kadmit::{ApiRequest, Constraint, PatchType, Phase, Server, WebhookReply};
use proptest::{prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

const RESOURCES: [&str; 5] = ["pods", "resourcequotas", "namespaces", "serviceaccounts", "limitranges"];
const CLUSTER: &str = "
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 9}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: limits}, spec: {limits: [{type: Container, default: {cpu: 300m}}]}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: quota}, spec: {hard: {pods: 3, requests.cpu: 1500m}}}
";

/// The patches that a pod's label `patch` asks the webhook for.
fn patches() -> [Value; 6] {
    [
        json!([]),
        json!([{"op": "add", "path": "/spec/containers/0", "value": {"name": "first", "image": "proxy"}}]),
        json!([{"op": "add", "path": "/spec/containers/-", "value": {"name": "last", "image": "proxy:1", "odd": 1}}]),
        json!([
            {"op": "remove", "path": "/spec/tolerations/0"},
            {"op": "add", "path": "/metadata/labels/seen", "value": "x"},
        ]),
        json!([{"op": "move", "from": "/spec/tolerations/1", "path": "/spec/tolerations/0"}]),
        json!([{"op": "add", "path": "/spec/priorityClassName", "value": "high"}]),
    ]
}

fn server() -> Server {
    let patch = |request: &Value| {
        let index: usize = request["object"]["metadata"]["labels"]["patch"].as_str().unwrap().parse().unwrap();
        WebhookReply::patch(patches()[index].clone())
    };
    let builder = Server::builder().flag("--enable-admission-plugins=AlwaysPullImages");
    let server = builder.webhook("patch.example.com", patch).start().unwrap();
    server.create_all(CLUSTER).unwrap();
    server.create(&mutating_webhook("patch.example.com")).unwrap();
    server
}

#[derive(Clone, Debug)]
struct Write {
    verb: &'static str,
    pod: Value,
    dry_run: bool,
}

impl Write {
    fn request(&self) -> ApiRequest {
        let patch = |patch| ApiRequest::patch(&self.pod, PatchType::Strategic, patch);
        match self.verb {
            "create" => ApiRequest::create(self.pod.clone()),
            "apply" => ApiRequest::apply(self.pod.clone()),
            "label" => patch(json!({"metadata": {"labels": self.pod["metadata"]["labels"]}})),
            "finish" => patch(json!({"status": {"phase": "Succeeded"}})).subresource("status"),
            _ => ApiRequest::delete(&self.pod),
        }
        .dry_run(self.dry_run)
    }
}

fn writes() -> impl Strategy<Value = Vec<Write>> {
    let verb = select(&["create", "create", "create", "apply", "label", "finish", "delete"]);
    let cpu = select(&[None, Some("0.1"), Some("250m"), Some("1"), Some("-1")]);
    let class = select(&["", "", "high", "missing"]);
    let write = (verb, 0..4, 0..patches().len(), cpu, class, prop::bool::weighted(0.2));
    let write = write.prop_map(|(verb, name, patch, cpu, class, dry_run)| {
        let mut pod = pod(&format!("p{name}"));
        pod["metadata"]["labels"] = json!({"patch": patch.to_string()});
        pod["spec"]["priorityClassName"] = class.into();
        pod["spec"]["containers"][0]["resources"]["limits"] = cpu.map(|cpu| json!({"cpu": cpu})).into();
        Write { verb, pod, dry_run }
    });
    prop::collection::vec(write, 1..14)
}

fn contents(server: &Server) -> [Vec<Value>; 5] {
    RESOURCES.map(|resource| server.list(resource, "").unwrap())
}

fn millicores(quantity: &Value) -> u64 {
    let text = quantity.as_str().unwrap();
    text.strip_suffix('m').map_or_else(|| 1000 * text.parse::<u64>().unwrap(), |milli| milli.parse().unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_traces_changes_turn_its_input_into_the_stored_object(writes in writes()) {
        let server = server();
        for write in writes.iter().filter(|write| !write.dry_run && write.verb != "delete") {
            let response = server.handle(write.request());
            if !response.is_allowed() {
                continue;
            }
            let trace = response.trace.unwrap();
            let mut object = Value::clone(trace.input.as_ref().unwrap());
            if write.verb == "create" {
                prop_assert_eq!(&object, &write.pod);
            }
            for change in trace.walk().flat_map(|entry| &entry.changes) {
                prop_assert!(change.apply(&mut object), "{change:?}");
            }
            let name = write.pod["metadata"]["name"].as_str().unwrap();
            prop_assert_eq!(Some(object), server.get("pods", "default", name).unwrap());
        }
    }

    #[test]
    fn a_refusal_or_a_dry_run_leaves_the_store_as_it_was(writes in writes()) {
        let server = server();
        for write in writes {
            let before = contents(&server);
            if !server.handle_untraced(write.request()).is_allowed() || write.dry_run {
                prop_assert_eq!(contents(&server), before);
            }
        }
    }

    #[test]
    fn quota_use_equals_a_recount(writes in writes()) {
        let server = server();
        for write in writes {
            server.handle_untraced(write.request());
            let [mut pods, quotas, ..] = contents(&server);
            pods.retain(|pod| pod["status"]["phase"] != "Succeeded");
            let containers = pods.iter().flat_map(|pod| pod["spec"]["containers"].as_array().unwrap());
            let cpu: u64 = containers.map(|container| millicores(&container["resources"]["requests"]["cpu"])).sum();
            let used = &quotas[0]["status"]["used"];
            prop_assert_eq!((&used["pods"], millicores(&used["requests.cpu"])), (&json!(pods.len().to_string()), cpu));
        }
    }

    #[test]
    fn constraints_are_met_unless_they_form_a_cycle(orderings in orderings()) {
        let plain = Server::builder().start().unwrap();
        let names = plain.chain(Phase::Mutating);
        let mut builder = Server::builder();
        for ordering in &orderings {
            builder = builder.constraint(ordering.constraint(&names));
        }

        let edges = edges(&orderings);
        match builder.start() {
            Err(error) => prop_assert!(has_cycle(&edges) && error.to_string().contains("cycle"), "{error}"),
            Ok(server) => {
                let order = server.chain(Phase::Mutating);
                let place = |index: usize| order.iter().position(|name| *name == names[index]);
                prop_assert_eq!(order.len(), names.len());
                prop_assert!(edges.iter().all(|(first, second)| place(*first) < place(*second)), "{order:?}");
            }
        }
    }
}

/// How many plugins, from the start of the chain, get constraints.
const PLUGINS: usize = 6;

/// Two plugins by their usual places, of which one is told to move so that `first` runs before `second`.
#[derive(Debug)]
struct Ordering {
    first: usize,
    second: usize,
    moves_first: bool,
}

impl Ordering {
    fn moved(&self) -> usize {
        if self.moves_first { self.first } else { self.second }
    }

    fn constraint(&self, names: &[&str]) -> Constraint {
        let constraint = Constraint::new(names[self.moved()]);
        if self.moves_first { constraint.before(names[self.second]) } else { constraint.after(names[self.first]) }
    }
}

fn orderings() -> impl Strategy<Value = Vec<Ordering>> {
    let parts = (0..PLUGINS, 0..PLUGINS, any::<bool>());
    prop::collection::vec(parts.prop_map(|(first, second, moves_first)| Ordering { first, second, moves_first }), 1..6)
}

/// Plugins without a constraint of their own keep their order, which can close a cycle too.
fn edges(orderings: &[Ordering]) -> Vec<(usize, usize)> {
    let mut staying: Vec<usize> = (0..PLUGINS).collect();
    staying.retain(|plugin| orderings.iter().all(|ordering| ordering.moved() != *plugin));
    let mut edges: Vec<(usize, usize)> = staying.windows(2).map(|pair| (pair[0], pair[1])).collect();
    edges.extend(orderings.iter().map(|ordering| (ordering.first, ordering.second)));
    edges
}

/// Takes away the edges that nothing leads to, until only those of cycles and those after them are left.
fn has_cycle(edges: &[(usize, usize)]) -> bool {
    let mut left = edges.to_vec();
    for _ in edges {
        let seconds: Vec<usize> = left.iter().map(|(_, second)| *second).collect();
        left.retain(|(first, _)| seconds.contains(first));
    }
    !left.is_empty()
}
