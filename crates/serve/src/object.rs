//! Requests about one object, which the server itself answers.

use crate::{
    api::Api,
    body,
    call::Call,
    presentation::Presentation,
    reply::{self, Reply},
    route::Route,
    sent::{Sent, Verb},
};
use hyper::Method;
use kadmit_admission::Internals;
use kadmit_api::{Status, field::Errors, go_json, schema::Struct};
use kadmit_server::{FieldValidation, PatchType, Served};
use serde::Deserialize;
use serde_json::{Value, json};
use std::sync::Arc;

const PATCHES: [(&str, Verb); 4] = [
    ("application/json-patch+json", Verb::Patch(PatchType::Json)),
    ("application/merge-patch+json", Verb::Patch(PatchType::Merge)),
    ("application/apply-patch+yaml", Verb::Apply),
    ("application/strategic-merge-patch+json", Verb::Patch(PatchType::Strategic)),
];
const CONNECTIONS: [&str; 4] = ["attach", "exec", "portforward", "proxy"];

pub(crate) fn answer(api: &Api, call: &Call, route: &Route, served: &Arc<Served>) -> Result<Reply, Status> {
    let presentation = Presentation::negotiate(call)?;
    let verb = verb(call, route)?;
    let response = api.send(translate(api, call, route, served, verb)?);
    let reply = if !response.is_allowed() || (response.body["kind"] == "Status" && verb != Verb::Connect) {
        reply::json(response.code, &response.body)
    } else if verb == Verb::Connect || route.subresource == "log" {
        reply::refusal(&Status::bad_request("the request is admitted, but kadmit has no containers or nodes to reach"))
    } else {
        reply::json(response.code, &presentation.one(served, response.body.clone()))
    };
    Ok(reply::with_warnings(reply, &response.warnings))
}

fn verb(call: &Call, route: &Route) -> Result<Verb, Status> {
    let is_named = !route.name.is_empty();
    match call.head.method {
        _ if CONNECTIONS.contains(&route.subresource) => Ok(Verb::Connect),
        Method::POST if !is_named || !route.subresource.is_empty() => Ok(Verb::Create),
        Method::GET if is_named => Ok(Verb::Get),
        Method::PUT if is_named => Ok(Verb::Update),
        Method::DELETE if is_named => Ok(Verb::Delete),
        Method::PATCH if is_named => {
            let row = PATCHES.iter().find(|(media_type, _)| *media_type == call.media_type());
            row.map(|row| row.1).ok_or_else(|| body::unsupported(&PATCHES.map(|row| row.0)))
        }
        _ => Err(reply::no_such_method()),
    }
}

pub(crate) fn translate(
    api: &Api,
    call: &Call,
    route: &Route,
    served: &Arc<Served>,
    verb: Verb,
) -> Result<Sent, Status> {
    let mut sent = Sent::new(verb, served, [route.namespace, route.name], &call.user);
    route.subresource.clone_into(&mut sent.subresource);
    call.header("user-agent").split('/').next().unwrap_or_default().clone_into(&mut sent.agent);
    let release = api.server.release();
    sent.body = match verb {
        Verb::Get => return Ok(sent),
        Verb::Connect => return Ok(Sent { body: connect_options(call), ..sent }),
        Verb::Create | Verb::Update => {
            let catalog = api.server.catalog();
            let endpoint = catalog.resource(&route.api_version(), route.resource, route.subresource);
            sent.order = body::order(call);
            body::object(call, endpoint.unwrap_or(served).resource.schema, release)?
        }
        Verb::Patch(_) => {
            go_json::parse(&call.body).map_err(|why| Status::bad_request(format!("error decoding patch: {why}")))?
        }
        Verb::Apply => body::yaml(&call.body)?,
        Verb::Delete | Verb::DeleteAmong if call.body.is_empty() => json!({
            "gracePeriodSeconds": call.integer("gracePeriodSeconds")?,
            "orphanDependents": call.switch("orphanDependents"),
            "propagationPolicy": call.parameter("propagationPolicy"),
        }),
        Verb::Delete | Verb::DeleteAmong => body::object(call, Struct::named("meta/v1.DeleteOptions"), release)?,
    };
    let options = match verb {
        Verb::Create => "CreateOptions",
        Verb::Update => "UpdateOptions",
        Verb::Patch(_) | Verb::Apply => "PatchOptions",
        _ => "DeleteOptions",
    };
    reply::check_options(options, &read_options(call, &mut sent), api.server.features()).map(|()| sent)
}

fn read_options(call: &Call, sent: &mut Sent) -> Errors {
    let mut errors = Errors::default();
    let force = call.switch("force");
    sent.force = force == Some(true);
    sent.field_manager = call.parameter("fieldManager").map(String::from);
    match sent.verb {
        Verb::Apply if sent.field_manager.is_none() => errors.required("fieldManager", "is required for apply patch"),
        Verb::Patch(_) if force.is_some() => errors.forbidden("force", "may not be specified for non-apply patch"),
        _ => {}
    }
    let dry_run: Vec<&str> = call.parameters("dryRun").collect();
    sent.dry_run = !dry_run.is_empty();
    if dry_run.iter().any(|value| *value != "All") {
        errors.not_supported("dryRun", json!(dry_run), &["All"]);
    }
    if let Some(directive) = call.parameter("fieldValidation") {
        sent.field_validation = FieldValidation::deserialize(json!(directive)).ok();
        if sent.field_validation.is_none() {
            errors.not_supported("fieldValidation", directive, &["", "Ignore", "Strict", "Warn"]);
        }
    }
    errors
}

fn connect_options(call: &Call) -> Value {
    let switches = ["stdin", "stdout", "stderr", "tty"].map(|key| (key, call.switch(key).map(Value::from)));
    let command: Vec<&str> = call.parameters("command").collect();
    let others = [
        ("container", call.parameter("container").map(Value::from)),
        ("command", (!command.is_empty()).then(|| command.into())),
    ];
    switches.into_iter().chain(others).filter_map(|(key, value)| Some((key, value?))).collect()
}
