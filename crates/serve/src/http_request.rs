//! An HTTP request, and who it is from.

use crate::{credentials::Credentials, viewer};
use hyper::{header, http::request::Parts};
use kadmit_api::{Status, User, go};
use percent_encoding::percent_decode_str;
use std::sync::{Arc, LazyLock};
use tokio::sync::Notify;

static ADMIN: LazyLock<Arc<User>> = LazyLock::new(|| Arc::new(User::admin()));

/// A request that has shown the token.
pub(crate) struct HttpRequest {
    pub(crate) head: Parts,
    pub(crate) user: Arc<User>,
    pub(crate) body: Vec<u8>,
    /// Closes its connection.
    pub(crate) hang_up: Arc<Notify>,
    query: Vec<(String, String)>,
}

impl HttpRequest {
    /// Service accounts' tokens are not accepted, since the key that signs them is public.
    pub(crate) fn authenticated(head: Parts, credentials: &Credentials, hang_up: Arc<Notify>) -> Result<Self, Status> {
        let query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let mut http = Self { head, user: ADMIN.clone(), body: Vec::new(), hang_up, query };
        if !http.token().is_some_and(|token| credentials.accepts(token)) {
            return Err(Status::new(401, "Unauthorized", "Unauthorized"));
        }
        if let Some(user) = http.impersonated()? {
            http.user = Arc::new(user);
        }
        Ok(http)
    }

    fn token(&self) -> Option<&str> {
        if let Some((scheme, token)) = self.header(header::AUTHORIZATION.as_str()).split_once(' ')
            && scheme.eq_ignore_ascii_case("bearer")
        {
            return Some(token);
        }
        if self.head.uri.path() == viewer::PATH { self.parameter("token") } else { None }
    }

    /// The token's own user is in `system:masters`, and so may be anyone.
    fn impersonated(&self) -> Result<Option<User>, Status> {
        let name = self.header("impersonate-user");
        if name.is_empty() {
            for header in self.head.headers.keys() {
                if header.as_str().starts_with("impersonate-") && header != "impersonate-user" {
                    return Err(Status::bad_request(format!("requested {header} without impersonating a user")));
                }
            }
            return Ok(None);
        }

        let mut user = User::impersonated(name, self.headers("impersonate-group"));
        user.uid = self.header("impersonate-uid").to_owned();
        for header in self.head.headers.keys() {
            if let Some(key) = header.as_str().strip_prefix("impersonate-extra-") {
                let key = percent_decode_str(key).decode_utf8_lossy().into_owned();
                user.extra.insert(key, self.headers(header.as_str()).map(String::from).collect());
            }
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
    pub(crate) fn boolean(&self, name: &'static str) -> Option<bool> {
        self.parameters(name).next().map(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
    }

    pub(crate) fn integer(&self, name: &'static str) -> Result<Option<i64>, Status> {
        let Some(text) = self.parameter(name) else { return Ok(None) };
        match text.parse() {
            Ok(number) => Ok(Some(number)),
            Err(_) => {
                Err(Status::bad_request(format!("strconv.ParseInt: parsing {}: invalid syntax", go::quote(text))))
            }
        }
    }
}
