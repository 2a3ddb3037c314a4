//! What admission policies add to the creation of a pod: `cargo bench -p kadmit-server --bench policies`.

use divan::Bencher;
use kadmit_server::{ApiRequest, Config, Server};
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    divan::main();
}

#[divan::bench(sample_count = 5000)]
fn no_policies(bencher: Bencher) {
    create_pods(bencher, 0, json!({}), json!({}));
}

#[divan::bench(sample_count = 5000)]
fn hundred_for_another_resource(bencher: Bencher) {
    create_pods(bencher, 100, rules("services"), json!({}));
}

#[divan::bench(sample_count = 5000)]
fn hundred_bound_to_other_labels(bencher: Bencher) {
    create_pods(bencher, 100, rules("pods"), json!({"objectSelector": {"matchLabels": {"app": "other"}}}));
}

#[divan::bench(sample_count = 5000)]
fn hundred_bound_to_other_namespaces(bencher: Bencher) {
    create_pods(bencher, 100, rules("pods"), json!({"namespaceSelector": {"matchLabels": {"env": "other"}}}));
}

#[divan::bench(sample_count = 5000)]
fn hundred_that_match(bencher: Bencher) {
    create_pods(bencher, 100, rules("pods"), json!({}));
}

fn rules(resource: &str) -> Value {
    json!({"resourceRules": [{"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": [resource]}]})
}

fn create_pods(bencher: Bencher, policies: usize, constraints: Value, resources: Value) {
    let server = Server::start(Config::default()).unwrap();
    for index in 0..policies {
        let name = format!("policy-{index}");
        let expression = format!(
            "object.spec.containers.all(c, has(c.resources.limits) && !c.image.startsWith('registry-{index}.example.com/'))"
        );
        let policy = json!({"matchConstraints": constraints, "validations": [{"expression": expression}]});
        let binding = json!({"policyName": name, "validationActions": ["Deny"], "matchResources": resources});
        for (kind, spec) in [("ValidatingAdmissionPolicy", policy), ("ValidatingAdmissionPolicyBinding", binding)] {
            let object = json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec});
            server.handle(ApiRequest::create(object)).into_result().unwrap();
        }
    }
    let container = |name: &str| json!({"name": name, "image": "shop/app:1.4", "ports": [{"containerPort": 8080}], "resources": {"limits": {"cpu": "1"}}});
    let pod = json!({
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "web", "labels": {"app": "shop"}},
        "spec": {"containers": [container("app"), container("logs")]},
    });
    bencher
        .with_inputs(|| ApiRequest::create(pod.clone()).dry_run(true))
        .bench_local_values(|request| server.handle(request).into_result().unwrap());
}
