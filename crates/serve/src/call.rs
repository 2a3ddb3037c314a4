//! An HTTP request, and who it is from.

use crate::{Credentials, viewer};
use hyper::{header, http::request::Parts};
use kadmit_api::{Status, User, go};
use percent_encoding::percent_decode_str;
use std::sync::{Arc, LazyLock};
use tokio::sync::Notify;

static ADMIN: LazyLock<Arc<User>> = LazyLock::new(|| Arc::new(User::admin()));

/// A request that has shown the token.
pub(crate) struct Call {
    pub(crate) head: Parts,
    pub(crate) user: Arc<User>,
    pub(crate) body: Vec<u8>,
    /// Closes its connection.
    pub(crate) hang_up: Arc<Notify>,
    query: Vec<(String, String)>,
}

impl Call {
    /// Service accounts' tokens are not accepted, since the key that signs them is public.
    pub(crate) fn authenticated(head: Parts, credentials: &Credentials, hang_up: Arc<Notify>) -> Result<Self, Status> {
        let query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let mut call = Self { head, user: ADMIN.clone(), body: Vec::new(), hang_up, query };
        let token = match call.header(header::AUTHORIZATION.as_str()).split_once(' ') {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => Some(token),
            _ => call.parameter("token").filter(|_| call.head.uri.path() == viewer::PATH),
        };
        if !token.is_some_and(|token| credentials.accepts(token)) {
            return Err(Status::new(401, "Unauthorized", "Unauthorized"));
        }
        if let Some(user) = call.impersonated()? {
            call.user = Arc::new(user);
        }
        Ok(call)
    }

    /// The token's own user is in `system:masters`, and so may be anyone.
    fn impersonated(&self) -> Result<Option<User>, Status> {
        let mut headers = self.head.headers.keys().map(|name| name.as_str());
        let name = self.header("impersonate-user");
        if name.is_empty() {
            let refusal = |other| Err(Status::bad_request(format!("requested {other} without impersonating a user")));
            return headers
                .find(|it| it.starts_with("impersonate-") && *it != "impersonate-user")
                .map_or(Ok(None), refusal);
        }
        let mut user = User::impersonated(name, self.headers("impersonate-group"));
        self.header("impersonate-uid").clone_into(&mut user.uid);
        for (header, key) in headers.filter_map(|it| Some((it, it.strip_prefix("impersonate-extra-")?))) {
            let key = percent_decode_str(key).decode_utf8_lossy().into_owned();
            user.extra.insert(key, self.headers(header).map(String::from).collect());
        }
        Ok(Some(user))
    }

    /// The first header of that name; empty if there is none.
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers(name).next().unwrap_or_default()
    }

    fn headers<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.head.headers.get_all(name).into_iter().filter_map(|value| str::from_utf8(value.as_bytes()).ok())
    }

    /// The `Content-Type`, without its parameters.
    pub(crate) fn media_type(&self) -> &str {
        self.header("content-type").split(';').next().unwrap_or_default().trim()
    }

    pub(crate) fn parameters<'a>(&'a self, name: &'static str) -> impl Iterator<Item = &'a str> {
        self.query.iter().filter(move |(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    /// A parameter of the query, unless it is absent or empty.
    pub(crate) fn parameter(&self, name: &'static str) -> Option<&str> {
        self.parameters(name).next().filter(|value| !value.is_empty())
    }

    /// To the server, all but `0` and `false` is true.
    pub(crate) fn switch(&self, name: &'static str) -> Option<bool> {
        self.parameters(name).next().map(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    pub(crate) fn integer(&self, name: &'static str) -> Result<Option<i64>, Status> {
        let fault =
            |text| Status::bad_request(format!("strconv.ParseInt: parsing {}: invalid syntax", go::quote(text)));
        self.parameter(name).map(|text| text.parse().map_err(|_| fault(text))).transpose()
    }
}
