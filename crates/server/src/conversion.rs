//! Asks a definition's conversion webhook for an object in another version. Such a resource is stored in its storage
//! version, and converted on each read. Where nothing stands in for the webhook, only `apiVersion` changes, with a
//! note.
//!
//! Upstream: `staging/src/k8s.io/apiextensions-apiserver/pkg/apiserver/conversion`.

use crate::{Served, Server};
use kadmit_admission::{Call, Cluster, Journal, Reply, http_error, webhook_url};
use kadmit_api::{
    Kind, Object, View,
    go::quote,
    go_json,
    view::{self, read},
    views::admissionregistration_v1::WebhookClientConfig,
};
use kadmit_registry::custom::WebhookConversion;
use serde_json::Value;
use std::{sync::Arc, time::Duration};

const TIMEOUT: Duration = Duration::from_secs(30);

impl Server {
    /// A stored object as a client of `served` reads it. Only a conversion webhook can fail.
    pub fn read_as(&self, served: &Served, stored: &Object, journal: &Journal) -> Result<Object, String> {
        let Some(conversion) = served.webhook_conversion() else { return Ok(served.convert(stored, self.features())) };
        let release = self.release();
        let mut object = Value::clone(stored);
        conversion.prune(&mut object, release);
        conversion.fill_defaults(&mut object);

        let api_version = served.resource.api_version();
        if read::<&str>(&object, "apiVersion") != api_version {
            object = self.convert_by_webhook(conversion, &object, &api_version, journal)?;
            conversion.prune(&mut object, release);
        }
        Ok(Arc::new(object))
    }

    /// The object as it is to be stored.
    pub(crate) fn in_storage_version(
        &self,
        conversion: WebhookConversion,
        object: &Value,
        journal: &Journal,
    ) -> Result<Object, String> {
        let mut converted = self.convert_by_webhook(conversion, object, &conversion.storage_version(), journal)?;
        conversion.prune(&mut converted, self.release());
        Ok(Arc::new(converted))
    }

    /// The object in another `apiVersion`, neither pruned nor defaulted.
    pub(crate) fn convert_by_webhook(
        &self,
        conversion: WebhookConversion,
        object: &Value,
        api_version: &str,
        journal: &Journal,
    ) -> Result<Value, String> {
        let own: &str = read(object, "apiVersion");
        if own == api_version {
            return Ok(object.clone());
        }
        if !conversion.has_version(own) {
            return Err(format!("request to convert CR from an invalid group/version: {own}"));
        }

        let name = conversion.name();
        let review = conversion.review(object, api_version, &self.new_uid());
        let call = Call { webhook: name, client_config: conversion.client_config(), timeout: TIMEOUT, review: &review };
        let reply = self.webhooks.send(&[call]).pop().unwrap_or(Reply::Unreachable);
        if !reply.was_called() {
            journal.note(format!("the conversion webhook of {name} is not called: only apiVersion changes"));
            let mut relabelled = object.clone();
            relabelled["apiVersion"] = api_version.into();
            return Ok(relabelled);
        }

        journal.because(format_args!("the conversion webhook is asked to turn {own} into {api_version}"));
        let converted = match read_answer(&call, reply) {
            Ok(answer) => WebhookConversion::converted(&review, &answer, self.features()),
            Err(why) => Err(format!("failed: {why}")),
        };
        let (group, version) = Kind::split(own);
        converted.map_err(|why| format!("conversion webhook for {group}/{version}, Kind={} {why}", view::kind(object)))
    }
}

/// The review in a reply, or why the call counts as failed.
fn read_answer(call: &Call, reply: Reply) -> Result<Value, String> {
    let url = webhook_url(WebhookClientConfig::of(call.client_config), call.timeout);
    let failed = |why: &str| format!("Post {}: {why}", quote(&url));
    let (code, content_type, body) = match reply {
        Reply::Answered { after, .. } if after >= call.timeout => return Err(failed("context deadline exceeded")),
        Reply::Answered { code, content_type, body, .. } => (code, content_type, body),
        Reply::Failed(why) => return Err(failed(&why)),
        Reply::Unreachable | Reply::NotEvaluated => return Err(failed("connection refused")),
    };
    if let Some(why) = http_error(code, &content_type, &body) {
        return Err(why);
    }
    if body.is_empty() {
        return Err(format!("0-length response with status code: {code} and content type: {content_type}"));
    }
    let answer = go_json::parse(&body).map_err(|why| format!("couldn't get version/kind; json parse error: {why}"))?;
    crate::limits::check_patched_size(&answer)?;
    Ok(answer)
}
