//! What the expressions of one policy or webhook do in each kind of request that they can be given.

use super::{
    rules::Matched,
    schemas::{Schemas, constant},
};
use kadmit_admission::{
    Operation,
    expressions::{Compiler, ExpressionKind},
};
use kadmit_api::{
    Resource,
    view::{List, read},
};
use kadmit_cel::{Inspection, Inspector, JsonSchema, Observation, ObservationKind, Property};
use serde_json::Value;
use std::{collections::BTreeSet, sync::Arc};

/// Each list that holds expressions, with where they are in its items.
const PLACES: [(&str, &[&str], ExpressionKind); 7] = [
    ("variables", &["expression"], ExpressionKind::Variable),
    ("matchConditions", &["expression"], ExpressionKind::Condition),
    ("validations", &["expression"], ExpressionKind::Validation),
    ("validations", &["messageExpression"], ExpressionKind::Message),
    ("auditAnnotations", &["valueExpression"], ExpressionKind::Annotation),
    ("mutations", &["applyConfiguration", "expression"], ExpressionKind::ApplyConfiguration),
    ("mutations", &["jsonPatch", "expression"], ExpressionKind::JsonPatch),
];

/// One expression, as it is written.
pub(super) struct Written<'a> {
    /// Such as `spec.validations[0].expression`.
    pub(super) field: String,
    pub(super) source: &'a str,
    pub(super) kind: ExpressionKind,
    /// Its item's place in its list.
    index: usize,
    /// A variable's name.
    name: &'a str,
}

/// What was seen in one kind of request.
pub(super) struct Run {
    pub(super) request: Matched,
    pub(super) observations: BTreeSet<Observation>,
    /// Each expression's number, with the checker's complaint.
    pub(super) type_errors: Vec<(usize, String)>,
}

/// The expressions of a policy's `spec`, or of a webhook. An expression's number is its place here.
pub(super) struct Expressions<'a> {
    pub(super) written: Vec<Written<'a>>,
    schemas: &'a Schemas<'a>,
    params: Option<Arc<JsonSchema>>,
    compiler: Compiler<'a>,
}

impl<'a> Expressions<'a> {
    pub(super) fn of(schemas: &'a Schemas<'a>, owner: &'a Value, field: &str) -> Self {
        let mut compiler = Compiler::for_policy(schemas.features, !owner["paramKind"].is_null());
        let mut written = Vec::new();
        for (list, path, kind) in PLACES {
            for (index, item) in read::<List<&Value>>(owner, list).iter().enumerate() {
                let Some(source) = path.iter().fold(item, |outer, key| &outer[key]).as_str() else { continue };
                let name = read::<&str>(item, "name");
                let compiles = match kind {
                    ExpressionKind::Variable => compiler.declare(name, source).program.is_ok(),
                    _ => compiler.compile(source, kind).program.is_ok(),
                };
                if compiles {
                    let field = format!("{field}.{list}[{index}].{}", path.join("."));
                    written.push(Written { field, source, kind, index, name });
                }
            }
        }
        Self { written, schemas, params: schemas.of_params(owner).map(|params| params.json), compiler }
    }

    pub(super) fn run(&self, request: Matched) -> Run {
        let environment = self.compiler.environment(ExpressionKind::Variable);
        let mut inspector = Inspector::new(&environment, self.roots(&request));
        for (number, variable) in self.of_kind(ExpressionKind::Variable) {
            inspector.declare(number, variable.name, variable.source);
        }

        let mut run = Run { request, observations: BTreeSet::new(), type_errors: Vec::new() };
        let mut unchecked_variables: Vec<usize> =
            self.of_kind(ExpressionKind::Variable).map(|(number, _)| number).collect();
        for (number, inspection) in self.inspect_in_order(&mut inspector) {
            // A message that cannot be computed gives way to the plain one.
            let is_message = self.written[number].kind == ExpressionKind::Message;
            let matters = |it: &&Observation| !is_message || it.kind != ObservationKind::ReadsUnguarded;
            run.observations.extend(inspection.observations().filter(matters).cloned());

            let used = unchecked_variables.extract_if(.., |variable| inspection.reaches(*variable));
            for number in used.chain([number]) {
                let Written { source, kind, .. } = &self.written[number];
                if let Some(why) = inspection.type_error(number, source, &self.compiler.environment(*kind)) {
                    run.type_errors.push((number, why));
                }
            }
        }
        run
    }

    /// The expressions that can run, each guarded by what must be true for its outcome to count.
    fn inspect_in_order(&self, inspector: &mut Inspector) -> Vec<(usize, Inspection)> {
        let mut conditions = Vec::new();
        for (number, condition) in self.of_kind(ExpressionKind::Condition) {
            let inspection = inspector.inspect(number, condition.source);
            if inspection.constant() == Some(false) {
                return vec![(number, inspection)];
            }
            conditions.push((number, inspection));
        }

        // A condition that is false outweighs an error in another, and a validation in those after it.
        let mut guards: Vec<Inspection> = conditions.iter().map(|(_, inspection)| inspection.clone()).collect();
        let mut inspected = Vec::new();
        for (index, (number, condition)) in conditions.into_iter().enumerate() {
            inspected.push((number, guarded(guarded(condition, &guards[..index]), &guards[index + 1..])));
        }
        for kind in [ExpressionKind::Annotation, ExpressionKind::ApplyConfiguration, ExpressionKind::JsonPatch] {
            for (number, expression) in self.of_kind(kind) {
                inspected.push((number, guarded(inspector.inspect(number, expression.source), &guards)));
            }
        }
        for (number, validation) in self.of_kind(ExpressionKind::Validation) {
            let inspection = inspector.inspect(number, validation.source);
            let message = self.of_kind(ExpressionKind::Message).find(|(_, message)| message.index == validation.index);
            if let Some((number, message)) = message
                && inspection.constant() != Some(true)
            {
                inspected.push((number, inspector.inspect(number, message.source)));
            }
            inspected.push((number, guarded(inspection.clone(), &guards)));
            guards.push(inspection);
        }
        inspected
    }

    fn of_kind(&self, kind: ExpressionKind) -> impl Iterator<Item = (usize, &Written<'a>)> {
        self.written.iter().enumerate().filter(move |(_, expression)| expression.kind == kind)
    }

    fn roots(&self, Matched { served, operation }: &Matched) -> Vec<(&'static str, Arc<JsonSchema>)> {
        let object = self.schemas.of(served).json;
        let null = Arc::new(JsonSchema::Constant(Value::Null));
        let (name, object, old_object) = match operation {
            Operation::Create => ("CREATE", object, null),
            Operation::Update => ("UPDATE", object.clone(), object),
            Operation::Delete => ("DELETE", null, object),
            _ => ("CONNECT", object, null),
        };
        let mut roots =
            vec![("object", object), ("oldObject", old_object), ("request", request(&served.resource, name))];
        if let Some(namespaces) = self.schemas.catalog.kind("v1", "Namespace")
            && served.resource.namespaced
        {
            roots.push(("namespaceObject", self.schemas.of(namespaces).json));
        }
        roots.extend(self.params.clone().map(|params| ("params", params)));
        roots
    }
}

fn guarded(mut inspection: Inspection, guards: &[Inspection]) -> Inspection {
    for guard in guards {
        inspection = inspection.guarded_by(guard, true);
    }
    inspection
}

/// The parts of `request` that say what kind of request it is.
fn request(resource: &Resource, operation: &str) -> Arc<JsonSchema> {
    let kind = &resource.kind;
    let kind =
        open([("group", constant(kind.group)), ("version", constant(kind.version)), ("kind", constant(kind.name))]);
    let subresource = match resource.subresource {
        "" => Property { is_optional: true, ..constant("") },
        name => constant(name),
    };
    let resource = open([("group", constant(resource.group)), ("resource", constant(resource.name))]);
    open([
        ("operation", constant(operation)),
        ("kind", kind.clone()),
        ("requestKind", kind),
        ("resource", resource.clone()),
        ("requestResource", resource),
        ("subResource", subresource),
    ])
    .schema
}

fn open<const N: usize>(properties: [(&str, Property); N]) -> Property {
    let properties = properties.into_iter().map(|(name, property)| (name.to_owned(), property)).collect();
    Property { schema: JsonSchema::Object { properties, is_open: true }.into(), is_optional: false }
}
