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

struct Work {
    scenario: Value,
    pod: Value,
}

fn main() {
    let scenario = documents(&Source::open(Path::new(WORK)).unwrap(), "").unwrap().remove(0).head.value;
    let work = Work { pod: scenario["steps"][0]["create"].clone(), scenario };
    let admitted = work.server(Server::builder()).create(&work.pod).unwrap().to_string();
    let floor = || timed(|| (0..1000).for_each(|_| drop(black_box(admitted.parse::<Value>().unwrap().to_string()))));
    let admit = || work.admit(&work.server(Server::builder()), &work.pod, 1000);
    report("1000 pods, against parsing and printing them", admit, floor);
    policies::measure(&work);
    tenfold("namespaces", 1000, |count| {
        let server = work.server(Server::builder());
        let namespace =
            |index| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": format!("n{index}")}});
        timed(|| (0..count).for_each(|index| drop(server.create(&namespace(index)).unwrap())))
            + work.admit(&server, &work.pod, count)
    });
    tenfold("webhooks", 20, |count| {
        let names = || (0..count).map(|index| format!("w{index}.example.com"));
        let server = work
            .server(names().fold(Server::builder(), |builder, name| builder.webhook(name, |_| WebhookReply::allow())));
        names().for_each(|name| drop(server.create(&webhook(&name)).unwrap()));
        work.admit(&server, &work.pod, 20)
    });
    tenfold("containers in a pod", 50, |count| {
        let mut pod = work.pod.clone();
        // Like the real server, kadmit warns of each pair of containers that share a port.
        let container = |index: usize| {
            let mut container = renamed(&work.pod["spec"]["containers"][0], "/name", index);
            container["ports"] = json!([{"name": format!("http-{index}"), "containerPort": 8000 + index}]);
            container
        };
        pod["spec"]["containers"] = (0..count).map(container).collect();
        work.admit(&work.server(Server::builder()), &pod, 20)
    });

    let folder = tempfile::tempdir().unwrap();
    for count in [1000, 10_000] {
        work.write(&folder.path().join(format!("{count}.json")), count);
    }
    tenfold("steps in a file", 1000, |count| run(&folder.path().join(format!("{count}.json")), 0));
    let suite = tempfile::tempdir().unwrap();
    (0..1000).for_each(|index| work.write(&suite.path().join(format!("{index}.json")), 5));
    report("1000 files on one thread, against all cores", || run(suite.path(), 1), || run(suite.path(), 0));
}

impl Work {
    fn server(&self, builder: Builder) -> Server {
        let server = builder.start().unwrap();
        self.scenario["given"].as_array().unwrap().iter().for_each(|object| drop(server.create(object).unwrap()));
        server
    }

    /// The time to copy, admit and store that many pods, and to drop the answers.
    fn admit(&self, server: &Server, pod: &Value, count: usize) -> Duration {
        let create = |index| server.handle_untraced(ApiRequest::create(renamed(pod, "/metadata/name", index)));
        timed(|| (0..count).for_each(|index| drop(create(index).into_result().unwrap())))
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
        "webhooks": [{"name": name, "rules": [rule], "clientConfig": client, "admissionReviewVersions": ["v1"], "sideEffects": "None"}],
    })
}

/// A whole `kadmit run`, on that many threads or, for 0, on all cores.
fn run(path: &Path, threads: usize) -> Duration {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kadmit"));
    command.arg("run").arg(path).env("RAYON_NUM_THREADS", threads.to_string()).stdout(Stdio::null());
    timed(|| assert!(command.status().unwrap().success()))
}

fn tenfold(what: &str, count: usize, time: impl Fn(usize) -> Duration) {
    report(&format!("{} {what}, against {count}", count * 10), || time(count * 10), || time(count));
}

fn report(label: &str, one: impl Fn() -> Duration, other: impl Fn() -> Duration) {
    let least = |(a, b): (Duration, Duration), _| (a.min(one()), b.min(other()));
    let (one, other) = (0..TURNS).fold((Duration::MAX, Duration::MAX), least);
    println!("{:6.2}x  {label} ({one:.1?} and {other:.1?})", one.div_duration_f64(other));
}

fn timed(work: impl FnOnce()) -> Duration {
    let began = Instant::now();
    work();
    began.elapsed()
}
