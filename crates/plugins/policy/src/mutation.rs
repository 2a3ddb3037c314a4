//! One mutation of a MutatingAdmissionPolicy: an ApplyConfiguration or a JSON patch.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch`.

use crate::policy::{Policy, PolicyRules};
use kadmit_admission::{
    Cluster,
    expressions::{Compiler, Evaluator, Expression, ExpressionKind, VersionedRequest},
};
use kadmit_api::{Change, Release};
use kadmit_api::{
    Gate, Resource, Status, View,
    decode::Empties,
    decode::Location,
    go,
    view::{Stored, read},
    views::{admissionregistration_v1beta1::MutatingAdmissionPolicySpec, apiextensions_v1::CustomResourceDefinition},
};
use kadmit_cel::Evidence;
use kadmit_cel::Val;
use kadmit_patch::apply::{self, Schema};
use serde_json::{Value, json};

/// A real server answers nothing at all, so this cannot be recorded.
const CRASH: &str = "kube-apiserver panics on a JSONPatch value that is a list or map of Object initializers, and \
    drops the connection: write them as plain maps";
const CRASH_IN_TEST: &str =
    "kube-apiserver panics on a JSONPatch test without a value at a path that is not there, and drops the connection";
/// Far more than can be stored.
const MAX_VALUE_BYTES: usize = 8 << 20;

pub(crate) struct Mutations {
    pub(crate) all: Vec<Mutation>,
    pub(crate) reinvokes: bool,
}

pub(crate) struct Mutation {
    /// In the trace.
    pub(crate) name: String,
    kind: ExpressionKind,
    expression: Expression,
}

/// Why a mutation was not made.
pub(crate) enum MutationError {
    /// For `failurePolicy` to decide.
    Failed(String),
    /// It refuses the request in any case, as a result that is not an object of the kind does.
    Fatal(Status),
}

impl From<String> for MutationError {
    fn from(why: String) -> Self {
        Self::Failed(why)
    }
}

impl PolicyRules for Mutations {
    const GATE: Gate = Gate::MutatingAdmissionPolicy;

    fn compile(spec: &Value, compiler: &Compiler) -> Self {
        let spec = MutatingAdmissionPolicySpec::of(spec);
        let mut all = Vec::new();
        for (index, written) in spec.mutations().iter().enumerate() {
            let (kind, source) = match written.patch_type() {
                "JSONPatch" => (ExpressionKind::JsonPatch, written.json_patch().expression()),
                _ => (ExpressionKind::ApplyConfiguration, written.apply_configuration().expression()),
            };
            all.push(Mutation {
                name: format!("mutations[{index}]"),
                kind,
                expression: compiler.compile(source, kind),
            });
        }
        Self { all, reinvokes: spec.reinvocation_policy() == "IfNeeded" }
    }
}

impl Mutation {
    /// What its expression rests on, if that has no value.
    pub(crate) fn evidence_of_error(
        &self,
        policy: &Policy<Mutations>,
        params: Option<&Value>,
        versioned: &VersionedRequest,
    ) -> Vec<Evidence> {
        let evaluator = Evaluator::new(versioned, params, &policy.variables);
        if evaluator.run(&self.expression).is_err() { evaluator.evidence(&self.expression) } else { Vec::new() }
    }

    /// The request's object with the mutation made, and defaulted again; none if a `test` in its patch fails.
    pub(crate) fn apply(
        &self,
        policy: &Policy<Mutations>,
        params: Option<&Value>,
        versioned: &VersionedRequest,
        matched: &Resource,
        cluster: &dyn Cluster,
    ) -> Result<Option<(Value, Empties)>, MutationError> {
        let value = Evaluator::new(versioned, params, &policy.variables)
            .run(&self.expression)
            .map_err(|why| why.to_string())?;
        if value.is_larger_than(MAX_VALUE_BYTES) {
            let why = format!("the mutation is larger than {} MiB, which is kadmit's limit", MAX_VALUE_BYTES >> 20);
            return Err(MutationError::Fatal(Status::internal(why)));
        }

        let mut object = versioned.object.as_deref().cloned().unwrap_or_default();
        if self.kind == ExpressionKind::ApplyConfiguration {
            let configuration = check_type_names(&value)?.to_configuration()?;
            merge(&mut object, &configuration, matched, cluster)
                .map_err(|why| format!("error applying patch: {why}"))?;
            set_kind(&mut object, matched);
        } else {
            let tests_hold = patch(&mut object, &value.items())?;
            if !tests_hold {
                return Ok(None);
            }
            keep_kind(&mut object, matched, cluster).map_err(|why| MutationError::Fatal(Status::internal(why)))?;
        }
        let why = match cluster.decode(matched, &mut object) {
            Ok(mut found) if found.unknown.is_empty() || matched.schema.is_none() => {
                cluster.fill_defaults(matched, &mut object, &mut found.empties);
                return Ok(Some((object, found.empties)));
            }
            Ok(found) => strict_error(&found.unknown),
            Err(why) => why,
        };
        Err(match self.kind {
            ExpressionKind::JsonPatch => MutationError::Fatal(Status::internal(why)),
            _ => format!("unable to convert unstructured object to {}: {why}", matched.kind).into(),
        })
    }
}

/// An object may have two items with one key. Case: `versions/v1-35-behind-gates`.
const TAKES_DUPLICATES: Change = Change::since(Release::V1_35);

fn merge(object: &mut Value, configuration: &Value, matched: &Resource, cluster: &dyn Cluster) -> Result<(), String> {
    let release = cluster.features().release();
    let definition = cluster.get(CustomResourceDefinition::RESOURCE, "", matched.qualified).unwrap_or_default();
    let schema = match matched.schema {
        Some(built_in) => Schema::built_in(built_in, release),
        None => Schema::custom(&definition, matched.version, release),
    };
    schema.check(configuration).map_err(|why| format!("failed to convert patch object to typed object: {why}"))?;
    if let Err(why) = schema.check(object)
        && !(cluster.features().has(TAKES_DUPLICATES) && schema.fits(object))
    {
        return Err(format!("failed to convert original object to typed object: {why}"));
    }
    let atomics = schema.atomics(configuration);
    if !atomics.is_empty() {
        let places = atomics.join(", ");
        return Err(format!("invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: {places}"));
    }
    apply::merge(object, configuration, schema);
    Ok(())
}

/// Says whether its tests hold.
fn patch(object: &mut Value, written: &[Val]) -> Result<bool, MutationError> {
    if written.iter().filter_map(|it| it.field("value")).any(|it| it.holds_objects()) {
        return Err(MutationError::Fatal(Status::internal(CRASH)));
    }
    let mut operations: Vec<Value> = written.iter().map(operation).collect::<Result<_, _>>()?;
    // Here a test for null never holds, so nothing after it runs. Case: `policies/mutations-with-odd-values`.
    let test_for_null = operations.iter().position(|it| it["op"] == "test" && it["value"].is_null());
    if let Some(index) = test_for_null {
        operations.truncate(index + 1);
    }
    match (kadmit_patch::json(object, &operations.into()), test_for_null) {
        (Ok(()), None) => Ok(true),
        (Ok(()), Some(index)) if written[index].field("value").is_none() => {
            Err(MutationError::Fatal(Status::internal(CRASH_IN_TEST)))
        }
        (Err(why), _) if !why.is_failed_test() => Err(format!("JSON Patch: {why}").into()),
        _ => Ok(false),
    }
}

/// The server reads a patched object as the kind that it then says it is.
fn keep_kind(object: &mut Value, matched: &Resource, cluster: &dyn Cluster) -> Result<(), String> {
    let own_version = matched.kind.api_version();
    let version: &str = read(object, "apiVersion");
    let kind: &str = read(object, "kind");
    if matched.schema.is_none() {
        // Another kind is refused later, in validation.
        return match kind {
            "" => Err(format!("Object 'Kind' is missing in '{object}'")),
            _ if version != own_version => {
                Err(format!("failed to convert object: request to convert CR from an invalid group/version: {version}"))
            }
            _ => Ok(()),
        };
    }
    let version = if version.is_empty() { &own_version } else { version };
    let kind = if kind.is_empty() { matched.kind.name } else { kind };
    if version == own_version && kind == matched.kind.name {
        set_kind(object, matched);
        return Ok(());
    }
    let Some(other) = cluster.resource(version, kind) else {
        let scheme = "pkg/api/legacyscheme/scheme.go:30";
        return Err(format!("no kind {kind:?} is registered for version {version:?} in scheme {scheme:?}"));
    };
    match &cluster.decode(&other, object)?.unknown[..] {
        [] => Err(format!("a mutation cannot turn a {} into a {}", matched.kind, other.kind)),
        unknown => Err(strict_error(unknown)),
    }
}

fn set_kind(object: &mut Value, matched: &Resource) {
    if let Some(fields) = object.as_object_mut() {
        fields.insert("apiVersion".to_owned(), matched.kind.api_version().into());
        fields.insert("kind".to_owned(), matched.kind.name.into());
    }
}

fn strict_error(unknown: &[Location]) -> String {
    let fields = unknown.iter().map(|field| format!("unknown field {}", go::quote(&field.to_string())));
    format!("strict decoding error: {}", go::join(fields, ", "))
}

fn operation(written: &Val) -> Result<Value, String> {
    let mut operation = json!({"op": "", "path": ""});
    for field in ["op", "path", "from", "value"] {
        if let Some(value) = written.field(field) {
            let unfit =
                |why| format!("JSONPath valueExpression evaluated to a type that could not marshal to JSON: {why}");
            operation[field] = check_type_names(&value)?.to_json().map_err(unfit)?;
        }
    }
    Ok(operation)
}

fn check_type_names<'v, 'a>(value: &'v Val<'a>) -> Result<&'v Val<'a>, String> {
    match &value.misnamed_objects()[..] {
        [] => Ok(value),
        complaints => Err(format!("type mismatch: {}", complaints.join("\n"))),
    }
}
