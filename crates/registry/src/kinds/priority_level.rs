//! PriorityLevelConfigurations, which share out the server's concurrency.
//!
//! Upstream: `pkg/apis/flowcontrol/validation`, `pkg/registry/flowcontrol/prioritylevelconfiguration`.

use crate::{
    check::{FieldCheck, METADATA, SPEC, TERSE_MESSAGES, quoted},
    rules::{GenerationRule, Rules, keep_metadata},
};
use kadmit_api::{
    Change, Editor, Features, Gate, Release, Resource, View,
    field::Path,
    names,
    view::metadata_mut,
    views::{flowcontrol_v1::*, flowcontrol_v1beta2 as v1beta2},
};
use serde_json::Value;

/// Levels lend and borrow, the exempt one has settings, and shares are nominal. Case: `versions/flow-control-1-24`.
const LEVELS_LEND: Change = Change::since(Release::V1_29);

const DEFAULT_SHARES: i64 = 30;
const MOST_QUEUES: i64 = 10_000_000;
const MOST_HASH_BITS: f64 = 60.0;
/// `v1beta3` cannot tell no shares from unset ones, so an annotation does.
const KEEPS_ZERO: &str = "flowcontrol.k8s.io/v1beta3-preserve-zero-concurrency-shares";

pub(super) static RULES: Rules = Rules {
    generation: GenerationRule::Spec,
    default,
    prepare_status: |object, old, _| keep_metadata(object, old),
    validate,
    validate_status: super::flow_schema::validate_status,
    convert,
    ..Rules::NONE
};

fn default(object: &mut Value, features: &Features) {
    let is_v1beta3 = is_v1beta3(object);
    let level = PriorityLevelConfiguration::of(object);
    let keeps_zero = level.metadata().annotations().contains_key(KEEPS_ZERO);
    let shares = level.spec().limited().nominal_concurrency_shares();
    if is_v1beta3 && keeps_zero {
        mark_zero(object, shares == Some(0));
    }

    let mut level = PriorityLevelConfigurationMut::of(object);
    let mut spec = level.spec();
    if let Some(mut exempt) = spec.exempt().present() {
        exempt.nominal_concurrency_shares().or(0);
        exempt.lendable_percent().or(0);
    }
    let Some(mut limited) = spec.limited().present() else { return };
    if features.has(LEVELS_LEND) {
        limited.lendable_percent().or(0);
        if shares.is_none() || shares == Some(0) && is_v1beta3 && !keeps_zero {
            limited.nominal_concurrency_shares().set(DEFAULT_SHARES);
        }
    } else {
        v1beta2::LimitedPriorityLevelConfigurationMut::of(limited.json())
            .assured_concurrency_shares()
            .or(DEFAULT_SHARES);
    }

    if let Some(mut queuing) = limited.limit_response().queuing().present() {
        queuing.hand_size().or(8);
        queuing.queues().or(64);
        queuing.queue_length_limit().or(50);
    }
}

fn convert(object: &mut Value, to: &Resource, _: &Features) {
    let shares = PriorityLevelConfiguration::of(object).spec().limited().nominal_concurrency_shares();
    if to.version == "v1beta3" || is_v1beta3(object) {
        mark_zero(object, to.version == "v1beta3" && shares == Some(0));
    }
}

fn is_v1beta3(object: &Value) -> bool {
    PriorityLevelConfiguration::of(object).api_version().ends_with("/v1beta3")
}

fn mark_zero(object: &mut Value, is_zero: bool) {
    if is_zero {
        metadata_mut(object).annotations().insert(KEEPS_ZERO, "");
    } else {
        metadata_mut(object).annotations().remove(KEEPS_ZERO);
    }
}

fn validate(object: &Value, old: Option<&Value>, check: &mut FieldCheck) {
    let level = PriorityLevelConfiguration::of(object);
    let name = level.metadata().name();
    let spec = level.spec();
    check.metadata(object, names::dns_subdomain);
    if check.has(LEVELS_LEND) && !is_v1beta3(object) && level.metadata().annotations().contains_key(KEEPS_ZERO) {
        check.forbidden(METADATA.child("annotations"), format!("annotation '{KEEPS_ZERO}' is forbidden"));
    }
    if (name == "exempt") != (spec.type_() == "Exempt") {
        let formerly = "type must be 'Exempt' if and only if name is 'exempt'";
        let why = check.since(TERSE_MESSAGES, "must be 'Exempt' if and only if `name` is 'exempt'", formerly);
        check.invalid(SPEC.child("type"), spec.type_(), why);
    }

    match spec.type_() {
        "Exempt" => validate_exempt(spec, check),
        "Limited" => validate_limited(spec, old, check),
        other => check.not_supported(SPEC.child("type"), other, &["Exempt", "Limited"]),
    }
    if departs_from_mandatory(name, spec) {
        let exception = if name == "exempt" && check.has(LEVELS_LEND) { " except the 'spec.exempt' field" } else { "" };
        check.invalid(SPEC, quoted(spec.json()), format!("spec of '{name}'{exception} must equal the fixed value"));
    }
}

fn validate_exempt(spec: PriorityLevelConfigurationSpec, check: &mut FieldCheck) {
    if spec.limited().present().is_some() {
        check.forbidden(SPEC.child("limited"), "must be nil if the type is not Limited");
    }
    if let Some(shares @ ..0) = spec.exempt().nominal_concurrency_shares() {
        check.invalid(SPEC.child("exempt.nominalConcurrencyShares"), shares, "must be a non-negative integer");
    }
    check.between(SPEC.child("exempt.lendablePercent"), spec.exempt().lendable_percent(), 0, 100);
}

fn validate_limited(spec: PriorityLevelConfigurationSpec, old: Option<&Value>, check: &mut FieldCheck) {
    if spec.exempt().present().is_some() {
        check.forbidden(SPEC.child("exempt"), "must be nil if the type is Limited");
    }
    let at = SPEC.child("limited");
    let Some(limited) = spec.limited().present() else {
        return check.required(at, "must not be empty when type is Limited");
    };

    let shares_at = at.child(check.since(LEVELS_LEND, "nominalConcurrencyShares", "assuredConcurrencyShares"));
    let old_shares = old.and_then(|old| shares(PriorityLevelConfiguration::of(old).spec().limited()));
    let may_be_zero = check.on(Gate::ZeroLimitedNominalConcurrencyShares) || old_shares == Some(0);
    match shares(limited) {
        Some(shares @ ..0) if may_be_zero => check.invalid(shares_at, shares, "must be a non-negative integer"),
        Some(shares @ ..=0) if !may_be_zero => check.invalid(shares_at, shares, "must be positive"),
        _ => {}
    }

    limit_response(limited.limit_response(), at.child("limitResponse"), check);
    check.between(at.child("lendablePercent"), limited.lendable_percent(), 0, 100);
    if let Some(percent @ ..0) = limited.borrowing_limit_percent() {
        check.invalid(at.child("borrowingLimitPercent"), percent, "if specified, must be a non-negative integer");
    }
}

fn shares(limited: LimitedPriorityLevelConfiguration) -> Option<i64> {
    let assured =
        v1beta2::LimitedPriorityLevelConfiguration::of(limited.present()?.json()).assured_concurrency_shares();
    limited.nominal_concurrency_shares().or(Some(assured))
}

fn limit_response(response: LimitResponse, at: Path, check: &mut FieldCheck) {
    let queuing_at = at.child("queuing");
    match (response.type_(), response.queuing().present()) {
        ("Reject", None) => {}
        ("Reject", Some(_)) => check.forbidden(queuing_at, "must be nil if limited.limitResponse.type is not Limited"),
        ("Queue", None) => check.required(queuing_at, "must not be empty if limited.limitResponse.type is Limited"),
        ("Queue", Some(queuing)) => validate_queuing(queuing, queuing_at, check),
        (other, _) => check.not_supported(at.child("type"), other, &["Queue", "Reject"]),
    }
}

fn validate_queuing(queuing: QueuingConfiguration, at: Path, check: &mut FieldCheck) {
    let queues = queuing.queues();
    let hand = queuing.hand_size();
    if queuing.queue_length_limit() <= 0 {
        check.invalid(at.child("queueLengthLimit"), queuing.queue_length_limit(), "must be positive");
    }
    if queues <= 0 {
        check.invalid(at.child("queues"), queues, "must be positive");
    } else if queues > MOST_QUEUES {
        check.invalid(at.child("queues"), queues, format!("must not be greater than {MOST_QUEUES}"));
    }
    if hand <= 0 {
        check.invalid(at.child("handSize"), hand, "must be positive");
    } else if hand > queues {
        check.invalid(at.child("handSize"), hand, format!("should not be greater than queues ({queues})"));
    } else if (queues as f64).log2() * hand as f64 > MOST_HASH_BITS {
        let bits = format!("required entropy bits of deckSize {queues} and handSize {hand}");
        check.invalid(at.child("handSize"), hand, format!("{bits} should not be greater than {MOST_HASH_BITS}"));
    }
}

/// The server cannot do without two levels, and fixes their specs.
fn departs_from_mandatory(name: &str, spec: PriorityLevelConfigurationSpec) -> bool {
    let limited = spec.limited();
    match name {
        "exempt" => spec.type_() != "Exempt" || limited.present().is_some(),
        "catch-all" => {
            spec.type_() != "Limited"
                || spec.exempt().present().is_some()
                || shares(limited) != Some(5)
                || limited.lendable_percent().unwrap_or(0) != 0
                || limited.borrowing_limit_percent().is_some()
                || limited.limit_response().type_() != "Reject"
                || limited.limit_response().queuing().present().is_some()
        }
        _ => false,
    }
}
