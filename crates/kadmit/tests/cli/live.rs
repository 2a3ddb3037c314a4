//! `--webhook`, against servers that each test starts on loopback.

use crate::{Folder, HEADER, POD, Ran, webhook};
use base64::{Engine, prelude::BASE64_STANDARD};
use rcgen::{BasicConstraints, CertificateParams, IsCa, Issuer, KeyPair};
use rustls::{ServerConfig, ServerConnection, StreamOwned, pki_types::PrivateKeyDer};
use serde_json::{Value, json};
use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::TcpListener,
    sync::{Arc, Mutex},
};

const SERVICE: &str = "server.hooks.svc";

type Behaviour = fn(&Value, &mut dyn Stream) -> io::Result<()>;

trait Stream: Read + Write {}
impl<T: Read + Write> Stream for T {}

struct Hook {
    url: String,
    /// For each connection, the first lines of its requests.
    seen: Arc<Mutex<Vec<Vec<String>>>>,
}

fn serve(tls: Option<Arc<ServerConfig>>, behaviour: Behaviour) -> Hook {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("{}://{}", if tls.is_some() { "https" } else { "http" }, listener.local_addr().unwrap());
    let hook = Hook { url, seen: Arc::default() };
    let seen = hook.seen.clone();
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            seen.lock().unwrap().push(Vec::new());
            let stream: Box<dyn Stream> = match &tls {
                Some(tls) => Box::new(StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), socket)),
                None => Box::new(socket),
            };
            let mut stream = BufReader::new(stream);
            while let Some((line, review)) = read_request(&mut stream) {
                seen.lock().unwrap().last_mut().unwrap().push(line);
                if behaviour(&review, stream.get_mut()).is_err() {
                    break;
                }
            }
        }
    });
    hook
}

fn read_request(stream: &mut impl BufRead) -> Option<(String, Value)> {
    let head: Vec<String> = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let mut body = vec![0; head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok())?];
    stream.read_exact(&mut body).ok()?;
    Some((head[0].clone(), serde_json::from_slice(&body).unwrap()))
}

fn label(review: &Value, stream: &mut dyn Stream) -> io::Result<()> {
    let patch = BASE64_STANDARD.encode(r#"[{"op": "add", "path": "/metadata/labels", "value": {"live": "yes"}}]"#);
    let response = json!({"uid": review["request"]["uid"], "allowed": true, "patchType": "JSONPatch", "patch": patch});
    let body =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}).to_string();
    write!(
        stream,
        "HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )?;
    stream.flush()
}

/// Never silent for long, and never done.
fn drip(_: &Value, stream: &mut dyn Stream) -> io::Result<()> {
    write!(stream, "HTTP/1.1 200 OK\r\n\r\n")?;
    loop {
        stream.write_all(b" ")?;
        std::thread::sleep(std::time::Duration::from_millis(50));
    }
}

/// A server's TLS, and the PEM that trusts it: that of its issuer, or its own `CA:TRUE` certificate.
fn certificate(name: &str, self_signed: bool, last_year: i32) -> (Option<Arc<ServerConfig>>, String) {
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    let key = KeyPair::generate().unwrap();
    params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
    let mut authority = if self_signed { params.clone() } else { CertificateParams::default() };
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    authority.distinguished_name.push(rcgen::DnType::CommonName, "authority");
    let own_key = KeyPair::generate().unwrap();
    let root = authority.self_signed(if self_signed { &key } else { &own_key }).unwrap();
    let leaf =
        if self_signed { root.clone() } else { params.signed_by(&key, &Issuer::new(authority, own_key)).unwrap() };
    let key = PrivateKeyDer::try_from(key.serialize_der()).unwrap();
    #[allow(deprecated, reason = "ring is the only provider that is built")]
    let config = ServerConfig::builder().with_no_client_auth().with_single_cert(vec![leaf.into()], key).unwrap();
    (Some(Arc::new(config)), root.pem())
}

/// Sends two pods to the hook. A stub that refuses them shows that the command line wins.
fn run(hook: &Hook, settings: &str, bundle: &str, option: &str) -> Ran {
    let given = webhook("live.example.com", settings);
    let given =
        given.replace("clientConfig: {", &format!("clientConfig: {{caBundle: '{}', ", BASE64_STANDARD.encode(bundle)));
    let step = format!("  - {{create: {POD}, dryRun: true}}\n");
    let scenario =
        format!("{HEADER}stubs: {{live.example.com: [allowed: false]}}\ngiven:\n{given}steps:\n{step}{step}");
    let folder = Folder::with(&[("a.yaml", &scenario), ("ca.pem", option)]);
    let option = if option.is_empty() { "" } else { " --webhook-ca=ca.pem" };
    folder.run(&format!("run a.yaml --trace --webhook=live.example.com={}{option}", hook.url))
}

const PATCHED: [&str; 2] = [r#"+ metadata.labels: {live: "yes"}"#, "allowed (201)"];

#[test]
fn plain_http_works_on_loopback_over_one_connection() {
    let hook = serve(None, label);
    run(&hook, "timeoutSeconds: 30", "", "").ends(0, &PATCHED);
    assert_eq!(*hook.seen.lock().unwrap(), [["POST /mutate?timeout=30s HTTP/1.1"; 2]]);
}

#[test]
fn a_busy_webhook_is_asked_ten_more_times() {
    let busy: Behaviour =
        |_, stream| write!(stream, "HTTP/1.1 429 Busy\r\nretry-after: 0\r\ncontent-length: 0\r\n\r\n");
    let broken: Behaviour = |_, stream| write!(stream, "HTTP/1.1 500 Broken\r\ncontent-length: 0\r\n\r\n");
    for (behaviour, calls_a_pod) in [(busy, 11), (broken, 1)] {
        let hook = serve(None, behaviour);
        run(&hook, "timeoutSeconds: 30", "", "").ends(0, &["(500)"]);
        assert_eq!(hook.seen.lock().unwrap().concat().len(), 2 * calls_a_pod);
    }
}

#[test]
fn a_conversion_webhook_goes_by_the_name_of_its_definition() {
    let hook = serve(None, |review, stream| {
        let request = &review["request"];
        let mut object = request["objects"][0].clone();
        object["apiVersion"] = request["desiredAPIVersion"].clone();
        object["metadata"]["labels"] = json!({"converted": "live"});
        let mut review = review.clone();
        review["response"] =
            json!({"uid": request["uid"], "result": {"status": "Success"}, "convertedObjects": [object]});
        write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: {}\r\n\r\n{review}", review.to_string().len())
    });
    let scenario = format!(
        "{HEADER}given:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {{name: widgets.example.com}}
    spec:
      group: example.com
      scope: Cluster
      names: {{plural: widgets, kind: Widget}}
      conversion:
        strategy: Webhook
        webhook: {{conversionReviewVersions: [v1], clientConfig: {{service: {{namespace: a, name: b, path: /to}}}}}}
      versions:
        - {{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object}}}}}}
        - {{name: v2, served: true, storage: false, schema: {{openAPIV3Schema: {{type: object}}}}}}
steps:
  - create: {{apiVersion: example.com/v2, kind: Widget, metadata: {{name: a}}}}
    expect: {{object: {{metadata: {{labels: {{converted: live}}}}}}}}
"
    );
    let folder = Folder::with(&[("a.yaml", &scenario)]);
    folder.run("run a.yaml").ends(1, &["the conversion webhook of widgets.example.com is not called"]);
    folder.run(&format!("run a.yaml --strict --webhook=widgets.example.com={}", hook.url)).ends(0, &[]);
    assert_eq!(*hook.seen.lock().unwrap(), [["POST /to?timeout=30s HTTP/1.1"; 2]]);
}

#[test]
fn https_trusts_the_bundle_or_the_option() {
    for self_signed in [false, true] {
        let (tls, pem) = certificate(SERVICE, self_signed, 4000);
        let hook = serve(tls, label);
        run(&hook, "", &pem, "").ends(0, &PATCHED);
        run(&hook, "", "", &pem).ends(0, &PATCHED);
        run(&hook, "", "", "").ends(0, &["(500)", "no certificate is trusted"]);
        run(&hook, "", &certificate(SERVICE, false, 4000).1, "").ends(0, &["(500)", "signed by unknown authority"]);
    }
}

#[test]
fn a_wrong_name_or_date_is_refused() {
    for self_signed in [false, true] {
        for (name, last_year, why) in [("localhost", 4000, "is valid for localhost, not"), (SERVICE, 2000, "xpired")] {
            let (tls, pem) = certificate(name, self_signed, last_year);
            let hook = serve(tls, label);
            run(&hook, "", &pem, "").ends(0, &["(500)", why]);
            run(&hook, "failurePolicy: Ignore", &pem, "").ends(0, &["allowed (201)"]);
        }
    }
}

#[test]
fn a_faulty_webhook_follows_its_failure_policy() {
    let faults: [(Behaviour, u8, &str); 5] = [
        (drip, 1, "context deadline exceeded"),
        (|_, stream| stream.read_exact(&mut [0]), 1, "context deadline exceeded"),
        (
            |_, stream| {
                write!(stream, "HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\n{{").and(Err(io::ErrorKind::Other.into()))
            },
            30,
            "error reading a body",
        ),
        (|_, stream| write!(stream, "HTTP/1.1 307 Moved\r\nlocation: /mutate\r\ncontent-length: 0\r\n\r\n"), 30, "307"),
        (
            |_, stream| io::copy(&mut b"HTTP/1.1 200 OK\r\n\r\n".chain(io::repeat(b' ')), stream).map(drop),
            30,
            "larger than 16 MiB",
        ),
    ];
    for (fault, seconds, why) in faults {
        let hook = serve(None, fault);
        run(&hook, &format!("timeoutSeconds: {seconds}"), "", "").ends(0, &["(500)", why]);
        run(&hook, &format!("timeoutSeconds: {seconds}, failurePolicy: Ignore"), "", "")
            .ends(0, &["allowed (201)", why]);
    }
}

#[test]
fn a_route_is_checked_and_a_file_alone_opens_no_connection() {
    let hook = serve(None, label);
    let given = webhook("live.example.com", "");
    let given = given.replace(
        "service: {namespace: hooks, name: server, path: /mutate}",
        &format!("url: '{}'", hook.url.replace("http", "https")),
    );
    let folder = Folder::with(&[("a.yaml", &format!("{HEADER}given:\n{given}steps: [create: {POD}]\n"))]);
    folder
        .run(&format!("run a.yaml --webhook=other.example.com={}", hook.url))
        .ends(0, &["counts as unreachable", "was never called"]);
    assert!(hook.seen.lock().unwrap().is_empty());
    folder
        .run("run a.yaml --webhook=unused.example.com=http://webhook.invalid")
        .ends(2, &["plain HTTP is for loopback only"]);
}

#[test]
fn localhost_is_loopback() {
    let mut hook = serve(None, label);
    hook.url = hook.url.replace("127.0.0.1", "localhost");
    run(&hook, "timeoutSeconds: 30", "", "").ends(0, &PATCHED);
}
