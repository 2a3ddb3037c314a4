//! Lets a pod stay on a failing node for a while, where it would otherwise be evicted at once.
//!
//! Upstream: `plugin/pkg/admission/defaulttolerationseconds`.

use kadmit_admission::{About, Cluster, Phase, Plugin, Registration, Request, Setup, Verdict, flags::parse_integer};
use kadmit_api::views::core_v1::{Pod, PodMut, Toleration};
use serde_json::json;
use std::sync::Arc;

/// The DefaultTolerationSeconds plugin.
pub const DEFAULT_TOLERATION_SECONDS: Registration = Registration {
    name: "DefaultTolerationSeconds",
    about: About {
        purpose: "Lets a pod stay for five minutes on a node that is not ready or unreachable.",
        reads: "`--default-not-ready-toleration-seconds` and `--default-unreachable-toleration-seconds`.",
        changes: "A pod's `tolerations`, unless it already tolerates those taints.",
        refuses: "",
    },
    start: |setup| Ok(Arc::new(DefaultTolerationSeconds::new(setup))),
};

/// Each taint with its seconds.
struct DefaultTolerationSeconds([(&'static str, i64); 2]);

impl DefaultTolerationSeconds {
    fn new(setup: &Setup) -> Self {
        let seconds = |flag: &str| setup.flags.get(flag).and_then(|text| parse_integer(text).ok()).unwrap_or(300);
        Self([
            ("node.kubernetes.io/not-ready", seconds("default-not-ready-toleration-seconds")),
            ("node.kubernetes.io/unreachable", seconds("default-unreachable-toleration-seconds")),
        ])
    }
}

impl Plugin for DefaultTolerationSeconds {
    fn name(&self) -> &str {
        DEFAULT_TOLERATION_SECONDS.name
    }

    fn phases(&self) -> &[Phase] {
        &[Phase::Mutating]
    }

    fn mutate(&self, request: &mut Request, _: &dyn Cluster) -> Verdict {
        if !request.writes() || !request.is::<Pod>() {
            return Ok(());
        }
        for (taint, seconds) in self.0 {
            let is_about = |it: Toleration| [taint, ""].contains(&it.key()) && ["NoExecute", ""].contains(&it.effect());
            if request.view::<Pod>().spec().tolerations().iter().any(is_about) {
                continue;
            }
            request.because(format_args!("the pod says nothing of the taint `{taint}`"));
            if let Some(mut pod) = request.edit::<PodMut>() {
                let toleration =
                    json!({"effect": "NoExecute", "key": taint, "operator": "Exists", "tolerationSeconds": seconds});
                pod.spec().tolerations().push(toleration);
            }
        }
        Ok(())
    }
}
