//! The scenario format, `kadmit/v1`, as a table of its keys. Keys may be added; none may change its meaning.

mod shape;

pub(crate) use shape::Shape;

use serde_json::Value;
use shape::{
    Shape::{Any, Either, List, Map, Number, Record, Switch, Text, Whole, Word},
    key, required,
};

/// The `apiVersion` of scenarios and snapshots.
pub const API_VERSION: &str = "kadmit/v1";

/// The JSON Schema of a scenario, for editors.
pub fn json_schema() -> Value {
    let mut schema = SCENARIO.json_schema();
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "kadmit scenario".into();
    schema
}

pub(crate) const VERBS: [&str; 7] = ["create", "update", "patch", "apply", "delete", "get", "connect"];

const TEXTS: Shape = List(&Text);
const OBJECT: Shape = Map(&Any);
const TEN_YEARS: u32 = 315_360_000;

pub(crate) const SCENARIO: Shape = Record(&[
    required("apiVersion", Word(&[API_VERSION]), "The version of this format."),
    required("kind", Word(&["Scenario"]), "What this document is."),
    key("metadata", METADATA, "The scenario's name."),
    key("description", Text, "What the scenario shows."),
    key("server", SERVER, "How the server is started."),
    key("stubs", STUBS, "The replies that stand in for each webhook, by its name. The first that applies is used."),
    key(
        "state",
        Either(&Text, &TEXTS),
        "Files, folders or globs of stored objects, loaded without admission before `given`.",
    ),
    key(
        "given",
        List(&OBJECT),
        "Objects created in order, through the chain. `file: PATH` stands for those in a file, folder or glob.",
    ),
    key("steps", List(&STEP), "The requests."),
    key(
        "expect",
        Record(&[required("startupError", Text, "Text that the refusal contains.")]),
        "Expects the server to refuse its flags.",
    ),
]);

const METADATA: Shape = Record(&[
    key("name", Text, "Shown in reports, and matched by --filter. It defaults to the file's name."),
    key("labels", Map(&Text), "For your own tools."),
    key("annotations", Map(&Text), "For your own tools."),
]);

const SERVER: Shape = Record(&[
    key("version", Either(&Text, &Number(2)), "The Kubernetes minor version, such as \"1.34\"."),
    key("flags", TEXTS, "kube-apiserver's own flags, as typed there."),
    key("admissionConfig", OBJECT, "An inline AdmissionConfiguration."),
    key("chain", CHAIN, "Moves plugins, for a what-if run."),
]);

pub(crate) const CHAIN: Shape = List(&Record(&[
    required("plugin", Text, "The plugin that moves."),
    key("before", TEXTS, "The plugins that it runs before."),
    key("after", TEXTS, "The plugins that it runs after."),
]));

pub(crate) const STUBS: Shape = Map(&List(&Record(&[
    key("when", OBJECT, "The reply applies if this partly matches the review's request."),
    key("unless", OBJECT, "The reply does not apply if this partly matches the review's request."),
    key("allowed", Switch, "Whether the webhook allows the request; true by default."),
    key("status", OBJECT, "The Status of a refusal, such as {code: 403, message: ...}."),
    key("warnings", TEXTS, "Warnings for the client."),
    key("auditAnnotations", OBJECT, "Annotations for the audit log."),
    key("patch", Any, "JSON Patch operations, not encoded."),
    key("delaySeconds", Number(TEN_YEARS), "How long the answer takes, on the virtual clock."),
    key("httpStatus", Whole(999), "The HTTP code of a faulty webhook."),
    key("raw", Text, "The body of a faulty webhook, with ${uid} for the request's uid."),
])));

pub(crate) const STEP: Shape = Record(&[
    key("name", Text, "Shown in reports."),
    key("create", OBJECT, "POST this object, or the one in `file: PATH`."),
    key("update", OBJECT, "PUT this object."),
    key("patch", OBJECT, "PATCH the object that this names, with all of it but apiVersion and kind."),
    key("apply", OBJECT, "Apply this object on the server's side."),
    key("delete", OBJECT, "DELETE the object that this names."),
    key("get", OBJECT, "GET the object that this names."),
    key("connect", OBJECT, "CONNECT to the `subresource` exec, attach or portforward of the pod that this names."),
    key("as", Either(&Text, &USER), "The sender; kubernetes-admin by default."),
    key("subresource", Text, "Such as status, scale, ephemeralcontainers or resize."),
    key("dryRun", Switch, "Stores nothing."),
    key("fieldValidation", Word(&["Ignore", "Warn", "Strict"]), "What the server does about unknown fields."),
    key("patchType", Word(&["strategic", "merge"]), "The language of a patch; strategic by default."),
    key("jsonPatch", Any, "JSON Patch operations, sent in place of the patch's value."),
    key("fieldManager", Text, "The owner of the fields that are written; kadmit for an apply."),
    key("force", Switch, "Lets an apply take fields from other managers."),
    key("deleteOptions", OBJECT, "The DeleteOptions of a delete."),
    key("connectOptions", OBJECT, "The options of a connect, such as {command: [sh], stdin: true}."),
    key("simulateWorkloads", Switch, "Sends the workload's pods and claims through the chain too, as its controller."),
    key("advanceSeconds", Number(TEN_YEARS), "Moves the virtual clock on, before the request."),
    key("expect", EXPECT, "What must hold of the answer."),
]);

pub(crate) const FILE: Shape = Record(&[required("file", Text, "A file, folder or glob, relative to the scenario.")]);

const USER: Shape = Record(&[required("user", Text, "The user's name."), key("groups", TEXTS, "The user's groups.")]);

const EXPECT: Shape = Record(&[
    key("allowed", Switch, "Whether the request succeeds; true unless another key describes a refusal."),
    key("code", Whole(999), "The HTTP status code."),
    key("reason", Text, "The refusal's reason, such as Forbidden."),
    key("message", Text, "Text that the refusal contains."),
    key("deniedBy", Text, "The plugin, webhook or policy that refuses."),
    key("evaluationError", Switch, "Whether a CEL expression or a policy's parameters could not be evaluated."),
    key("mutatedBy", TEXTS, "Exactly the plugins, webhooks and policies that change the object, in order."),
    key("object", OBJECT, "A partial match of the answer's body."),
    key("auditAnnotations", OBJECT, "A partial match of the audit annotations."),
    key("warnings", TEXTS, "Each text is contained in some warning; [] means none."),
    key("pods", Whole(1 << 31), "With `simulateWorkloads`: how many pods the workload has afterwards."),
    key("podRefusal", Text, "With `simulateWorkloads`: text that the refusal of its controller's request contains."),
    key("assert", Either(&Text, &TEXTS), "CEL expressions over `object` and `response`, each of which is true."),
]);

pub(crate) const SNAPSHOT: Shape = Record(&[
    required("apiVersion", Word(&[API_VERSION]), "The version of this format."),
    required("kind", Word(&["Snapshot"]), "What this document is."),
    required("metadata", METADATA, "Its scenario's name."),
    key("steps", List(&OBJECT), "The answers."),
]);
