//! One mutation of a MutatingAdmissionPolicy: an ApplyConfiguration or a JSON patch.

use crate::library::{Policy, Rules};
use kadmit_admission::{
    Cluster,
    expressions::{Compiler, Expression, Role, Scope, Subject},
};
use kadmit_api::{
    Gate, Resource, Status,
    decode::Empties,
    go,
    view::{List, Stored, read},
    views::apiextensions_v1::CustomResourceDefinition,
};
use kadmit_cel::Val;
use kadmit_patch::apply::{self, Schema};
use serde_json::{Value, json};

/// A real server answers nothing at all, so this cannot be recorded.
const CRASH: &str = "kube-apiserver panics on a JSONPatch value that is a list or map of Object initializers, and drops the connection: write them as plain maps";

pub(crate) struct Mutations {
    pub(crate) all: Vec<Mutation>,
    pub(crate) reinvokes: bool,
}

pub(crate) struct Mutation {
    /// In the trace.
    pub(crate) name: String,
    role: Role,
    expression: Expression,
}

/// Why a mutation was not made.
pub(crate) enum Fault {
    /// For `failurePolicy` to decide.
    Failed(String),
    /// It refuses the request in any case, as a result that is not an object of the kind does.
    Fatal(Status),
}

impl From<String> for Fault {
    fn from(why: String) -> Self {
        Self::Failed(why)
    }
}

impl Rules for Mutations {
    const GATE: Gate = Gate::MutatingAdmissionPolicy;

    fn compile(spec: &Value, compiler: &Compiler) -> Self {
        let all = read::<List<&Value>>(spec, "mutations").iter().enumerate().map(|(index, written)| {
            let (role, field) = match read(written, "patchType") {
                "JSONPatch" => (Role::JsonPatch, "jsonPatch"),
                _ => (Role::ApplyConfiguration, "applyConfiguration"),
            };
            let expression = compiler.compile(read(&written[field], "expression"), role);
            Mutation { name: format!("mutations[{index}]"), role, expression }
        });
        Self { all: all.collect(), reinvokes: spec["reinvocationPolicy"] == "IfNeeded" }
    }
}

impl Mutation {
    /// The subject's object with the mutation made, and defaulted again; none if a `test` in its patch fails.
    pub(crate) fn make(
        &self,
        policy: &Policy<Mutations>,
        params: Option<&Value>,
        subject: &Subject,
        matched: &Resource,
        cluster: &dyn Cluster,
    ) -> Result<Option<(Value, Empties)>, Fault> {
        let value =
            Scope::new(subject, params, &policy.variables).run(&self.expression).map_err(|why| why.to_string())?;
        let mut object = subject.object.as_deref().cloned().unwrap_or_default();
        if self.role == Role::ApplyConfiguration {
            let applied = merge(&mut object, &well_named(&value)?.to_configuration()?, matched, cluster);
            applied.map_err(|why| format!("error applying patch: {why}"))?;
        } else if value.items().iter().filter_map(|it| it.field("value")).any(|it| it.holds_objects()) {
            return Err(Fault::Fatal(Status::internal(CRASH)));
        } else {
            match kadmit_patch::json(&mut object, &value.items().iter().map(operation).collect::<Result<_, _>>()?) {
                Ok(()) => {}
                Err(error) if error.is_failed_test() => return Ok(None),
                Err(why) => {
                    return Err(format!("JSON Patch: {why}").into());
                }
            }
        }
        if let Some(fields) = object.as_object_mut().filter(|_| matched.schema.is_some()) {
            // The result is read into the request's own type, whatever it says that it is.
            fields.insert("apiVersion".to_owned(), matched.kind.api_version().into());
            fields.insert("kind".to_owned(), matched.kind.name.into());
        }
        let why = match cluster.decode(matched, &mut object) {
            Ok(mut found) if found.unknown.is_empty() || matched.schema.is_none() => {
                cluster.fill_defaults(matched, &mut object, &mut found.empties);
                return Ok(Some((object, found.empties)));
            }
            Ok(found) => {
                let fields = found.unknown.iter().map(|at| format!("unknown field {}", go::quote(&at.to_string())));
                format!("strict decoding error: {}", go::join(fields, ", "))
            }
            Err(why) => why,
        };
        Err(match self.role {
            Role::JsonPatch => Fault::Fatal(Status::internal(why)),
            _ => format!("unable to convert unstructured object to {}: {why}", matched.kind).into(),
        })
    }
}

fn merge(object: &mut Value, configuration: &Value, matched: &Resource, cluster: &dyn Cluster) -> Result<(), String> {
    let release = cluster.features().release();
    let definition = cluster.get(CustomResourceDefinition::RESOURCE, "", matched.qualified).unwrap_or_default();
    let schema = matched
        .schema
        .map_or_else(|| Schema::custom(&definition, matched.version, release), |it| Schema::built_in(it, release));
    schema.check(configuration).map_err(|why| format!("failed to convert patch object to typed object: {why}"))?;
    let atomics = schema.atomics(configuration);
    if !atomics.is_empty() {
        let places = atomics.join(", ");
        return Err(format!("invalid ApplyConfiguration: may not mutate atomic arrays, maps or structs: {places}"));
    }
    apply::merge(object, configuration, schema);
    Ok(())
}

fn operation(written: &Val) -> Result<Value, String> {
    let mut operation = json!({"op": "", "path": ""});
    for field in ["op", "path", "from", "value"] {
        if let Some(value) = written.field(field) {
            let unfit =
                |why| format!("JSONPath valueExpression evaluated to a type that could not marshal to JSON: {why}");
            operation[field] = well_named(&value)?.to_json().map_err(unfit)?;
        }
    }
    Ok(operation)
}

fn well_named<'v, 'a>(value: &'v Val<'a>) -> Result<&'v Val<'a>, String> {
    match &value.misnamed_objects()[..] {
        [] => Ok(value),
        complaints => Err(format!("type mismatch: {}", complaints.join("\n"))),
    }
}
