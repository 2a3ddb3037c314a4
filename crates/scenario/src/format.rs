//! The scenario format, `kadmit/v1`. Keys may be added; none may change its meaning.
//!
//! These types both read a file and make its JSON Schema, so the comment on a field is what an editor shows of that
//! key. A key whose value is null counts as absent.

mod deserializer;
mod values;

pub(crate) use deserializer::parse;
pub use values::{HttpCode, Seconds};
pub(crate) use values::{PodCount, StringOr, UnreadMap, Version};

use schemars::{JsonSchema, generate::SchemaSettings};
use serde::Deserialize;
use serde_json::{Map, Value};
use std::collections::BTreeMap;
use values::{LongForm, keep_null};

/// The `apiVersion` of scenarios and snapshots.
pub const API_VERSION: &str = "kadmit/v1";

/// The keys of a step that name its request.
pub(crate) const VERBS: [&str; 7] = ["create", "update", "patch", "apply", "delete", "get", "connect"];

/// The JSON Schema of a scenario, for editors.
pub fn json_schema() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| settings.inline_subschemas = true);
    settings.into_generator().into_root_schema_for::<ScenarioKeys>().to_value()
}

/// A server, the objects that it starts with, and requests with what is expected of them.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "kadmit scenario")]
#[expect(dead_code, reason = "some keys are only checked here, and are read later together with their lines")]
pub(crate) struct ScenarioKeys {
    /// The version of this format.
    api_version: ApiVersion,
    /// What this document is.
    kind: ScenarioKind,
    /// The scenario's name.
    pub(crate) metadata: Option<Metadata>,
    /// What the scenario shows.
    pub(crate) description: Option<String>,
    /// How the server is started.
    pub(crate) server: Option<ServerKeys>,
    /// The replies that stand in for each webhook, by its name. The first that applies is used.
    stubs: Option<StubMap>,
    /// Files, folders or globs of stored objects, loaded without admission before `given`.
    state: Option<StringOr<Vec<String>>>,
    /// Objects created in order, through the chain. `file: PATH` stands for those in a file, folder or glob.
    given: Option<Vec<UnreadMap>>,
    /// The requests.
    steps: Option<Vec<StepKeys>>,
    /// Expects the server to refuse its flags.
    pub(crate) expect: Option<StartupExpectation>,
}

#[derive(Deserialize, JsonSchema)]
enum ApiVersion {
    #[serde(rename = "kadmit/v1")]
    V1,
}

#[derive(Deserialize, JsonSchema)]
enum ScenarioKind {
    Scenario,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[expect(dead_code, reason = "labels and annotations are for users' own tools")]
pub(crate) struct Metadata {
    /// Shown in reports, and matched by --filter. It defaults to the file's name.
    pub(crate) name: Option<String>,
    /// For your own tools.
    labels: Option<BTreeMap<String, Option<String>>>,
    /// For your own tools.
    annotations: Option<BTreeMap<String, Option<String>>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ServerKeys {
    /// The Kubernetes minor version, such as "1.34".
    pub(crate) version: Option<Version>,
    /// kube-apiserver's own flags, as typed there.
    pub(crate) flags: Option<Vec<String>>,
    /// An inline AdmissionConfiguration.
    pub(crate) admission_config: Option<Map<String, Value>>,
    /// What each `staticManifestsDir` of the admission configuration holds, by its path: objects, or `file: PATH`.
    pub(crate) static_manifests: Option<BTreeMap<String, Vec<Map<String, Value>>>>,
    /// Moves plugins, for a what-if run.
    pub(crate) chain: Option<Vec<ChainEntry>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ChainEntry {
    /// The plugin that moves.
    pub(crate) plugin: String,
    /// The plugins that it runs before.
    pub(crate) before: Option<Vec<String>>,
    /// The plugins that it runs after.
    pub(crate) after: Option<Vec<String>>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct StartupExpectation {
    /// Text that the refusal contains.
    pub(crate) startup_error: String,
}

pub(crate) type StubMap = BTreeMap<String, Option<Vec<StubReply>>>;

/// One answer in a webhook's place.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct StubReply {
    /// The reply applies if this partly matches the review's request.
    pub when: Option<Map<String, Value>>,
    /// The reply does not apply if this partly matches the review's request.
    pub unless: Option<Map<String, Value>>,
    /// Whether the webhook allows the request; true by default.
    pub allowed: Option<bool>,
    /// The Status of a refusal, such as {code: 403, message: ...}.
    pub status: Option<Map<String, Value>>,
    /// Warnings for the client.
    pub warnings: Option<Vec<String>>,
    /// Annotations for the audit log.
    pub audit_annotations: Option<Map<String, Value>>,
    /// JSON Patch operations, not encoded.
    #[serde(default, deserialize_with = "keep_null")]
    pub patch: Option<Value>,
    /// How long the answer takes, on the virtual clock.
    pub delay_seconds: Option<Seconds>,
    /// The HTTP code of a faulty webhook.
    pub http_status: Option<HttpCode>,
    /// The body of a faulty webhook, with ${uid} for the request's uid.
    pub raw: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[expect(dead_code, reason = "the verb's object is moved out of the document later, so that it is never copied")]
pub(crate) struct StepKeys {
    /// Shown in reports.
    pub(crate) name: Option<String>,
    /// POST this object, or the one in `file: PATH`.
    create: Option<UnreadMap>,
    /// PUT this object.
    update: Option<UnreadMap>,
    /// PATCH the object that this names, with all of it but apiVersion and kind.
    patch: Option<UnreadMap>,
    /// Apply this object on the server's side.
    apply: Option<UnreadMap>,
    /// DELETE the object that this names.
    delete: Option<UnreadMap>,
    /// GET the object that this names.
    get: Option<UnreadMap>,
    /// CONNECT to the `subresource` exec, attach or portforward of the pod that this names.
    connect: Option<UnreadMap>,
    /// The sender; kubernetes-admin by default.
    #[serde(rename = "as")]
    pub(crate) sender: Option<StringOr<Sender>>,
    /// Such as status, scale, ephemeralcontainers or resize.
    pub(crate) subresource: Option<String>,
    /// Stores nothing.
    pub(crate) dry_run: Option<bool>,
    /// What the server does about unknown fields.
    pub(crate) field_validation: Option<FieldValidationName>,
    /// The language of a patch; strategic by default.
    pub(crate) patch_type: Option<PatchTypeName>,
    /// JSON Patch operations, sent in place of the patch's value.
    #[serde(default, deserialize_with = "keep_null")]
    pub(crate) json_patch: Option<Value>,
    /// The owner of the fields that are written; kadmit for an apply.
    pub(crate) field_manager: Option<String>,
    /// Lets an apply take fields from other managers.
    pub(crate) force: Option<bool>,
    /// The DeleteOptions of a delete.
    pub(crate) delete_options: Option<Map<String, Value>>,
    /// The options of a connect, such as {command: [sh], stdin: true}.
    pub(crate) connect_options: Option<Map<String, Value>>,
    /// Sends the workload's pods and claims through the chain too, as its controller.
    pub(crate) simulate_workloads: Option<bool>,
    /// Moves the virtual clock on, before the request.
    pub(crate) advance_seconds: Option<Seconds>,
    /// What must hold of the answer.
    pub(crate) expect: Option<ExpectKeys>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
pub(crate) enum FieldValidationName {
    Ignore,
    Warn,
    Strict,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) enum PatchTypeName {
    Strategic,
    Merge,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sender {
    /// The user's name.
    pub(crate) user: String,
    /// The user's groups.
    pub(crate) groups: Option<Vec<String>>,
}

impl LongForm for Sender {
    const IS_LIST: bool = false;
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct ExpectKeys {
    /// Whether the request succeeds; true unless another key describes a refusal.
    pub(crate) allowed: Option<bool>,
    /// The HTTP status code.
    pub(crate) code: Option<HttpCode>,
    /// The refusal's reason, such as Forbidden.
    pub(crate) reason: Option<String>,
    /// Text that the refusal contains.
    pub(crate) message: Option<String>,
    /// The plugin, webhook or policy that refuses.
    pub(crate) denied_by: Option<String>,
    /// Whether a CEL expression or a policy's parameters could not be evaluated.
    pub(crate) evaluation_error: Option<bool>,
    /// Exactly the plugins, webhooks and policies that change the object, in order.
    pub(crate) mutated_by: Option<Vec<String>>,
    /// A partial match of the answer's body.
    pub(crate) object: Option<Map<String, Value>>,
    /// A partial match of the audit annotations.
    pub(crate) audit_annotations: Option<Map<String, Value>>,
    /// Each text is contained in some warning; [] means none.
    pub(crate) warnings: Option<Vec<String>>,
    /// With `simulateWorkloads`: how many pods the workload has afterwards.
    pub(crate) pods: Option<PodCount>,
    /// With `simulateWorkloads`: text that the refusal of its controller's request contains.
    pub(crate) pod_refusal: Option<String>,
    /// CEL expressions over `object` and `response`, each of which is true.
    pub(crate) assert: Option<StringOr<Vec<String>>>,
}

/// An entry of `given`, or the value of a verb, that stands for the objects in other files.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FileEntry {
    /// A file, folder or glob, relative to the scenario.
    pub(crate) file: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[expect(dead_code, reason = "a snapshot is kept as JSON, so that an update writes back what it does not change")]
pub(crate) struct SnapshotKeys {
    api_version: ApiVersion,
    kind: SnapshotKind,
    metadata: Metadata,
    steps: Option<Vec<UnreadMap>>,
}

#[derive(Deserialize)]
enum SnapshotKind {
    Snapshot,
}
