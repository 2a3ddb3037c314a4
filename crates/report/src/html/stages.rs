//! A trace as the viewer's list of stages.

use super::lines::{self, LineView};
use crate::trace::is_idle;
use kadmit_admission::{Entry, Outcome, Reason, Skip, Stage, Trace};
use kadmit_analysis::story::{Moment, Story};
use serde::Serialize;

/// A trace, played back.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct TraceView {
    /// Each comes before its children.
    pub(super) stages: Vec<StageView>,
    /// The object before any stage: as it was sent or, for a patch, as it was stored.
    input: Vec<LineView>,
    /// The object after the last stage, as a diff against `input`.
    output: Vec<LineView>,
    patch: Option<Vec<LineView>>,
    old_object: Option<Vec<LineView>>,
    second_round: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct StageView {
    name: String,
    stage: Stage,
    round: u8,
    depth: usize,
    pub(super) outcome: StageOutcome,
    /// Whether it is left out of the list, unless the reader asks for all.
    is_idle: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    expression: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    reasons: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    warnings: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refusal: Option<String>,
    /// The mutators whose values it replaces or removes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    overwrites: Vec<String>,
    /// The whole object as a diff, if the stage itself changes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    lines: Option<Vec<LineView>>,
}

/// An [`Outcome`], with those cases told apart in which the request goes on although something is wrong.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum StageOutcome {
    Passed,
    Changed,
    Skipped,
    Refused,
    /// It sent a warning.
    Warned,
    /// A validation is false, and its binding only audits.
    Audited,
    /// It ended in an error, and its `failurePolicy` is `Ignore`.
    FailedOpen,
    /// A webhook matches, and there is nothing to ask in its place.
    NotEvaluated,
}

impl TraceView {
    pub(super) fn of(trace: &Trace) -> Self {
        let mut stages = Vec::new();
        let mut input = Vec::new();
        let mut current = Vec::new();
        Story::watched(trace, &mut |story| {
            let Some(moment) = story.moments.last() else {
                input = lines::of_story(story);
                current.clone_from(&input);
                return;
            };
            let mut stage = StageView::of(moment, enclosing(&story.moments));
            if !moment.edits.is_empty() {
                let changed = lines::of_story(story);
                stage.lines = Some(lines::diff(&current, &changed));
                current = changed;
            }
            stages.push(stage);
        });

        Self {
            stages,
            output: lines::diff(&input, &current),
            input,
            patch: trace.patch.as_deref().map(lines::of_value),
            old_object: trace.old_object.as_deref().map(lines::of_value),
            second_round: trace.second_round.clone(),
        }
    }
}

impl StageView {
    fn of(moment: &Moment, parent: Option<&Entry>) -> Self {
        let entry = moment.entry;
        let mut expression = None;
        let mut reasons = Vec::new();
        for reason in &entry.reasons {
            match reason {
                Reason::Expression(source) => expression = Some(source.clone()),
                other => reasons.push(other.to_string()),
            }
        }

        let mut overwrites: Vec<String> = Vec::new();
        for name in moment.edits.iter().flat_map(|edit| &edit.overwrites) {
            if !overwrites.iter().any(|known| known == name) {
                overwrites.push((*name).to_owned());
            }
        }

        Self {
            name: entry.name.clone(),
            stage: entry.stage,
            round: entry.round,
            depth: moment.depth,
            outcome: outcome(entry, parent),
            is_idle: is_left_out(moment),
            expression,
            reasons,
            warnings: entry.warnings.clone(),
            refusal: entry.refusal.as_ref().map(|status| status.message.clone()),
            overwrites,
            lines: None,
        }
    }
}

/// The entry that encloses the last moment's.
fn enclosing<'a>(moments: &[Moment<'a>]) -> Option<&'a Entry> {
    let depth = moments.last()?.depth;
    if depth == 0 {
        return None;
    }
    moments.iter().rfind(|moment| moment.depth < depth).map(|moment| moment.entry)
}

fn outcome(entry: &Entry, parent: Option<&Entry>) -> StageOutcome {
    // The trace has a false validation as refused, whatever its binding makes of that.
    let is_let_through = entry.stage == Stage::Rule && parent.is_some_and(|it| it.outcome != Outcome::Refused);
    match entry.outcome {
        Outcome::Refused if !is_let_through => StageOutcome::Refused,
        Outcome::Changed => StageOutcome::Changed,
        _ if entry.walk().any(|inner| inner.skip() == Some(&Skip::NotEvaluated)) => StageOutcome::NotEvaluated,
        _ if entry.walk().any(has_failed_open) => StageOutcome::FailedOpen,
        _ if entry.walk().any(|inner| !inner.warnings.is_empty()) => StageOutcome::Warned,
        _ if entry.walk().any(|inner| inner.outcome == Outcome::Refused) => StageOutcome::Audited,
        Outcome::Skipped => StageOutcome::Skipped,
        Outcome::Passed | Outcome::Refused => StageOutcome::Passed,
    }
}

fn has_failed_open(entry: &Entry) -> bool {
    entry.reasons.iter().any(|reason| {
        matches!(
            reason,
            Reason::CallFailureIgnored(_) | Reason::Skipped(Skip::ErrorIgnored(_) | Skip::MatchConditionError(_))
        )
    })
}

/// Users' own webhooks and policies are always listed, and so are the server's main stages.
fn is_left_out(moment: &Moment) -> bool {
    match moment.entry.stage {
        Stage::Webhook | Stage::Policy | Stage::Binding | Stage::Rule => false,
        Stage::Mutating | Stage::Validating | Stage::Authorization => is_idle(moment.entry),
        _ => moment.depth > 0 && is_idle(moment.entry),
    }
}
