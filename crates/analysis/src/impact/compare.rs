//! Sends one probe to both servers, and keeps what differs.

use super::{
    outcome::{Affected, Effect},
    probe::{Probe, ProbeKind, Sent},
};
use crate::{
    diff::{Difference, EARLIER_REQUEST, Pair, anonymous},
    unknown::UnknownCause,
};
use kadmit_api::{Object, ObjectRef, RefusalKind, View, views::core_v1::Pod};
use kadmit_scenario::{Description, Target, stable};
use kadmit_server::Server;

/// One request's two answers.
pub struct Examined {
    pub(super) owner: ObjectRef,
    pub(super) target: Target,
    pub(super) observed: Option<Observed>,
    /// Whether it is refused already without the change.
    pub(super) was_refused: bool,
    pub(super) is_newly_allowed: bool,
    /// For a logged write that is admitted without the change, the server's answer.
    pub(super) admitted: Option<Object>,
    /// Whether it stands for something that runs, and is refused with the change and without it.
    pub(super) is_refused_already: bool,
    pub(super) unknowns: Vec<UnknownCause>,
}

/// A difference, with the means to find its causes.
pub(super) struct Observed {
    pub(super) affected: Affected,
    pub(super) probe: Probe,
}

impl Observed {
    pub(super) fn severity(&self) -> (bool, Effect) {
        (!self.affected.is_idle, self.affected.effect)
    }
}

/// Traces cost more than the requests do, so only a request whose answers differ is sent again for them.
pub(super) fn examine(servers: Pair<&Server>, probe: Probe, owner: &ObjectRef) -> Option<Examined> {
    let copies = servers.map(|server| probe.prepare(server));
    let servers =
        Pair { from: copies.from.as_ref().unwrap_or(servers.from), to: copies.to.as_ref().unwrap_or(servers.to) };
    let send =
        |traced: bool| Some(Pair { from: probe.send(servers.from, traced)?, to: probe.send(servers.to, traced)? });
    let sent = send(false)?;
    let was_allowed = sent.from.response.is_allowed();
    let is_allowed = sent.to.response.is_allowed();

    let mut affected = None;
    if was_allowed && !is_allowed {
        affected = Some(refusal(&sent.to));
    } else if was_allowed && warning_or_change(&sent, &probe.kind).is_some() {
        affected = warning_or_change(&send(true)?, &probe.kind);
    }
    let mut unknowns = unknowns(&sent);
    if has_redacted_image(&sent.to) {
        unknowns.push(UnknownCause::RedactedInput(owner.clone()));
    }
    let is_logged = matches!(probe.kind, ProbeKind::Logged { .. });
    let is_refused_already = !was_allowed && !is_allowed && !probe.is_idle && !is_logged;
    let observed = affected.map(|affected| Affected { probe: probe.kind.clone(), is_idle: probe.is_idle, ..affected });
    Some(Examined {
        owner: owner.clone(),
        target: sent.to.target,
        observed: observed.map(|affected| Observed { affected, probe }),
        was_refused: !was_allowed,
        is_newly_allowed: !was_allowed && is_allowed,
        is_refused_already,
        admitted: if is_logged && was_allowed { Some(sent.from.response.body) } else { None },
        unknowns,
    })
}

fn refusal(sent: &Sent) -> Affected {
    let mut rule = sent.response.denied_by().to_vec();
    // A policy's binding usually has the policy's name.
    rule.dedup();
    if let Some(status) = sent.response.status()
        && matches!(status.grounds.kind, RefusalKind::QuotaExceeded(_))
    {
        rule.extend(status.grounds.sources.first().map(|quota| quota.name.clone()));
    }
    let message = stable::text(sent.response.message(), &sent.target);
    Affected { effect: Effect::Refused, rule: rule.join(" > "), messages: vec![message], ..Affected::default() }
}

fn warning_or_change(sent: &Pair<Sent>, kind: &ProbeKind) -> Option<Affected> {
    let responses = sent.map(|sent| &sent.response);
    let target = &sent.to.target;
    let mut difference = Difference::default();
    difference.compare_warnings(target, responses);
    difference.warnings.retain(|warning| warning.added);
    if *kind == ProbeKind::NextPod {
        difference.compare_objects(target, Pair { from: &anonymous(responses.from), to: &anonymous(responses.to) });
    } else if responses.from.body != responses.to.body {
        difference.compare_objects(target, responses);
    }

    // No request has come before. The two servers have read the stored object with other defaults.
    for field in difference.fields.iter_mut().filter(|field| field.by == EARLIER_REQUEST) {
        field.by = "defaulting".to_owned();
    }

    let (effect, rule) = match difference.warnings.first() {
        Some(warning) => (Effect::Warned, warning.by.clone()),
        None => (Effect::Changed, difference.fields.first()?.by.clone()),
    };
    let messages = difference.warnings.into_iter().map(|warning| warning.text).collect();
    Some(Affected { effect, rule, messages, fields: difference.fields, ..Affected::default() })
}

/// A webhook that was there before counts too. The change may refuse what it adds, and a refusal without the change
/// may be only for want of that.
fn unknowns(sent: &Pair<Sent>) -> Vec<UnknownCause> {
    let response = &sent.to.response;
    let mut unknowns: Vec<UnknownCause> = response.not_evaluated.iter().cloned().map(UnknownCause::Webhook).collect();
    if response.is_allowed() {
        let new_notes = response.notes.iter().filter(|note| !sent.from.response.notes.contains(note));
        unknowns.extend(new_notes.cloned().map(UnknownCause::NotModelled));
    }
    unknowns
}

fn has_redacted_image(sent: &Sent) -> bool {
    let spec = Pod::of(sent.request.body()).spec();
    let mut containers = spec.containers().iter().chain(spec.init_containers());
    containers.any(|container| container.image().contains(Description::STAND_IN))
}
