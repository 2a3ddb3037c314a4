//! The FlowSchemas and priority levels that each release's server makes for itself, from a generated table.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/apis/flowcontrol/bootstrap`.

use crate::Server;
use kadmit_admission::Cluster;
use kadmit_api::{Release, Resource, Time, view::metadata_mut};
use kadmit_patch::apply::{Manager, Schema, Writer};
use kadmit_store::Stored;
use serde_json::{Value, json};

const TABLE: &str = include_str!("../../data/flow-control.tsv");
const MANAGER: &str = "api-priority-and-fairness-config-producer-v1";
/// Newest first.
const VERSIONS: [&str; 3] = ["v1", "v1beta3", "v1beta2"];

/// Few runs read them, so each is parsed only when one does.
pub(super) fn store_all(server: &Server) {
    let release = server.features().release();
    let release_name = release.to_string();
    let catalog = server.catalog();
    let now = server.now();
    let mut commit = server.store.commit();
    for (index, line) in TABLE.lines().enumerate() {
        let [releases, plural, _, name, text] = line.splitn(5, '\t').collect::<Vec<_>>()[..] else { continue };
        if releases != "all" && !releases.contains(&release_name) {
            continue;
        }
        let in_version = |version| catalog.resource(&format!("flowcontrol.apiserver.k8s.io/{version}"), plural, "");
        let Some(resource) = VERSIONS.into_iter().find_map(in_version).map(|served| served.resource) else { continue };
        let revision = commit.revision();
        let stored = Stored::deferred(move || {
            let mut object = created(text, &resource, release, now);
            metadata_mut(&mut object).uid().set(format!("00000000-0000-4000-8000-{index:012}"));
            metadata_mut(&mut object).resource_version().set(revision.to_string());
            object
        });
        commit.seed(resource.qualified, name, stored);
    }
}

fn created(text: &str, resource: &Resource, release: Release, now: Time) -> Value {
    let mut object = serde_json::from_str(text).expect("the table holds JSON");
    let schema = resource.schema.expect("a built-in kind has a schema");
    let mut empty = json!({});
    kadmit_api::decode::decode(&mut empty, schema, release);
    let manager = Manager { name: MANAGER, api_version: resource.api_version(), subresource: "" };
    let schema = Schema::built_in(schema, release);
    Writer { schema, manager, reset: &["status"], now, converter: None }.update(&empty, &mut object);
    metadata_mut(&mut object).creation_timestamp().set(now);
    object
}
