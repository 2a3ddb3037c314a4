//! The binary: its kubeconfig, its output, its recording and its end.

use crate::{Client, MAPS, PODS, WEBHOOKS, client, map, names, pod, webhook};
use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_scenario::read::only_document;
use serde_json::{Value, json};
use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::TcpListener,
    os::unix::fs::PermissionsExt,
    path::Path,
    process::{Child, Command, Stdio},
    thread,
};
use tempfile::TempDir;

struct Running {
    child: Child,
    client: Client,
}

pub fn kadmit(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kadmit"));
    command.current_dir(folder).args(line.split_whitespace()).env_remove("RUST_LOG").env_remove("CLICOLOR_FORCE");
    command
}

/// The exit status, and all that was printed.
pub fn ran(command: &mut Command) -> (i32, String) {
    let output = command.output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

pub fn signal(name: &str, child: &Child) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", child.id())]).status().unwrap().success());
}

impl Running {
    fn start(folder: &Path, options: &str) -> Self {
        Self::spawn(folder, &mut kadmit(folder, &format!("serve --kubeconfig config {options}")))
    }

    fn spawn(folder: &Path, command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("export KUBECONFIG=")));
        let config = only_document(&folder.join("config")).unwrap().value;
        let text = |pointer| config.pointer(pointer).unwrap().as_str().unwrap();
        let certificate = BASE64_STANDARD.decode(text("/clusters/0/cluster/certificate-authority-data")).unwrap();
        let url = text("/clusters/0/cluster/server");
        let token = text("/users/0/user/token");
        Self { child, client: Client::new(url, &String::from_utf8(certificate).unwrap(), token) }
    }

    /// What it printed, once a signal has ended it well.
    fn end(mut self, by: &str) -> String {
        signal(by, &self.child);
        let mut printed = String::new();
        self.child
            .stdout
            .take()
            .unwrap()
            .chain(self.child.stderr.take().unwrap())
            .read_to_string(&mut printed)
            .unwrap();
        assert_eq!(self.child.wait().unwrap().code(), Some(0), "{printed}");
        printed
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
fn it_is_private_and_leaves_nothing_behind() {
    let folder = TempDir::new().unwrap();
    let running = Running::start(folder.path(), "--trace");
    let config = folder.path().join("config");
    assert!(running.client.address.starts_with("127.0.0.1:"));
    assert_eq!(fs::metadata(&config).unwrap().permissions().mode() & 0o777, 0o600);
    running.client.create(PODS, &pod("web"));
    let _open = running.client.open(&format!("{PODS}?watch=1"));
    let printed = running.end("INT");
    assert!(
        printed.contains("create Pod default/web") && printed.contains("+ spec.serviceAccountName: default"),
        "{printed}"
    );
    assert!(!config.exists());
}

#[test]
fn a_command_has_the_kubeconfig_and_the_last_word() {
    let folder = TempDir::new().unwrap();
    let script = r#"grep -c token: "$KUBECONFIG"; exit 7"#;
    assert_eq!(ran(kadmit(folder.path(), "serve -- sh -c").arg(script)), (7, "1\n".to_owned()));
    assert_eq!(ran(kadmit(folder.path(), "serve -- sh -c").arg("kill -TERM $PPID; exec sleep 600")).0, 143);
}

#[test]
fn sigterm_is_passed_on_to_the_command() {
    let folder = TempDir::new().unwrap();
    let script = "trap 'exit 9' TERM; kill -TERM $PPID; while :; do sleep 0.05; done";
    assert_eq!(ran(kadmit(folder.path(), "serve -- sh -c").arg(script)).0, 9);
}

#[test]
fn it_outlives_a_hangup_under_nohup() {
    let folder = TempDir::new().unwrap();
    let mut command = Command::new("nohup");
    command.current_dir(&folder).args([env!("CARGO_BIN_EXE_kadmit"), "serve", "--kubeconfig=config"]);
    let running = Running::spawn(folder.path(), command.stdin(Stdio::null()));
    signal("HUP", &running.child);
    for name in ["a", "b", "c"] {
        running.client.create(MAPS, &map(name));
    }
    assert!(running.end("TERM").contains("create ConfigMap default/c"));
}

#[test]
fn it_answers_while_no_one_reads_and_loses_no_line() {
    let folder = TempDir::new().unwrap();
    let running = Running::start(folder.path(), "--trace");
    for number in 0..100 {
        running.client.create(PODS, &pod(&format!("web-{number}")));
    }
    let printed = running.end("TERM");
    assert!(printed.len() > 2 << 16, "it must be more than a pipe holds");
    assert_eq!(printed.matches("create Pod default/web-").count(), 100);
}

#[test]
fn a_mistake_is_named_and_no_file_is_lost() {
    let folder = TempDir::new().unwrap();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    fs::write(folder.path().join("mine"), "precious: true").unwrap();
    for (options, text) in [
        ("--kubeconfig mine -- true", "mine: exists already"),
        ("--record mine -- true", "mine: exists already"),
        ("--record nowhere/a.yaml -- true", "cannot be written"),
        ("mine -- true", "this is no scenario"),
        ("--enable-admission-plugins=Nothing -- true", "the server refuses to start"),
        ("-- ./nothing", "cannot run ./nothing"),
        (&format!("--port {} -- true", taken.local_addr().unwrap().port()), "cannot listen on 127.0.0.1"),
    ] {
        let (status, printed) = ran(&mut kadmit(folder.path(), &format!("serve {options}")));
        assert!(status == 2 && printed.contains(text), "{options}: {printed}");
    }
    assert_eq!(fs::read_to_string(folder.path().join("mine")).unwrap(), "precious: true");
}

#[test]
fn a_recording_passes_until_admission_changes() {
    let folder = TempDir::new().unwrap();
    let scenario = "{apiVersion: kadmit/v1, kind: Scenario, \
        stubs: {judge.example.com: [{when: {name: bad}, allowed: false}]}, \
        given: [{apiVersion: v1, kind: ConfigMap, metadata: {name: given}}]}";
    fs::write(folder.path().join("start.yaml"), scenario).unwrap();
    fs::write(
        folder.path().join("dump.yaml"),
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: dumped, namespace: default}}",
    )
    .unwrap();
    let options = "start.yaml --state dump.yaml --record a.yaml --enable-admission-plugins=AlwaysPullImages";
    let running = Running::start(folder.path(), options);
    let client = &running.client;
    client.create(WEBHOOKS, &webhook());
    client.send("POST", PODS, &pod("bad")).refuses(400, "denied the request");
    let created = client.create(PODS, &json!({"metadata": {"generateName": "web-"}, "spec": pod("")["spec"]}));
    let path = format!("{PODS}/{}", created["metadata"]["name"].as_str().unwrap());
    client.send("PATCH", &path, &json!({"metadata": {"labels": {"on": "yes"}}})).json(200);
    client.send("PUT", &path, &created).refuses(409, "has been modified");
    client.send("DELETE", &path, &json!({"preconditions": {"uid": created["metadata"]["uid"]}})).json(200);
    let leases = "/apis/coordination.k8s.io/v1/namespaces/default/leases";
    let mut lease = client.create(leases, &json!({"metadata": {"name": "leader"}}));
    lease["spec"]["holderIdentity"] = "me".into();
    client.send("PUT", &format!("{leases}/leader"), &lease).json(200);
    assert_eq!(names(&client.delete(MAPS)), ["dumped", "given"]);

    let printed = running.end("TERM");
    assert!(
        printed.contains("create Pod default/bad  refused by ValidatingAdmissionWebhook > judge.example.com (400)"),
        "{printed}"
    );
    assert!(printed.contains("recorded 9 steps in a.yaml") && !printed.contains("warning"), "{printed}");
    assert_eq!(ran(&mut kadmit(folder.path(), "run a.yaml")).0, 0);
    let (status, printed) = ran(&mut kadmit(folder.path(), "run a.yaml --enable-admission-plugins=LimitRanger"));
    assert!(status == 1 && printed.contains("`mutatedBy` is not as expected"), "{printed}");
}

#[test]
fn a_live_webhook_may_call_back() {
    let folder = TempDir::new().unwrap();
    let socket = TcpListener::bind("127.0.0.1:0").unwrap();
    let running =
        Running::start(folder.path(), &format!("--webhook judge.example.com=http://{}", socket.local_addr().unwrap()));
    let client = running.client.clone();
    thread::spawn(move || {
        let mut stream = BufReader::new(socket.accept().unwrap().0);
        let head = client::head(&mut stream);
        let mut review: Value = serde_json::from_slice(&client::body(&head, &mut stream)).unwrap();
        client.create(MAPS, &map("from-the-webhook"));
        review["response"] = json!({"uid": review["request"]["uid"], "allowed": names(&client.get(PODS)).is_empty()});
        let head = format!(
            "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {}",
            review.to_string().len()
        );
        stream.get_mut().write_all(format!("{head}\r\n\r\n{review}").as_bytes()).unwrap();
    });
    running.client.create(WEBHOOKS, &webhook());
    running.client.create(PODS, &pod("web"));
    assert_eq!(names(&running.client.get(MAPS)), ["from-the-webhook"]);
}

#[test]
fn a_recording_expects_the_refusal_of_a_workloads_pods() {
    let folder = TempDir::new().unwrap();
    let running = Running::start(folder.path(), "--simulate-workloads --record test.yaml");
    let mut spec = pod("")["spec"].take();
    spec["restartPolicy"] = "Never".into();
    spec["priorityClassName"] = "gone".into();
    let job = json!({"metadata": {"name": "once"}, "spec": {"template": {"spec": spec}}});
    running.client.create("/apis/batch/v1/namespaces/default/jobs", &job);
    running.end("TERM");
    let recorded = only_document(&folder.path().join("test.yaml")).unwrap().value;
    assert_eq!(recorded["steps"][0]["expect"]["podRefusal"], "no PriorityClass with name gone was found");
    assert_eq!(ran(&mut kadmit(folder.path(), "run test.yaml")).0, 0);
}

#[test]
fn neither_the_log_nor_a_recording_has_a_secrets_value() {
    let secrets = "/api/v1/namespaces/default/secrets";
    let values = json!({".dockerconfigjson": r#"{"auths": {"a": {"password": "swordfish4tango"}}}"#, "key": "sesame"});
    let secret = json!({"metadata": {"name": "db"}, "type": "kubernetes.io/dockerconfigjson", "stringData": values});
    for (option, is_shown) in [("", false), ("--show-secrets", true)] {
        let folder = TempDir::new().unwrap();
        let running = Running::start(folder.path(), &format!("--trace --record a.yaml {option}"));
        running.client.create(secrets, &secret);
        let change = |patch: Value| running.client.send("PATCH", &format!("{secrets}/db"), &patch);
        change(json!({"immutable": true})).json(200);
        change(json!({"stringData": {"key": "sesame"}})).json(200);
        change(json!({"stringData": {"key": "another"}})).refuses(422, "immutable");
        change(json!({"data": {"key": ["sesame"]}})).refuses(422, "sesame");
        let printed = running.end("TERM");
        assert!(printed.contains("recorded 5 steps") && !printed.contains("replays with"), "{printed}");
        let path = folder.path().join("a.yaml");
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o600);
        for text in [printed, fs::read_to_string(&path).unwrap()] {
            assert_eq!(
                ["sesame", "swordfish", "c2VzYW1l"].iter().any(|value| text.contains(value)),
                is_shown,
                "{text}"
            );
        }
    }
}
