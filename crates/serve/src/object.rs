//! Requests about one object. Each becomes an [`ApiRequest`], which the server itself answers.

use crate::{
    api::Api,
    body,
    http_request::HttpRequest,
    list_options,
    presentation::Presentation,
    request_info::RequestInfo,
    respond::{self, HttpResponse},
};
use hyper::Method;
use kadmit_admission::Cluster;
use kadmit_api::{Status, field::Errors, go_json, schema::Struct, view::metadata};
use kadmit_server::{ApiRequest, FieldValidation, PatchType, Served, Verb};
use serde_json::{Value, json};

const PATCH_MEDIA_TYPES: [(&str, Verb); 4] = [
    ("application/json-patch+json", Verb::Patch(PatchType::Json)),
    ("application/merge-patch+json", Verb::Patch(PatchType::Merge)),
    ("application/apply-patch+yaml", Verb::Apply),
    ("application/strategic-merge-patch+json", Verb::Patch(PatchType::Strategic)),
];
const CONNECT_SUBRESOURCES: [&str; 4] = ["attach", "exec", "portforward", "proxy"];

pub(crate) fn answer(
    api: &Api,
    http: &HttpRequest,
    info: &RequestInfo,
    served: &Served,
) -> Result<HttpResponse, Status> {
    let presentation = Presentation::negotiate(http)?;
    let verb = verb(http, info)?;
    if verb == Verb::Get && http.parameter("resourceVersion").is_some() {
        api.server.permit(&http.user, &info.access("get"))?;
        list_options::current_revision(api, list_options::asked_revision(http)?)?;
    }
    let response = api.send(api_request(api, http, info, served, verb)?, served);

    let answer = if response.is_allowed() && (verb == Verb::Connect || info.subresource == "log") {
        respond::refusal(&Status::bad_request(
            "the request is admitted, but kadmit has no containers or nodes to reach",
        ))
    } else if !response.is_allowed() || response.body["kind"] == "Status" {
        respond::json(response.code, &response.body)
    } else {
        respond::json(response.code, &presentation.one(served, response.body.clone()))
    };
    Ok(respond::with_warnings(answer, &response.warnings))
}

fn verb(http: &HttpRequest, info: &RequestInfo) -> Result<Verb, Status> {
    if CONNECT_SUBRESOURCES.contains(&info.subresource) {
        return Ok(Verb::Connect);
    }
    let is_named = !info.name.is_empty();
    match http.head.method {
        Method::POST if !is_named || !info.subresource.is_empty() => Ok(Verb::Create),
        Method::GET if is_named => Ok(Verb::Get),
        Method::PUT if is_named => Ok(Verb::Update),
        Method::DELETE if is_named => Ok(Verb::Delete),
        Method::PATCH if is_named => patch_verb(http.media_type()),
        _ => Err(respond::no_such_method()),
    }
}

fn patch_verb(media_type: &str) -> Result<Verb, Status> {
    for (known, verb) in PATCH_MEDIA_TYPES {
        if known == media_type {
            return Ok(verb);
        }
    }
    Err(body::unsupported(&PATCH_MEDIA_TYPES.map(|(known, _)| known)))
}

pub(crate) fn api_request(
    api: &Api,
    http: &HttpRequest,
    info: &RequestInfo,
    served: &Served,
    verb: Verb,
) -> Result<ApiRequest, Status> {
    let body = read_body(api, http, info, served, verb)?;
    let name = if verb == Verb::Create && info.name.is_empty() { metadata(&body).name() } else { info.name };
    let client = http.header("user-agent").split('/').next().unwrap_or_default();
    let mut request = ApiRequest::new(verb, &Value::Null)
        .at(&served.resource.api_version(), served.resource.name)
        .subresource(info.subresource)
        .named(info.namespace, name)
        .user(http.user.clone())
        .user_agent(client)
        .measured();
    request.body = body;
    if matches!(verb, Verb::Create | Verb::Update)
        && let Some(order) = body::order(http)
    {
        request = request.input_order(order);
    }

    let options_kind = match verb {
        Verb::Get | Verb::Connect => return Ok(request),
        // The options in a body take the place of all in the query.
        Verb::Delete if !http.body.is_empty() => return Ok(request),
        Verb::Create => "CreateOptions",
        Verb::Update => "UpdateOptions",
        Verb::Patch(_) | Verb::Apply => "PatchOptions",
        Verb::Delete => "DeleteOptions",
    };
    let errors = read_options(http, &mut request);
    respond::check_options(options_kind, &errors, api.server.features())?;
    Ok(request)
}

/// The object, the patch, or the options of a delete or a connect.
fn read_body(api: &Api, http: &HttpRequest, info: &RequestInfo, served: &Served, verb: Verb) -> Result<Value, Status> {
    let release = api.server.release();
    match verb {
        Verb::Get => Ok(Value::Null),
        Verb::Connect => Ok(connect_options(http)),
        Verb::Create | Verb::Update => {
            let catalog = api.server.catalog();
            let endpoint = catalog.resource(&info.api_version(), info.resource, info.subresource);
            let schema = endpoint.map_or(served.resource.schema, |endpoint| endpoint.resource.schema);
            body::object(http, schema, release)
        }
        Verb::Patch(_) => {
            go_json::parse(&http.body).map_err(|why| Status::bad_request(format!("error decoding patch: {why}")))
        }
        Verb::Apply => body::yaml(&http.body),
        Verb::Delete if http.body.is_empty() => delete_options(http),
        Verb::Delete => body::object(http, Struct::named("meta/v1.DeleteOptions"), release),
    }
}

/// Gives the request the options in the query, and says what is wrong with them.
fn read_options(http: &HttpRequest, request: &mut ApiRequest) -> Errors {
    let mut errors = Errors::default();

    let force = http.boolean("force");
    request.force = force == Some(true);
    request.field_manager = http.parameter("fieldManager").map(String::from);
    if request.verb == Verb::Apply && request.field_manager.is_none() {
        errors.required("fieldManager", "is required for apply patch");
    }
    if matches!(request.verb, Verb::Patch(_)) && force.is_some() {
        errors.forbidden("force", "may not be specified for non-apply patch");
    }

    let dry_run: Vec<&str> = http.parameters("dryRun").collect();
    request.dry_run = !dry_run.is_empty();
    if dry_run.iter().any(|value| *value != "All") {
        errors.not_supported("dryRun", json!(dry_run), &["All"]);
    }

    match http.parameter("fieldValidation") {
        None => {}
        Some("Ignore") => request.field_validation = Some(FieldValidation::Ignore),
        Some("Warn") => request.field_validation = Some(FieldValidation::Warn),
        Some("Strict") => request.field_validation = Some(FieldValidation::Strict),
        Some(other) => errors.not_supported("fieldValidation", other, &["", "Ignore", "Strict", "Warn"]),
    }
    errors
}

/// The DeleteOptions in the query.
fn delete_options(http: &HttpRequest) -> Result<Value, Status> {
    let mut options = json!({
        "gracePeriodSeconds": http.integer("gracePeriodSeconds")?,
        "orphanDependents": http.boolean("orphanDependents"),
        "propagationPolicy": http.parameter("propagationPolicy"),
    });
    for precondition in ["resourceVersion", "uid"] {
        if let Some(wanted) = http.parameter(precondition) {
            options["preconditions"][precondition] = wanted.into();
        }
    }
    Ok(options)
}

fn connect_options(http: &HttpRequest) -> Value {
    let mut options = json!({});
    for key in ["stdin", "stdout", "stderr", "tty"] {
        if let Some(is_on) = http.boolean(key) {
            options[key] = is_on.into();
        }
    }
    if let Some(container) = http.parameter("container") {
        options["container"] = container.into();
    }
    let command: Vec<&str> = http.parameters("command").collect();
    if !command.is_empty() {
        options["command"] = command.into();
    }
    options
}
