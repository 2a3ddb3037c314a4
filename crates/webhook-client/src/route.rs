//! Where one webhook's reviews go.

use kadmit_api::{
    View,
    go::{self, quote},
    views::admissionregistration_v1::WebhookClientConfig,
};
use serde_json::Value;
use std::str::FromStr;
use url::{Host, Url};

/// `NAME=URL`: the webhook of that name is served at that URL.
#[derive(Clone, Debug)]
pub struct Route {
    pub(crate) webhook: String,
    pub(crate) url: Url,
    /// Whether the URL stops at its port, and so leaves the path to the webhook's configuration.
    is_bare: bool,
}

impl FromStr for Route {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (webhook, written) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("write NAME=URL")?;
        let url = Url::parse(written).map_err(|why| format!("{written:?} is no URL: {why}"))?;
        match url.scheme() {
            "http" if !is_loopback(&url) => Err("plain HTTP is for loopback only: use https".to_owned()),
            "http" | "https" => {
                Ok(Self { webhook: webhook.to_owned(), is_bare: url.path() == "/" && !written.ends_with('/'), url })
            }
            _ => Err("the URL must begin with https:// or http://".to_owned()),
        }
    }
}

impl Route {
    /// The way to the `url` of a webhook's own configuration, which must be on loopback.
    pub(crate) fn configured(webhook: &str, client_config: &Value) -> Result<Self, String> {
        let client_config = WebhookClientConfig::of(client_config);
        let Some(url) = client_config.url() else {
            return Err(format!("kadmit reaches no Service, such as {}", quote(client_config.service().name())));
        };
        let url = Url::parse(url).map_err(|why| why.to_string())?;
        if url.scheme() != "https" || !is_loopback(&url) {
            return Err("kadmit calls webhooks only at loopback addresses".to_owned());
        }
        Ok(Self { webhook: webhook.to_owned(), url, is_bare: false })
    }

    /// The name that the certificate must have and the path to post to, which are those that the real server would use.
    pub(crate) fn identity(&self, client_config: &Value) -> (String, String) {
        let client_config = WebhookClientConfig::of(client_config);
        let service = client_config.service();
        let configured_url = client_config.url().and_then(|url| url.parse::<Url>().ok());
        let host = match service.present() {
            Some(service) => format!("{}.{}.svc", service.name(), service.namespace()),
            None => configured_url.as_ref().unwrap_or(&self.url).host_str().unwrap_or_default().to_owned(),
        };
        let path = match service.path().or(configured_url.as_ref().map(Url::path)) {
            Some(configured) if self.is_bare && !configured.is_empty() => configured,
            _ => self.url.path(),
        };
        // Go's client cleans the path, on which envtest relies: its URLs have two slashes after the port.
        let segments = path.split('/').filter(|segment| !segment.is_empty());
        (host, format!("/{}", go::join(segments, "/")))
    }
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}
