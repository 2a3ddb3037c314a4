//! What a URL's path names.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/endpoints/request/requestinfo.go`.

use hyper::Method;
use kadmit_api::Access;

/// The path of a collection, an object or a subresource.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct RequestInfo<'a> {
    pub(crate) group: &'a str,
    pub(crate) version: &'a str,
    pub(crate) namespace: &'a str,
    pub(crate) resource: &'a str,
    pub(crate) name: &'a str,
    pub(crate) subresource: &'a str,
    /// Whether it has the old prefix `watch`.
    has_watch_prefix: bool,
}

impl<'a> RequestInfo<'a> {
    /// None for a path that names no resource, such as one of discovery.
    pub(crate) fn parse(segments: &[&'a str]) -> Option<Self> {
        let (group, version, rest) = match *segments {
            ["api", version, ref rest @ ..] => ("", version, rest),
            ["apis", group, version, ref rest @ ..] => (group, version, rest),
            _ => return None,
        };
        let has_watch_prefix = rest.starts_with(&["watch"]);
        let rest = rest.strip_prefix(&["watch"]).unwrap_or(rest);
        let (namespace, rest) = match *rest {
            // These are subresources of a Namespace, and no resources in it.
            ["namespaces", _, "status" | "finalize"] if group.is_empty() => ("", rest),
            ["namespaces", namespace, ref inside @ ..] if !inside.is_empty() => (namespace, inside),
            _ => ("", rest),
        };
        let (resource, name, subresource) = match *rest {
            [resource] => (resource, "", ""),
            [resource, name] => (resource, name, ""),
            [resource, name, subresource] | [resource, name, subresource @ "proxy", ..] => {
                (resource, name, subresource)
            }
            _ => return None,
        };
        Some(Self { group, version, namespace, resource, name, subresource, has_watch_prefix })
    }

    pub(crate) fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.to_owned() } else { format!("{}/{}", self.group, self.version) }
    }

    /// The verb that an authorizer is asked about; empty for a method that has none.
    pub(crate) fn verb(&self, method: &Method, asks_to_watch: bool) -> &'static str {
        let is_collection = self.name.is_empty();
        match *method {
            Method::GET if self.has_watch_prefix || (is_collection && asks_to_watch) => "watch",
            Method::GET if is_collection => "list",
            Method::GET => "get",
            Method::DELETE if is_collection => "deletecollection",
            Method::DELETE => "delete",
            Method::POST => "create",
            Method::PUT => "update",
            Method::PATCH => "patch",
            _ => "",
        }
    }

    pub(crate) fn access(&self, verb: &'a str) -> Access<'a> {
        let Self { group, namespace, resource, name, subresource, .. } = *self;
        Access { verb, group, resource, subresource, namespace, name, ..Access::default() }
    }
}

#[cfg(test)]
mod tests {
    use super::RequestInfo;

    #[test]
    fn tells_a_namespace_from_what_is_in_it() {
        let parse = |path: &'static str| {
            let info = RequestInfo::parse(&path.split('/').collect::<Vec<_>>())?;
            Some([info.namespace, info.resource, info.name, info.subresource])
        };
        assert_eq!(parse("api/v1/namespaces/shop"), Some(["", "namespaces", "shop", ""]));
        assert_eq!(parse("api/v1/namespaces/shop/finalize"), Some(["", "namespaces", "shop", "finalize"]));
        assert_eq!(parse("api/v1/watch/namespaces/shop/pods"), Some(["shop", "pods", "", ""]));
        assert_eq!(parse("apis/apps/v1/namespaces/a/deployments/b/scale"), Some(["a", "deployments", "b", "scale"]));
        assert_eq!(parse("apis/apps/v1"), None);
        assert_eq!(parse("api/v1/nodes/a/status/more"), None);
    }
}
