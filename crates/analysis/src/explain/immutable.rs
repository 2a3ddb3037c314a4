//! Which of an update's changes is the one that validation forbids. Its message often names only `spec`.

use super::{
    Cause, CauseKind,
    address::ChangeAddress,
    trial::{PlainUpdate, culprits},
    words,
};
use crate::story::Edit;
use kadmit_admission::diff;
use kadmit_api::RefusalKind;
use serde_json::Value;

pub(super) fn causes(update: &PlainUpdate) -> Vec<Cause> {
    let PlainUpdate { trial, stored, object } = update;
    // What would be refused even if it were stored already is wrong, and not merely different.
    if trial.refusal.status.grounds.kind != RefusalKind::InvalidFields || !update.is_cleared(object, object) {
        return Vec::new();
    }
    let changes = diff(stored, object);
    let edits = Edit::in_turn(&mut Value::clone(stored), &changes);
    let clears = |edits: &[&Edit]| {
        let mut object = object.clone();
        for edit in edits.iter().rev() {
            ChangeAddress::of(edit).restore(stored, &mut object);
        }
        update.is_cleared(stored, &object)
    };
    culprits(&edits, &clears).into_iter().map(sentence).collect()
}

fn sentence(edit: &Edit) -> Cause {
    let field = &edit.field;
    let change = match (&edit.change.before, &edit.change.after) {
        (Some(before), Some(after)) => {
            format!("change {field} from {} to {}", words::brief(before), words::brief(after))
        }
        (Some(before), None) => format!("remove {field}, which is {}", words::brief(before)),
        (None, Some(after)) => format!("add {field}, as {}", words::brief(after)),
        (None, None) => format!("change {field}"),
    };
    CauseKind::Immutable.of(format!("the request would {change}; without that, this refusal is gone"))
}
