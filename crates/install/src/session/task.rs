//! An installer's requests about one object, which become one step.

use super::{Item, stored};
use crate::{InstallStep, Installer, ObjectRole};
use kadmit_api::{Access, Object, Status, User, view::metadata};
use kadmit_scenario::Target;
use kadmit_server::{ApiRequest, Response, Server};
use serde_json::json;

/// The task has kept the refusal.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Refused;

pub(crate) struct Task<'a> {
    pub(crate) server: &'a Server,
    pub(crate) item: &'a Item,
    user: &'a User,
    installer: Installer,
    traced: bool,
    before: Option<Object>,
    /// The write or the refusal that decides the step.
    deciding: Option<(Option<ApiRequest>, Response)>,
    warnings: Vec<String>,
    not_evaluated: Vec<String>,
    notes: Vec<String>,
}

impl<'a> Task<'a> {
    pub(super) fn new(server: &'a Server, item: &'a Item, user: &'a User, installer: Installer, traced: bool) -> Self {
        Self {
            server,
            item,
            user,
            installer,
            traced,
            before: stored(server, item),
            deciding: None,
            warnings: Vec::new(),
            not_evaluated: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Reads the live object.
    pub(crate) fn get(&mut self) -> Result<Option<Object>, Refused> {
        if metadata(&self.item.object).name().is_empty() {
            return Err(self.refuse(400, "resource name may not be empty"));
        }
        let (request, response) = self.ask(ApiRequest::get(&self.item.object));
        match response.code {
            200 => Ok(Some(response.body)),
            404 => Ok(None),
            _ => self.decide(request, response).map(Some),
        }
    }

    /// Sends the write that the step is about.
    pub(crate) fn send(&mut self, request: ApiRequest) -> Result<Object, Refused> {
        let (request, response) = self.ask(request);
        self.decide(request, response)
    }

    /// As [`Self::send`], for a write whose refusal with that reason, such as `AlreadyExists`, the installer expects.
    pub(crate) fn send_unless(&mut self, request: ApiRequest, expected: &str) -> Result<(), Refused> {
        let (request, response) = self.ask(request);
        if response.status().is_some_and(|status| status.reason == expected) {
            return Ok(());
        }
        self.decide(request, response).map(drop)
    }

    /// Sends a request of which the installer only warns if it is refused.
    pub(crate) fn send_or_warn(&mut self, request: ApiRequest, purpose: &str) -> Option<Object> {
        let (_, response) = self.ask(request);
        if !response.is_allowed() {
            self.warn(format!("failed to {purpose}: {}", response.message()));
        }
        response.into_result().ok()
    }

    /// Deletes the object, and leaves its dependents to the garbage collector.
    pub(crate) fn delete_request(&self) -> ApiRequest {
        ApiRequest::delete(&self.item.object).delete_options(json!({"propagationPolicy": "Background"}))
    }

    /// Refuses a user who may not use that verb on the object's resource as a whole, such as `list` or `watch`.
    pub(crate) fn permit(&mut self, verb: &str) -> Result<(), Refused> {
        let resource = self.item.resource;
        self.authorize(verb, resource.group, resource.name).map_err(|status| self.refuse_as_unauthorized(status))
    }

    /// What the server would say to that verb on a resource in the object's namespace.
    pub(crate) fn authorize(&self, verb: &str, group: &str, resource: &str) -> Result<(), Status> {
        let namespace = metadata(&self.item.object).namespace();
        self.server.permit(self.user, &Access { verb, group, resource, namespace, ..Access::default() })
    }

    pub(crate) fn refuse_as_unauthorized(&mut self, status: Status) -> Refused {
        self.deciding = Some((None, Response::refused_by("authorization", status)));
        Refused
    }

    /// The installer's own refusal.
    pub(crate) fn refuse(&mut self, code: u16, message: impl Into<String>) -> Refused {
        let status = Status::new(code, "", message);
        self.deciding = Some((None, Response::refused_by(&self.installer.to_string(), status)));
        Refused
    }

    pub(crate) fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    /// Sends a request as the installer, without letting it decide the step.
    pub(crate) fn ask(&mut self, request: ApiRequest) -> (ApiRequest, Response) {
        let request = request.user(self.user.clone()).user_agent(self.installer.program());
        let response = self.server.handle(request.clone().traced(self.traced));
        self.not_evaluated.extend(response.not_evaluated.iter().cloned());
        self.notes.extend(response.notes.iter().cloned());
        (request, response)
    }

    /// Makes an answer that of the step.
    pub(crate) fn decide(&mut self, request: ApiRequest, response: Response) -> Result<Object, Refused> {
        let outcome = if response.is_allowed() { Ok(response.body.clone()) } else { Err(Refused) };
        self.deciding = Some((Some(request), response));
        outcome
    }

    pub(super) fn into_step(self, outcome: Result<(), Refused>) -> InstallStep {
        let verb = match (&self.deciding, &self.before) {
            (None, _) => "unchanged",
            (_, None) => "create",
            (_, Some(_)) => "update",
        };
        let live = || Response::allowed(self.before.clone().unwrap_or_default());
        let (request, response) = self.deciding.clone().unwrap_or_else(|| (None, live()));
        let mut after = None;
        if outcome.is_ok() {
            // Only the answer has a name that the server has made up.
            let is_generated = metadata(&self.item.object).name().is_empty();
            after = if is_generated { Some(response.body.clone()) } else { stored(self.server, self.item) };
        }
        InstallStep {
            target: Target::new(verb, &self.item.object),
            role: self.item.role,
            manifest: self.item.manifest,
            request,
            response,
            is_served: true,
            before: self.before,
            after,
            rollout: None,
            warnings: self.warnings,
            not_evaluated: self.not_evaluated,
            notes: self.notes,
            server_at_refusal: None,
        }
    }
}

/// The step of an object whose kind the installer does not find.
pub(super) fn unserved(
    target: Target,
    role: ObjectRole,
    manifest: Option<usize>,
    installer: Installer,
    hints: Vec<String>,
) -> InstallStep {
    let message = format!("no matches for kind {:?} in version {:?}", target.kind, target.api_version);
    let mut response = Response::refused_by(&installer.to_string(), Status::new(404, "NotFound", message));
    response.notes = hints;
    InstallStep {
        target,
        role,
        manifest,
        request: None,
        response,
        is_served: false,
        before: None,
        after: None,
        rollout: None,
        warnings: Vec::new(),
        not_evaluated: Vec::new(),
        notes: Vec::new(),
        server_at_refusal: None,
    }
}
