//! The folder of `kadmit envtest`, and its kube-apiserver. `fixtures/clients/envtest` tries it with envtest itself.

use crate::{
    Client, MAPS, PODS, WEBHOOKS,
    client::FOR_EVER,
    command::{kadmit, ran, signal},
    pod, webhook,
};
use rcgen::{BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair};
use serde_json::{Value, json};
use std::{
    fs,
    net::{TcpListener, TcpStream},
    process::{Child, Command, Stdio},
    thread,
    time::{Duration, Instant},
};
use tempfile::TempDir;

struct Plane {
    folder: TempDir,
    server: Child,
    authority: Issuer<'static, KeyPair>,
    anonymous: Client,
}

fn authority() -> (Issuer<'static, KeyPair>, String) {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let key = KeyPair::generate().unwrap();
    let pem = params.self_signed(&key).unwrap().pem();
    (Issuer::new(params, key), pem)
}

impl Plane {
    fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let path = folder.path();
        assert_eq!(ran(kadmit(path, "envtest --trace-file traces").arg("the assets")).0, 0);
        let (authority, pem) = authority();
        fs::write(path.join("ca.crt"), pem).unwrap();
        fs::write(path.join("sa.key"), KeyPair::generate_for(&rcgen::PKCS_ECDSA_P384_SHA384).unwrap().serialize_pem())
            .unwrap();
        fs::write(path.join("tokens.csv"), "\u{feff}root,admin,1,\"system:masters,ops\"\r\n").unwrap();

        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let flags = format!(
            "--secure-port={} --cert-dir=new --client-ca-file=ca.crt --token-auth-file=tokens.csv \
             --authorization-mode=RBAC --disable-admission-plugins=ServiceAccount \
             --service-account-key-file=sa.key --service-account-signing-key-file=sa.key",
            address.port()
        );
        let mut command = Command::new(path.join("the assets/kube-apiserver"));
        let server = command.current_dir(path).args(flags.split(' ')).stdout(Stdio::null()).spawn().unwrap();
        let began = Instant::now();
        while TcpStream::connect(address).is_err() && began.elapsed() < FOR_EVER {
            thread::sleep(Duration::from_millis(10));
        }
        let certificate = fs::read_to_string(path.join("new/apiserver.crt")).unwrap();
        Self { anonymous: Client::new(&format!("https://{address}"), &certificate, ""), folder, server, authority }
    }

    fn with_token(&self, token: &str) -> Client {
        let mut client = self.anonymous.clone();
        token.clone_into(&mut client.token);
        client
    }

    fn with_certificate(&self, issuer: &Issuer<KeyPair>, usage: ExtendedKeyUsagePurpose) -> Client {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "jo");
        params.distinguished_name.push(DnType::OrganizationName, "dev");
        params.extended_key_usages.push(usage);
        let key = KeyPair::generate().unwrap();
        self.anonymous.with_certificate(&params.signed_by(&key, issuer).unwrap(), &key)
    }

    /// The file of traces, once the server has ended.
    fn end(mut self) -> String {
        signal("TERM", &self.server);
        assert!(self.server.wait().unwrap().success());
        fs::read_to_string(self.folder.path().join("traces")).unwrap()
    }
}

impl Drop for Plane {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn who(client: &Client) -> Value {
    let review = client.create("/apis/authentication.k8s.io/v1/selfsubjectreviews", &json!({}));
    let user = &review["status"]["userInfo"];
    json!([user["username"], user["groups"]])
}

#[test]
fn users_are_known_by_certificate_or_token() {
    let plane = Plane::start();
    assert_eq!(plane.anonymous.open("/healthz").text(), "ok");
    plane.anonymous.open(MAPS).refuses(403, "system:anonymous");
    plane.anonymous.raw(&format!("GET {MAPS}"), "Impersonate-User: admin\n", b"").refuses(403, "cannot impersonate");
    plane.with_token("wrong").open("/healthz").refuses(401, "Unauthorized");

    let jo = plane.with_certificate(&plane.authority, ExtendedKeyUsagePurpose::ClientAuth);
    assert_eq!(who(&jo), json!(["jo", ["dev", "system:authenticated"]]));
    plane.with_certificate(&plane.authority, ExtendedKeyUsagePurpose::ServerAuth).open("/healthz").json(401);
    plane.with_certificate(&authority().0, ExtendedKeyUsagePurpose::ClientAuth).open("/healthz").json(401);

    let admin = plane.with_token("root");
    assert_eq!(who(&admin), json!(["admin", ["system:masters", "ops", "system:authenticated"]]));
    let accounts = "/api/v1/namespaces/default/serviceaccounts";
    admin.create(accounts, &json!({"metadata": {"name": "default"}}));
    let issued = admin.create(&format!("{accounts}/default/token"), &json!({"spec": {}}));
    let robot = plane.with_token(issued["status"]["token"].as_str().unwrap());
    assert_eq!(who(&robot)[0], "system:serviceaccount:default:default");
    assert_eq!(
        robot.get("/.well-known/openid-configuration")["id_token_signing_alg_values_supported"],
        json!(["ES384"])
    );
    admin.delete(&format!("{accounts}/default"));
    robot.open("/api").json(401);
}

#[test]
fn only_loopback_is_called_and_each_refusal_is_traced() {
    let plane = Plane::start();
    let admin = plane.with_token("root");
    admin.create(PODS, &pod("first"));
    admin.create(WEBHOOKS, &webhook());
    admin.send("POST", PODS, &pod("second")).refuses(500, "kadmit reaches no Service");

    let mut elsewhere = webhook();
    elsewhere["webhooks"][0]["clientConfig"] = json!({"url": "https://webhook.invalid/"});
    admin.send("PATCH", &format!("{WEBHOOKS}/judge"), &elsewhere).json(200);
    admin.send("POST", PODS, &pod("third")).refuses(500, "only at loopback addresses");

    let traces = plane.end();
    assert!(traces.contains("create Pod default/first as admin  allowed (201)"), "{traces}");
    assert_eq!(traces.matches("✗ judge.example.com").count(), 2, "{traces}");
    assert!(!traces.contains("ignored"), "{traces}");
}

#[test]
fn the_folder_is_renewed_but_no_real_program_is_replaced() {
    let folder = TempDir::new().unwrap();
    let path = folder.path();
    let server = |flag: &str| ran(Command::new(path.join("assets/kube-apiserver")).arg(flag));
    for release in ["1.37", "1.30"] {
        assert_eq!(ran(&mut kadmit(path, &format!("envtest assets --kubernetes-version {release}"))).0, 0);
        assert!(server("--version").1.starts_with(&format!("Kubernetes v{release}.")));
    }
    let (status, help) = server("--help");
    assert!(status == 0 && help.contains("--secure-port") && !help.contains("--insecure-port"), "{help}");
    for (flag, text) in [("--no-such-flag", "unknown flag"), ("--client-ca-file=nothing.crt", "nothing.crt")] {
        let (status, printed) = server(flag);
        assert!(status == 2 && printed.contains(text), "{printed}");
    }

    fs::write(path.join("kube-apiserver"), "the real one").unwrap();
    let (status, printed) = ran(&mut kadmit(path, "envtest ."));
    assert!(status == 2 && printed.contains("kadmit did not write it"), "{printed}");
    assert_eq!(fs::read_to_string(path.join("kube-apiserver")).unwrap(), "the real one");
    assert!(!path.join("etcd").exists());
}
