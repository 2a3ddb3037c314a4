//! Gives each request to the module that answers it.

use crate::{
    api::Api,
    collection::Collection,
    discovery,
    http_request::HttpRequest,
    object, openapi,
    request_info::RequestInfo,
    respond::{self, HttpResponse, TEXT},
    viewer, watch,
};
use kadmit_api::{Access, Status};
use kadmit_server::{Catalog, Served};
use std::sync::Arc;

pub(crate) fn answer(api: &Arc<Api>, http: &HttpRequest) -> Result<HttpResponse, Status> {
    let path = http.path();
    tracing::debug!(method = %http.head.method, ?path, "asked");
    let segments: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    if let Some(info) = RequestInfo::parse(&segments) {
        return resource(api, http, &info);
    }

    let verb = http.head.method.as_str().to_lowercase();
    api.server.permit(&http.user, &Access { verb: &verb, path: &path, ..Access::default() })?;
    if let ["healthz" | "livez" | "readyz"] | ["healthz" | "livez" | "readyz", _] = segments[..] {
        return Ok(respond::whole(200, TEXT, "ok"));
    }
    if verb != "get" {
        return Err(respond::no_such_method());
    }
    Ok(non_resource(api, http, &segments).unwrap_or_else(no_page))
}

fn resource(api: &Arc<Api>, http: &HttpRequest, info: &RequestInfo) -> Result<HttpResponse, Status> {
    let catalog = api.server.catalog();
    let verb = info.verb(&http.head.method, http.boolean("watch") == Some(true));
    let Some(served) = find(&catalog, info) else {
        // Only a user who could use a resource is told that there is none.
        api.server.permit(&http.user, &info.access(verb))?;
        if is_built_in_group(&catalog, info.group) {
            return Err(respond::no_such_resource());
        }
        return Ok(no_page());
    };

    let collection = || Collection::open(api, http, info, served, verb);
    let response = match verb {
        "watch" => watch::begin(api.clone(), http, collection()?)?,
        "list" => collection()?.list(api, http)?,
        _ if served.resource.namespaced && info.namespace.is_empty() => return Err(respond::no_such_method()),
        "deletecollection" => collection()?.delete(api, http, info)?,
        _ => return object::answer(api, http, info, served),
    };
    Ok(respond::with_warnings(response, [served.resource.deprecation]))
}

/// The resource, unless the path has a namespace that it should lack, or lacks one that it needs.
fn find<'a>(catalog: &'a Catalog, info: &RequestInfo) -> Option<&'a Arc<Served>> {
    let served = catalog.resource(&info.api_version(), info.resource, "")?;
    let has_namespace = !info.namespace.is_empty();
    let is_in_scope = if served.resource.namespaced { has_namespace || info.name.is_empty() } else { !has_namespace };
    if is_in_scope { Some(served) } else { None }
}

fn is_built_in_group(catalog: &Catalog, group: &str) -> bool {
    let versions = catalog.versions().iter().filter(|version| version.group == group);
    versions.flat_map(|version| &version.served).any(|served| served.definition().is_none())
}

fn non_resource(api: &Api, http: &HttpRequest, segments: &[&str]) -> Option<HttpResponse> {
    let server = &api.server;
    match *segments {
        ["version"] => Some(respond::json(200, &discovery::version(server.release()))),
        ["api" | "apis", ..] => discovery::answer(api, http, segments),
        ["openapi", "v2"] => Some(openapi::empty_v2(http)),
        ["openapi", "v3", ref rest @ ..] => Some(respond::json(200, &openapi::v3(server, rest)?)),
        [".well-known", "openid-configuration"] => Some(respond::json(200, &discovery::openid_configuration(api))),
        ["openid", "v1", "jwks"] => {
            Some(respond::whole(200, "application/jwk-set+json", server.token_keys().to_string()))
        }
        _ if http.head.uri.path() == viewer::PATH => Some(api.viewer.page(server, api.options.shows_secrets)),
        _ => None,
    }
}

fn no_page() -> HttpResponse {
    respond::whole(404, TEXT, "404 page not found\n")
}
