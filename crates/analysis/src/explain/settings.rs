//! The settings without which a refusal would not be one.

use super::{
    Cause, CauseKind,
    trial::{Trial, namespace_of},
};
use kadmit_api::{
    ObjectRef, RefusalKind,
    decode::Step,
    view::{Stored, metadata, metadata_mut, read},
    views::core_v1::{LimitRange, Namespace},
};
use kadmit_server::Server;
use serde_json::Value;

/// Each plugin that takes its orders from a namespace, with the labels or annotations that give them.
const NAMESPACE_SETTINGS: [(&str, &[&str]); 3] = [
    ("PodSecurity", &["pod-security.kubernetes.io/enforce"]),
    ("PodNodeSelector", &["scheduler.alpha.kubernetes.io/node-selector"]),
    ("PodTolerationRestriction", &["scheduler.alpha.kubernetes.io/tolerationsWhitelist"]),
];

/// A stored object with one setting taken away, and the sentence for the setting as it is.
struct Alternative {
    object: Value,
    sentence: String,
}

pub(super) fn causes(trial: &Trial) -> Vec<Cause> {
    let server = trial.replay.server;
    let mut alternatives = of_namespace(trial);
    for source in &trial.refusal.status.grounds.sources {
        alternatives.extend(failing_open(trial, source));
        alternatives.extend(without_limits(server, source));
    }

    let mut causes = Vec::new();
    for Alternative { object, sentence } in alternatives {
        let fork = server.fork();
        fork.assume(object);
        if trial.is_gone_from(&trial.refusals_on(&fork)) {
            causes.push(CauseKind::Setting.of(sentence));
        }
    }
    causes.extend(of_admission_configuration(trial));
    causes.extend(of_privileged_flag(trial));
    causes
}

/// The webhook, policy or binding that has broken down, set to let requests through when it does.
fn failing_open(trial: &Trial, source: &ObjectRef) -> Option<Alternative> {
    let refusal = trial.refusal;
    let failure = match &refusal.status.grounds.kind {
        RefusalKind::CallFailed => "could not be called",
        RefusalKind::EvaluationError => "could not be evaluated",
        RefusalKind::MissingObject(_) => "finds no parameters",
        _ => return None,
    };
    let mut object = admission_object(trial.replay.server, source)?;
    let sentence = if source.kind.ends_with("WebhookConfiguration") {
        let name = refusal.by.get(1)?;
        let mut webhooks = object.get_mut("webhooks")?.as_array_mut()?.iter_mut();
        webhooks.find(|webhook| read::<&str>(webhook, "name") == name)?["failurePolicy"] = "Ignore".into();
        format!("{name} {failure}, and its failurePolicy in {source} is Fail")
    } else if source.kind.ends_with("Policy") {
        object["spec"]["failurePolicy"] = "Ignore".into();
        format!("{source} {failure}, and its failurePolicy is Fail")
    } else {
        *object.pointer_mut("/spec/paramRef/parameterNotFoundAction")? = "Allow".into();
        format!("{source} {failure}, and its parameterNotFoundAction is Deny")
    };
    Some(Alternative { object, sentence })
}

/// The server's message gives the limit, but not where it is written.
fn without_limits(server: &Server, source: &ObjectRef) -> Option<Alternative> {
    if source.kind != "LimitRange" {
        return None;
    }
    let mut object = Value::clone(&*server.store().get(LimitRange::RESOURCE, &source.namespace, &source.name)?);
    *object.pointer_mut("/spec/limits")? = Value::Array(Vec::new());
    Some(Alternative { object, sentence: format!("the limit is that of {source}") })
}

fn admission_object(server: &Server, source: &ObjectRef) -> Option<Value> {
    let catalog = server.catalog();
    let versions = catalog.versions().iter().filter(|version| version.group == "admissionregistration.k8s.io");
    let served = versions.flat_map(|version| &version.served).find(|it| it.resource.kind.name == source.kind)?;
    server.store().get(served.resource.qualified, "", &source.name).as_deref().cloned()
}

fn of_namespace(trial: &Trial) -> Vec<Alternative> {
    let mut alternatives = Vec::new();
    let name = namespace_of(trial.replay.target);
    let Some(namespace) = trial.replay.server.store().get(Namespace::RESOURCE, "", name) else { return alternatives };
    let own = NAMESPACE_SETTINGS.iter().filter(|(plugin, _)| trial.refusal.by == [*plugin]);
    for key in own.flat_map(|(_, keys)| *keys) {
        let (noun, value) = match (metadata(&namespace).labels().get(key), metadata(&namespace).annotations().get(key))
        {
            (Some(value), _) => ("label", value),
            (None, Some(value)) => ("annotation", value),
            (None, None) => continue,
        };
        let mut object = Value::clone(&namespace);
        metadata_mut(&mut object).labels().remove(key);
        metadata_mut(&mut object).annotations().remove(key);
        alternatives.push(Alternative { object, sentence: format!("Namespace `{name}` has the {noun} {key}={value}") });
    }
    alternatives
}

fn of_admission_configuration(trial: &Trial) -> Option<Cause> {
    let [plugin] = &trial.refusal.by[..] else { return None };
    let sentence = match trial.replay.server.fork_without_configuration(plugin) {
        Some(fork) if trial.is_gone_from(&trial.refusals_on(&fork)) => {
            format!(
                "the admission configuration of {plugin} demands this; without its entry there, the refusal is gone"
            )
        }
        None if trial.refusal.status.grounds.kind == RefusalKind::CallFailed => {
            format!(
                "the backend of {plugin} could not be called, and defaultAllow in its admission configuration is false"
            )
        }
        None if plugin == "EventRateLimit" => {
            format!("the limits are those in the admission configuration of {plugin}")
        }
        _ => return None,
    };
    Some(CauseKind::Setting.of(sentence))
}

/// The server's message says only "disallowed by cluster policy".
fn of_privileged_flag(trial: &Trial) -> Option<Cause> {
    let grounds = &trial.refusal.status.grounds;
    let privileged = Step::Key("privileged".to_owned());
    let is_about_it = grounds.fields.iter().any(|field| field.0.last() == Some(&privileged));
    let is_off = matches!(trial.replay.server.flags().switch("allow-privileged"), Ok(Some(false)));
    if grounds.kind == RefusalKind::InvalidFields && is_about_it && is_off {
        return Some(CauseKind::Setting.of("the server runs with --allow-privileged=false"));
    }
    None
}
