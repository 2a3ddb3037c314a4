//! What a URL's path names.

use hyper::Method;
use kadmit_api::Access;

/// The path of a collection, an object or a subresource.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Route<'a> {
    pub(crate) group: &'a str,
    pub(crate) version: &'a str,
    pub(crate) namespace: &'a str,
    pub(crate) resource: &'a str,
    pub(crate) name: &'a str,
    pub(crate) subresource: &'a str,
    /// Whether it has the old prefix `watch`.
    watches: bool,
}

impl<'a> Route<'a> {
    /// None for a path that names no resource, such as one of discovery.
    pub(crate) fn parse(segments: &[&'a str]) -> Option<Self> {
        let (group, version, rest) = match *segments {
            ["api", version, ref rest @ ..] => ("", version, rest),
            ["apis", group, version, ref rest @ ..] => (group, version, rest),
            _ => return None,
        };
        let (watches, rest) = rest.strip_prefix(&["watch"]).map_or((false, rest), |rest| (true, rest));
        let (namespace, rest) = match *rest {
            ["namespaces", _, "status" | "finalize"] if group.is_empty() => ("", rest),
            ["namespaces", namespace, _, ..] => (namespace, &rest[2..]),
            _ => ("", rest),
        };
        let [name, subresource] = [1, 2].map(|index| rest.get(index).copied().unwrap_or_default());
        let route = Self { group, version, namespace, resource: rest.first()?, name, subresource, watches };
        (rest.len() <= 3 || subresource == "proxy").then_some(route)
    }

    pub(crate) fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.to_owned() } else { format!("{}/{}", self.group, self.version) }
    }

    /// The verb that an authorizer is asked about; empty for a method that has none.
    pub(crate) fn verb(&self, method: &Method, asks_to_watch: bool) -> &'static str {
        match (method, self.name.is_empty()) {
            (&Method::GET, is_collection) if self.watches || (is_collection && asks_to_watch) => "watch",
            (&Method::GET, true) => "list",
            (&Method::GET, false) => "get",
            (&Method::DELETE, true) => "deletecollection",
            (&Method::DELETE, false) => "delete",
            (&Method::POST, _) => "create",
            (&Method::PUT, _) => "update",
            (&Method::PATCH, _) => "patch",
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
    use super::Route;

    #[test]
    fn tells_a_namespace_from_what_is_in_it() {
        let parse = |path: &'static str| {
            let route = Route::parse(&path.split('/').collect::<Vec<_>>())?;
            Some([route.namespace, route.resource, route.name, route.subresource])
        };
        assert_eq!(parse("api/v1/namespaces/shop"), Some(["", "namespaces", "shop", ""]));
        assert_eq!(parse("api/v1/namespaces/shop/finalize"), Some(["", "namespaces", "shop", "finalize"]));
        assert_eq!(parse("api/v1/watch/namespaces/shop/pods"), Some(["shop", "pods", "", ""]));
        assert_eq!(parse("apis/apps/v1/namespaces/a/deployments/b/scale"), Some(["a", "deployments", "b", "scale"]));
        assert_eq!(parse("apis/apps/v1"), None);
        assert_eq!(parse("api/v1/nodes/a/status/more"), None);
    }
}
