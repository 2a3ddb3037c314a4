//! Reads and validates the `DeleteOptions` of a request.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/apis/meta/v1/validation`.

use super::scope::RequestScope;
use kadmit_admission::{Cluster, Verdict};
use kadmit_api::{
    Change, Editor, Gate, Kind, Release, Status, View, decode,
    field::Errors,
    schema::Struct,
    views::meta_v1::{DeleteOptions, DeleteOptionsMut},
};
use serde_json::{Value, json};

/// Options that do not decode are the client's fault. Case: `versions/v1-35-request-oddities`.
const BAD_OPTIONS_ARE_400: Change = Change::since(Release::V1_35);

const JOB_WARNING: &str = "child pods are preserved by default when jobs are deleted; set \
    propagationPolicy=Background to remove them or set propagationPolicy=Orphan to suppress this warning";

impl RequestScope<'_> {
    pub(super) fn read_options(&self, mut options: Value) -> Result<Value, Status> {
        let schema = Struct::named("meta/v1.DeleteOptions").expect("the table has it");
        if let Some(error) = decode::decode(&mut options, schema, self.server.features().release()).errors.first() {
            let is_bad_request = self.server.features().has(BAD_OPTIONS_ARE_400);
            return Err(if is_bad_request {
                Status::bad_request(error.to_string())
            } else {
                Status::bare(error.to_string())
            });
        }
        if self.sent.dry_run {
            DeleteOptionsMut::of(&mut options).dry_run().set(json!(["All"]));
        }

        self.validate_options(DeleteOptions::of(&options))?;
        Ok(options)
    }

    fn validate_options(&self, options: DeleteOptions) -> Verdict {
        let mut errors = Errors::default();
        if let Some(policy) = options.propagation_policy() {
            if options.orphan_dependents().is_some() {
                errors.invalid(
                    "propagationPolicy",
                    policy,
                    "orphanDependents and deletionPropagation cannot be both set",
                );
            }
            if !["Foreground", "Background", "Orphan"].contains(&policy) {
                errors.not_supported("propagationPolicy", policy, &["Foreground", "Background", "Orphan", "nil"]);
            }
        } else if options.orphan_dependents().is_none() && self.parent.resource.qualified == "jobs.batch" {
            self.journal.warn(JOB_WARNING);
        }
        if options.dry_run().iter().any(|value| value != "All") {
            errors.not_supported("dryRun", options.dry_run().json().clone(), &["All"]);
        }
        if self.is_unsafe(options) {
            for field in ["propagationPolicy", "orphanDependents", "gracePeriodSeconds", "preconditions"] {
                if !options.json()[field].is_null() {
                    let why = format!("cannot be set together with .{field}");
                    errors.invalid("ignoreStoreReadErrorWithClusterBreakingPotential", true, why);
                }
            }
        }
        let kind = Kind { group: "meta.k8s.io", version: "v1", name: "DeleteOptions" };
        if errors.is_empty() { Ok(()) } else { Err(Status::invalid(&kind, "", &errors, self.server.features())) }
    }

    /// Whether it asks to remove an object that cannot be read from storage.
    pub(super) fn is_unsafe(&self, options: DeleteOptions) -> bool {
        options.ignore_store_read_error_with_cluster_breaking_potential() == Some(true)
            && self.server.features().on(Gate::AllowUnsafeMalformedObjectDeletion)
    }
}
