//! What admission costs against the floor, what policies add, and how that grows: `cargo bench --bench ratios`.
//! Each ratio is of two times in this run. Each time is the least of several, taken in turns.

mod policies;

use kadmit::{ApiRequest, Builder, Server, WebhookReply};
use kadmit_scenario::read::{Source, documents};
use serde_json::{Value, json};
use std::{
    hint::black_box,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const WORK: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/conformance/benchmark.yaml");
const TURNS: usize = 21;
/// As a number of threads for rayon.
const ALL_CORES: usize = 0;

struct Work {
    scenario: Value,
    pod: Value,
}

fn main() {
    let scenario = documents(&Source::open(Path::new(WORK)).unwrap(), "").unwrap().remove(0).head.value;
    let work = Work { pod: scenario["steps"][0]["create"].clone(), scenario };
    against_parsing(&work);
    policies::measure(&work);
    tenfold("namespaces", 1000, |count| with_namespaces(&work, count));
    tenfold("webhooks", 20, |count| with_webhooks(&work, count));
    tenfold("containers in a pod", 50, |count| with_containers(&work, count));
    whole_runs(&work);
}

fn against_parsing(work: &Work) {
    let admitted = work.server(Server::builder()).create(&work.pod).unwrap().to_string();
    let floor = || {
        timed(|| {
            for _ in 0..1000 {
                black_box(admitted.parse::<Value>().unwrap().to_string());
            }
        })
    };
    let admit = || work.admit(&work.server(Server::builder()), &work.pod, 1000);
    report("1000 pods, against parsing and printing them", admit, floor);
}

fn with_namespaces(work: &Work, count: usize) -> Duration {
    let server = work.server(Server::builder());
    let creating = timed(|| {
        for index in 0..count {
            let metadata = json!({"name": format!("n{index}")});
            server.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})).unwrap();
        }
    });
    creating + work.admit(&server, &work.pod, count)
}

fn with_webhooks(work: &Work, count: usize) -> Duration {
    let names: Vec<String> = (0..count).map(|index| format!("w{index}.example.com")).collect();
    let mut builder = Server::builder();
    for name in &names {
        builder = builder.webhook(name, |_| WebhookReply::allow());
    }
    let server = work.server(builder);
    for name in &names {
        server.create(&webhook(name)).unwrap();
    }
    work.admit(&server, &work.pod, 20)
}

fn with_containers(work: &Work, count: usize) -> Duration {
    let mut containers = Vec::new();
    for index in 0..count {
        let mut container = renamed(&work.pod["spec"]["containers"][0], "/name", index);
        // Like the real server, kadmit warns of each pair of containers that share a port.
        container["ports"] = json!([{"name": format!("http-{index}"), "containerPort": 8000 + index}]);
        containers.push(container);
    }
    let mut pod = work.pod.clone();
    pod["spec"]["containers"] = containers.into();
    work.admit(&work.server(Server::builder()), &pod, 20)
}

fn whole_runs(work: &Work) {
    let folder = tempfile::tempdir().unwrap();
    for count in [1000, 10_000] {
        work.write(&folder.path().join(format!("{count}.json")), count);
    }
    tenfold("steps in a file", 1000, |count| run(&folder.path().join(format!("{count}.json")), ALL_CORES));

    let suite = tempfile::tempdir().unwrap();
    for index in 0..1000 {
        work.write(&suite.path().join(format!("{index}.json")), 5);
    }
    report("1000 files on one thread, against all cores", || run(suite.path(), 1), || run(suite.path(), ALL_CORES));
}

impl Work {
    fn server(&self, builder: Builder) -> Server {
        let server = builder.start().unwrap();
        for object in self.scenario["given"].as_array().unwrap() {
            server.create(object).unwrap();
        }
        server
    }

    /// The time to copy, admit and store that many pods, and to drop the answers.
    fn admit(&self, server: &Server, pod: &Value, count: usize) -> Duration {
        timed(|| {
            for index in 0..count {
                let request = ApiRequest::create(renamed(pod, "/metadata/name", index));
                server.handle_untraced(request).into_result().unwrap();
            }
        })
    }

    fn write(&self, path: &Path, steps: usize) {
        let mut scenario = self.scenario.clone();
        let step = |index| json!({"create": renamed(&self.pod, "/metadata/name", index), "expect": {"code": 201}});
        scenario["steps"] = (0..steps).map(step).collect();
        std::fs::write(path, scenario.to_string()).unwrap();
    }
}

fn renamed(value: &Value, name: &str, index: usize) -> Value {
    let mut copy = value.clone();
    *copy.pointer_mut(name).unwrap() = format!("copy-{index}").into();
    copy
}

fn webhook(name: &str) -> Value {
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    let client = json!({"service": {"namespace": "hooks", "name": "server"}});
    json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": name},
        "webhooks": [{
            "name": name,
            "rules": [rule],
            "clientConfig": client,
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
        }],
    })
}

/// A whole `kadmit run`, on that many threads.
fn run(path: &Path, threads: usize) -> Duration {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kadmit"));
    command.arg("run").arg(path).env("RAYON_NUM_THREADS", threads.to_string()).stdout(Stdio::null());
    timed(|| assert!(command.status().unwrap().success()))
}

fn tenfold(what: &str, count: usize, time: impl Fn(usize) -> Duration) {
    report(&format!("{} {what}, against {count}", count * 10), || time(count * 10), || time(count));
}

fn report(label: &str, one: impl Fn() -> Duration, other: impl Fn() -> Duration) {
    let mut time = Duration::MAX;
    let mut other_time = Duration::MAX;
    for _ in 0..TURNS {
        time = time.min(one());
        other_time = other_time.min(other());
    }
    println!("{:6.2}x  {label} ({time:.1?} and {other_time:.1?})", time.div_duration_f64(other_time));
}

fn timed(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}
