//! Sends one probe to both servers, and keeps what differs.

use super::{
    outcome::{Affected, Effect},
    probe::{Probe, ProbeKind, Sent},
};
use crate::{
    diff::{Difference, Pair, anonymous},
    unknown::UnknownCause,
};
use kadmit_api::{ObjectRef, RefusalKind};
use kadmit_scenario::{Target, stable};
use kadmit_server::Server;

/// One request's two answers.
pub struct Examined {
    pub(super) owner: ObjectRef,
    pub(super) target: Target,
    pub(super) observed: Option<Observed>,
    /// Whether it is refused already without the change.
    pub(super) was_refused: bool,
    pub(super) is_newly_allowed: bool,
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
    let unknowns = if was_allowed { unknowns(&sent) } else { Vec::new() };
    let observed = affected.map(|affected| Affected { probe: probe.kind.clone(), is_idle: probe.is_idle, ..affected });
    Some(Examined {
        owner: owner.clone(),
        target: sent.to.target,
        observed: observed.map(|affected| Observed { affected, probe }),
        was_refused: !was_allowed,
        is_newly_allowed: !was_allowed && is_allowed,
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

    let (effect, rule) = match difference.warnings.first() {
        Some(warning) => (Effect::Warned, warning.by.clone()),
        None => (Effect::Changed, difference.fields.first()?.by.clone()),
    };
    let messages = difference.warnings.into_iter().map(|warning| warning.text).collect();
    Some(Affected { effect, rule, messages, fields: difference.fields, ..Affected::default() })
}

/// A webhook that was there before counts too, since the change may refuse what it adds.
fn unknowns(sent: &Pair<Sent>) -> Vec<UnknownCause> {
    let response = &sent.to.response;
    let mut unknowns: Vec<UnknownCause> = response.not_evaluated.iter().cloned().map(UnknownCause::Webhook).collect();
    if response.is_allowed() {
        let new_notes = response.notes.iter().filter(|note| !sent.from.response.notes.contains(note));
        unknowns.extend(new_notes.cloned().map(UnknownCause::NotModelled));
    }
    unknowns
}
