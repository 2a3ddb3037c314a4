//! Any bytes are a record of Helm's or not, and whatever manifest a record holds, an upgrade from it ends in a verdict.
#![no_main]

use base64::{Engine, prelude::BASE64_STANDARD};
use kadmit_analysis::{
    check::{self, CheckOptions},
    simulation::Simulation,
};
use kadmit_api::User;
use kadmit_install::{
    InstallRequest, Installer, Manifest,
    helm::record::{Record, SECRET_TYPE},
};
use kadmit_scenario::read::Source;
use serde_json::json;
use std::sync::LazyLock;

static CLUSTER: LazyLock<Simulation> = LazyLock::new(kadmit_fuzz::cluster);

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if let Ok(record) = Record::decode(&BASE64_STANDARD.encode(BASE64_STANDARD.encode(input))) {
        assert_eq!(Record::decode(&record.encode()).unwrap().manifest, record.manifest);
    }
    let Ok(manifest) = std::str::from_utf8(input) else { return };

    let cluster = CLUSTER.fork();
    let record = Record { manifest: manifest.to_owned(), apply_method: String::new() };
    let labels = json!({"owner": "helm", "name": "shop", "version": "1", "status": "deployed"});
    cluster.server.assume(json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "sh.helm.release.v1.shop.v1", "namespace": "shop", "labels": labels},
        "type": SECRET_TYPE,
        "data": {"release": record.encode()},
    }));
    let upgrade = InstallRequest {
        manifests: Manifest::read_all(&Source::new("chart", kadmit_fuzz::SETTINGS)).unwrap(),
        name: Some("shop".to_owned()),
        namespace: "shop".to_owned(),
        creates_namespace: false,
        user: User::admin(),
        state_has_secrets: true,
        names_installer: true,
    };
    let installer = if input.len().is_multiple_of(2) { Installer::Helm } else { Installer::Helm3 };
    let checked = check::run(&cluster, &upgrade, &CheckOptions { installer, ..CheckOptions::default() });
    assert!(!checked.objects.is_empty());
});
