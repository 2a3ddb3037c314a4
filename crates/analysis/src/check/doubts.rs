//! Follows an install, and collects all that could have changed its outcome and was out of reach.

use crate::{
    diagnosis::Diagnosis,
    simulation::{Needs, Simulation},
    unknown::{Doubts, UnknownCause, Unknowns},
};
use kadmit_api::{
    ObjectRef, RefusalKind, Status, User,
    decode::{Location, Step},
    view::metadata,
};
use kadmit_install::{InstallRequest, InstallStep, Installation};

pub(super) struct DoubtCollector<'a> {
    simulation: &'a Simulation,
    user: &'a User,
    unknowns: Unknowns,
    needs: Needs<'a>,
}

impl<'a> DoubtCollector<'a> {
    /// It must see the server before the install.
    pub(super) fn new(simulation: &'a Simulation, release: &'a InstallRequest) -> Self {
        let mut unknowns = Unknowns::default();
        unknowns.extend(simulation.gaps(&release.namespaces()));
        for manifest in &release.manifests {
            let own = metadata(&manifest.node.value).namespace();
            let namespace = if own.is_empty() { &release.namespace } else { own };
            if simulation.covers("pods", namespace) && simulation.has_lost_its_pods(&manifest.node.value, namespace) {
                unknowns.add(UnknownCause::NoPods(namespace.to_owned()), None);
            }
        }
        if simulation.server.flags().last("authorization-config").is_some()
            && simulation.has_other_authorizer(&release.user)
        {
            unknowns.add(UnknownCause::Authorizer(release.user.username.clone()), None);
        }
        Self { simulation, user: &release.user, unknowns, needs: Needs::new(simulation) }
    }

    /// `index` is the step's place among the report's objects, if it has one.
    pub(super) fn add_step(&mut self, step: &InstallStep, index: Option<usize>, diagnosis: Option<&mut Diagnosis>) {
        self.needs.add_write(&step.target);
        let has_roles = self.needs.require_roles(self.user, &step.target.namespace);
        let rollout = step.rollout.as_ref();
        for webhook in step.not_evaluated.iter().chain(rollout.into_iter().flat_map(|it| &it.not_evaluated)) {
            self.unknowns.add(UnknownCause::Webhook(webhook.clone()), index);
        }
        if let Some(diagnosis) = diagnosis {
            diagnosis.is_in_doubt = !self.does_refusal_stand(step, index, has_roles);
            return;
        }
        for note in step.notes.iter().chain(rollout.into_iter().flat_map(|it| &it.doubts)) {
            self.unknowns.add(UnknownCause::NotModelled(note.clone()), index);
        }
    }

    pub(super) fn finish(mut self, installation: &Installation, assumed_allowed: &[String]) -> Doubts {
        for (resource, namespace) in &installation.looked_up {
            if *resource != "namespaces" {
                self.needs.require(resource, namespace);
            }
        }
        self.unknowns.extend(self.needs.into_unknowns());
        self.unknowns.extend(installation.gaps.iter().cloned().map(UnknownCause::Installer));
        self.unknowns.finish(self.simulation.failed_calls(), assumed_allowed)
    }

    /// Whether the real cluster would refuse too, whatever it has that the state lacks.
    fn does_refusal_stand(&mut self, step: &InstallStep, index: Option<usize>, has_roles: bool) -> bool {
        if !step.is_served {
            return self.needs.require_definition(&step.target.api_version);
        }
        let of_pod = step.rollout.as_ref().and_then(|rollout| rollout.refused());
        let response = of_pod.map_or(&step.response, |attempt| &attempt.response);
        let Some(status) = response.status() else { return true };

        if of_pod.is_none() && response.denied_by() == ["authorization"] {
            if self.simulation.has_other_authorizer(self.user) {
                self.unknowns.add(UnknownCause::Authorizer(self.user.username.clone()), index);
                return false;
            }
            return has_roles;
        }
        let object = ObjectRef::new(&step.target.kind, &step.target.namespace, &step.target.name);
        let is_update = step.before.is_some() && (step.request.is_some() || of_pod.is_some());
        if is_update && self.simulation.is_redacted(&object) && may_follow_from_redaction(&object, status) {
            self.unknowns.add(UnknownCause::Redacted(object), index);
            return false;
        }
        self.needs.require_grounds(status, &step.target.namespace)
    }
}

/// A value that a dump has removed looks changed. That can conflict with its owner, break a rule that it is immutable,
/// or start a rollout for which quota has no room.
fn may_follow_from_redaction(object: &ObjectRef, status: &Status) -> bool {
    let is_data = |field: &Location| matches!(field.0.first(), Some(Step::Key(key)) if key.starts_with("data"));
    match status.grounds.kind {
        RefusalKind::InvalidFields if object.kind == "Secret" => status.grounds.fields.iter().all(is_data),
        RefusalKind::InvalidFields | RefusalKind::QuotaExceeded(_) => true,
        _ => status.code == 409,
    }
}
