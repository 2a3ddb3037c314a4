//! The sentences that every format of the report shares.

use crate::terminal::count;
use kadmit_analysis::{
    check::{Check, Checked},
    diagnosis::Diagnosis,
};
use kadmit_install::ObjectRole;
use kadmit_scenario::Target;

/// Such as `Deployment shop/web`.
pub(crate) fn name(target: &Target) -> String {
    let slash = if target.namespace.is_empty() { "" } else { "/" };
    format!("{} {}{slash}{}", target.kind, target.namespace, target.name)
}

/// Such as `1 of 3 pods, refused by ResourceQuota`.
pub(super) fn headline(object: &Checked, diagnosis: &Diagnosis) -> String {
    let mut refused = refused_by(diagnosis);
    if diagnosis.is_in_doubt {
        refused.push_str(", but perhaps only for what the state lacks");
    }
    match (&object.rollout, object.target.verb) {
        (Some(rollout), _) if rollout.has_stalled() => {
            format!("the update stalls at {} of {}, {refused}", rollout.created, count(rollout.wanted, "pod"))
        }
        (Some(rollout), _) => format!("{} of {}, {refused}", rollout.created, count(rollout.wanted, "pod")),
        (None, verb @ ("update" | "delete")) if diagnosis.is_from_server => format!("{verb} {refused}"),
        (None, _) => refused,
    }
}

pub(super) fn next_pod_headline(diagnosis: &Diagnosis) -> String {
    format!("it keeps its pods, but the next one would be {}", refused_by(diagnosis))
}

fn refused_by(diagnosis: &Diagnosis) -> String {
    if diagnosis.denied_by.is_empty() {
        "refused".to_owned()
    } else {
        format!("refused by {}", diagnosis.denied_by.join(" > "))
    }
}

/// What stands in the place of a file and line for an object that is not in the manifests.
pub(super) fn origin(check: &Check, object: &Checked) -> String {
    match object.role {
        ObjectRole::Removed => "no longer in the release".to_owned(),
        _ => format!("sent by {}", check.installer),
    }
}

/// Where the real installer gives up, if it does.
pub(super) fn stop(check: &Check) -> Option<String> {
    let moment = check.stop?;
    let unreached = check.objects.iter().filter(|object| object.is_written() && !object.is_reached).count();
    let rest = if unreached == 0 {
        String::new()
    } else {
        format!("; kadmit went on with {} more", count(unreached, "object"))
    };
    Some(format!("{} stops {moment}{rest}", check.installer))
}

/// A diagnosis's causes, the refusals behind it and its hints, a line each.
pub(super) fn details(diagnosis: &Diagnosis) -> Vec<String> {
    let mut lines = vec![diagnosis.message.clone()];
    lines.extend(diagnosis.causes.iter().map(|cause| format!("cause: {cause}")));
    lines.extend(diagnosis.further.iter().map(|further| format!("then: {}", further.message)));
    lines.extend(diagnosis.hints.iter().map(|hint| format!("hint: {hint}")));
    lines
}

/// What qualifies the verdict without changing it.
pub(super) fn remarks(check: &Check) -> Vec<String> {
    let mut remarks = Vec::new();
    if check.is_what_if {
        remarks.push(crate::WHAT_IF.to_owned());
    }
    if !check.installer.is_recorded() {
        remarks.push(format!("{} is modelled from its source, and was not recorded", check.installer));
    }
    remarks.extend(stop(check));
    remarks.extend(check.inert.iter().map(ToString::to_string));
    remarks.extend(
        check.doubts.assumed_allowed.iter().map(|name| format!("the webhook {name} is assumed to allow everything")),
    );
    remarks
}
