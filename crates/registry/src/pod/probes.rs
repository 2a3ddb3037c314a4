//! A container's probes and lifecycle hooks.
//!
//! Upstream: `pkg/apis/core/validation`.

use crate::{check::FieldCheck, formats};
use kadmit_api::{Change, Gate, Release, View, field::Path, view, views::core_v1::*};
use serde_json::Value;

/// The refusal of a sleep names the gate that allows one of zero. Case: `versions/v1-31-gates-and-apis`.
const ZERO_SLEEP_HAS_A_GATE: Change = Change::since(Release::V1_32);

const LINUX_SIGNALS: &str = "
    SIGABRT SIGALRM SIGBUS SIGCHLD SIGCLD SIGCONT SIGFPE SIGHUP SIGILL SIGINT SIGIO SIGIOT SIGKILL SIGPIPE SIGPOLL
    SIGPROF SIGPWR SIGQUIT SIGRTMAX SIGRTMAX-1 SIGRTMAX-10 SIGRTMAX-11 SIGRTMAX-12 SIGRTMAX-13 SIGRTMAX-14 SIGRTMAX-2
    SIGRTMAX-3 SIGRTMAX-4 SIGRTMAX-5 SIGRTMAX-6 SIGRTMAX-7 SIGRTMAX-8 SIGRTMAX-9 SIGRTMIN SIGRTMIN+1 SIGRTMIN+10
    SIGRTMIN+11 SIGRTMIN+12 SIGRTMIN+13 SIGRTMIN+14 SIGRTMIN+15 SIGRTMIN+2 SIGRTMIN+3 SIGRTMIN+4 SIGRTMIN+5 SIGRTMIN+6
    SIGRTMIN+7 SIGRTMIN+8 SIGRTMIN+9 SIGSEGV SIGSTKFLT SIGSTOP SIGSYS SIGTERM SIGTRAP SIGTSTP SIGTTIN SIGTTOU SIGURG
    SIGUSR1 SIGUSR2 SIGVTALRM SIGWINCH SIGXCPU SIGXFSZ";

pub(super) fn validate(container: Container, spec: PodSpec, at: Path, check: &mut FieldCheck) {
    hooks(container, spec, at, check);
    for field in ["livenessProbe", "readinessProbe", "startupProbe"] {
        if let Some(probe) = view::get(container.json(), field) {
            validate_common(probe, spec, at.child(field), check);
            validate_by_field(field, probe, at.child(field), check);
        }
    }
}

pub(super) fn hooks(container: Container, spec: PodSpec, at: Path, check: &mut FieldCheck) {
    if let Some(lifecycle) = container.lifecycle().present() {
        let at = at.child("lifecycle");
        for (field, hook) in [("postStart", lifecycle.post_start()), ("preStop", lifecycle.pre_stop())] {
            if hook.present().is_some() {
                handler(hook.json(), spec, at.child(field), check);
            }
        }
        if let Some(signal) = lifecycle.stop_signal() {
            stop_signal(signal, spec.os(), at.child("stopSignal"), check);
        }
    }
}

fn stop_signal(signal: &str, os: PodOS, at: Path, check: &mut FieldCheck) {
    match os.present().map(PodOS::name) {
        None => check.forbidden(at, "may not be set for containers with empty `spec.os.name`"),
        Some("windows") => check.one_of(at, signal, &["SIGKILL", "SIGTERM"]),
        Some("linux") => check.one_of(at, signal, &Vec::from_iter(LINUX_SIGNALS.split_whitespace())),
        Some(_) => {}
    }
}

/// The rules that all probes share.
pub(super) fn validate_common(probe: &Value, spec: PodSpec, at: Path, check: &mut FieldCheck) {
    let Some(probe) = Probe::of(probe).present() else { return };
    handler(probe.json(), spec, at, check);
    let counts = ["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"];
    check.all_non_negative(at, probe.json(), &counts);
    if let Some(seconds) = probe.termination_grace_period_seconds()
        && seconds <= 0
    {
        check.invalid(at.child("terminationGracePeriodSeconds"), seconds, "must be greater than 0");
    }
}

/// The rule of the probe in that field.
pub(super) fn validate_by_field(field: &str, probe: &Value, at: Path, check: &mut FieldCheck) {
    let Some(probe) = Probe::of(probe).present() else { return };
    if field != "readinessProbe" {
        if probe.success_threshold() != 1 {
            check.invalid(at.child("successThreshold"), probe.success_threshold(), "must be 1");
        }
    } else if let Some(seconds) = probe.termination_grace_period_seconds() {
        check.invalid(at.child("terminationGracePeriodSeconds"), seconds, "must not be set for readinessProbes");
    }
}

fn handler(handler: &Value, spec: PodSpec, handler_at: Path, check: &mut FieldCheck) {
    let mut actions = ["exec", "httpGet", "tcpSocket", "grpc", "sleep"]
        .into_iter()
        .filter_map(|field| Some((field, view::get(handler, field)?)));
    let Some((field, action)) = actions.next() else {
        return check.required(handler_at, "must specify a handler type");
    };
    let at = handler_at.child(field);
    match field {
        "exec" => check.all_given(at, action, &["command"]),
        "httpGet" => http_get(HTTPGetAction::of(action), at, check),
        "sleep" => sleep(SleepAction::of(action).seconds(), spec, at, check),
        _ => check.port_or_name(at.child("port"), view::read(action, "port")),
    }
    for (field, _) in actions {
        check.forbidden(handler_at.child(field), "may not specify more than 1 handler type");
    }
}

fn http_get(action: HTTPGetAction, at: Path, check: &mut FieldCheck) {
    check.port_or_name(at.child("port"), action.port());
    check.one_of(at.child("scheme"), action.scheme(), &["HTTP", "HTTPS"]);
    for header in action.http_headers() {
        check.format(at.child("httpHeaders"), header.name(), formats::header_name);
    }
}

fn sleep(seconds: i64, spec: PodSpec, at: Path, check: &mut FieldCheck) {
    let grace = spec.termination_grace_period_seconds().unwrap_or_default();
    let (least, rule) =
        if check.on(Gate::PodLifecycleSleepActionAllowZero) { (0, "non-negative") } else { (1, "greater than 0") };
    if seconds < least || seconds > grace {
        let advice = ". Enable AllowPodLifecycleSleepActionZeroValue feature gate for zero sleep.";
        let advice = if least > 0 && check.has(ZERO_SLEEP_HAS_A_GATE) { advice } else { "" };
        check.invalid(
            at,
            seconds,
            format!("must be {rule} and less than terminationGracePeriodSeconds ({grace}){advice}"),
        );
    }
}
