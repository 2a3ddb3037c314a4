//! `securityContext.procMount` must be `Default`, which masks parts of `/proc`.

use super::{Subject, Values, Violation};
use kadmit_api::{Change, Release};

const FREE_IN_USER_NAMESPACES: Change = Change::since(Release::V1_31);

pub(super) fn check(pod: &Subject) -> Option<Violation> {
    if pod.is_excused_by_user_namespace() && pod.features.has(FREE_IN_USER_NAMESPACES) {
        return None;
    }
    let mut types = Values::default();
    let containers =
        pod.containers_where(|_, context| types.add(context.proc_mount().filter(|it| *it != "Default")))?;
    Violation::of("procMount", format!("{containers} must not set securityContext.procMount to {}", types.quoted()))
}
