//! The recent traces, as a page for a browser.

use crate::{
    options::Exchange,
    respond::{self, HttpResponse},
};
use hyper::header::{CACHE_CONTROL, HeaderValue, REFERRER_POLICY, X_FRAME_OPTIONS};
use kadmit_report::{Output, html::Html};
use kadmit_secrets::Secrets;
use kadmit_server::Server;
use parking_lot::Mutex;
use std::{collections::VecDeque, sync::Arc};

/// The one path that takes the token from its query, since a browser sends no header of the user's.
pub(crate) const PATH: &str = "/kadmit/traces";
const KEPT: usize = 50;

/// Newest first.
#[derive(Default)]
pub(crate) struct Viewer(Mutex<VecDeque<Arc<Exchange>>>);

impl Viewer {
    pub(crate) fn keep(&self, exchange: Arc<Exchange>) {
        // It is freed after the lock is.
        let _oldest = {
            let mut recent = self.0.lock();
            recent.push_front(exchange);
            recent.remove(KEPT)
        };
    }

    pub(crate) fn page(&self, server: &Server, shows_secrets: bool) -> HttpResponse {
        let recent = self.0.lock().clone();
        if recent.is_empty() {
            let text = "No write has been traced yet. Send one, and load this page again.\n";
            return respond::whole(200, respond::TEXT, text);
        }

        let mut html = Html::default();
        html.add_scenario("Recent requests", "The newest comes first.", server, server.notes());
        for kept in &recent {
            let Exchange { target, response } = &**kept;
            html.add_response(target, response);
        }

        let secrets = if shows_secrets { &Secrets::shown() } else { server.secrets() };
        let mut page = respond::whole(200, "text/html; charset=utf-8", Output::from(html).render(secrets));
        for (name, value) in [(CACHE_CONTROL, "no-store"), (REFERRER_POLICY, "no-referrer"), (X_FRAME_OPTIONS, "DENY")]
        {
            page.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        page
    }
}
