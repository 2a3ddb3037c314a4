//! An HTTP request, and who it is from.

use crate::{api::Api, authentication::Peer, impersonation::impersonated, viewer};
use hyper::{header, http::request::Parts};
use kadmit_api::{Status, User, go};
use percent_encoding::percent_decode_str;
use std::{borrow::Cow, sync::Arc};
use tokio::sync::Notify;

/// A request whose sender is known.
pub(crate) struct HttpRequest {
    pub(crate) head: Parts,
    pub(crate) user: Arc<User>,
    pub(crate) body: Vec<u8>,
    /// Closes its connection.
    pub(crate) hang_up: Arc<Notify>,
    query: Vec<(String, String)>,
}

impl HttpRequest {
    pub(crate) fn authenticated(api: &Api, head: Parts, peer: &Peer, hang_up: Arc<Notify>) -> Result<Self, Status> {
        let query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let mut http = Self { head, user: Arc::default(), body: Vec::new(), hang_up, query };
        http.user = api.authenticator.user(&api.server, peer, http.token())?;
        if let Some(user) = impersonated(&api.server, &http)? {
            http.user = Arc::new(user);
        }
        Ok(http)
    }

    fn token(&self) -> Option<&str> {
        if let Some((scheme, token)) = self.header(header::AUTHORIZATION.as_str()).split_once(' ')
            && scheme.eq_ignore_ascii_case("bearer")
            && !token.is_empty()
        {
            return Some(token);
        }
        if self.head.uri.path() == viewer::PATH { self.parameter("token") } else { None }
    }

    pub(crate) fn path(&self) -> Cow<'_, str> {
        percent_decode_str(self.head.uri.path()).decode_utf8_lossy()
    }

    /// The choices of the `Accept` header, each with its parameters, from the most wanted to the least.
    pub(crate) fn accepted(&self) -> Vec<&str> {
        let mut choices: Vec<&str> = self.header("accept").split(',').collect();
        choices.sort_by(|one, other| quality(other).total_cmp(&quality(one)).then(stars(one).cmp(&stars(other))));
        choices
    }

    /// The first header of that name; empty if there is none.
    pub(crate) fn header(&self, name: &str) -> &str {
        self.headers(name).next().unwrap_or_default()
    }

    pub(crate) fn headers<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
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

fn quality(choice: &str) -> f32 {
    match choice.split(';').find_map(|parameter| parameter.trim().strip_prefix("q=")) {
        Some(number) => number.parse().unwrap_or_default(),
        None => 1.0,
    }
}

/// Of two choices of one quality, the more exact is preferred.
fn stars(choice: &str) -> usize {
    choice.matches('*').count()
}
