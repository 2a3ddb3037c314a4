//! The binary, run as its users run it.

#[cfg(unix)]
mod argocd;
mod causes;
mod check;
mod diff;
mod docs;
mod escaping;
mod explain;
mod impact;
mod init;
mod input;
mod installs;
#[cfg(target_os = "linux")]
mod limits;
mod lint;
mod live;
mod references;
mod run;
mod secrets;
mod state;
mod stored;
mod unknown;
mod untested;

use serde_json::Value;
use std::{path::Path, process::Command};
use tempfile::TempDir;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const HEADER: &str = "apiVersion: kadmit/v1\nkind: Scenario\n";
const POD: &str =
    "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {containers: [{name: app, image: 'app:1'}]}}";

#[derive(Debug, PartialEq)]
struct Ran {
    status: i32,
    out: String,
    err: String,
}

/// A folder of the test's own, in which kadmit runs.
struct Folder(TempDir);

fn kadmit(folder: impl AsRef<Path>, arguments: &[&str]) -> Ran {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kadmit"));
    command.current_dir(folder).args(arguments);
    finish(command)
}

fn finish(mut command: Command) -> Ran {
    command.env("COLUMNS", "120").env_remove("RUST_LOG").env_remove("CLICOLOR_FORCE");
    let output = command.output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code().unwrap_or_else(|| panic!("kadmit was killed: {err}")), out, err }
}

/// A mutating webhook for new pods, as an entry of `given`.
fn webhook(name: &str, more: &str) -> String {
    format!(
        "  - {{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, \
         metadata: {{name: {name}}}, webhooks: [{{name: {name}, \
         rules: [{{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [pods]}}], \
         clientConfig: {{service: {{namespace: hooks, name: server, path: /mutate}}}}, admissionReviewVersions: [v1], \
         sideEffects: None, {more}}}]}}\n"
    )
}

/// A policy with one validation and a binding that denies, as entries of `given`.
fn policy(name: &str, resource: &str, validation: &str) -> String {
    format!(
        "  - {{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, \
         metadata: {{name: {name}}}, spec: {{matchConstraints: {{resourceRules: [{{apiGroups: [''], \
         apiVersions: [v1], operations: [CREATE, UPDATE], resources: [{resource}]}}]}}, \
         validations: [{validation}]}}}}\n  \
         - {{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, \
         metadata: {{name: {name}}}, spec: {{policyName: {name}, validationActions: [Deny]}}}}\n"
    )
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(TempDir::new().unwrap());
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    /// `line` is split at its spaces.
    fn run(&self, line: &str) -> Ran {
        kadmit(self.0.path(), &line.split(' ').collect::<Vec<_>>())
    }
}

impl Ran {
    /// Asserts the exit status, and that each text is in one of the two outputs.
    #[track_caller]
    fn ends(self, status: i32, texts: &[&str]) -> Self {
        assert_eq!(self.status, status, "{}{}", self.out, self.err);
        for text in texts {
            assert!(
                self.out.contains(text) || self.err.contains(text),
                "{text:?} is not in:\n{}{}",
                self.out,
                self.err
            );
        }
        self
    }

    /// Asserts that no text is in either output.
    #[track_caller]
    fn lacks(self, texts: &[&str]) -> Self {
        for text in texts {
            assert!(!self.out.contains(text) && !self.err.contains(text), "{text:?} is in:\n{}{}", self.out, self.err);
        }
        self
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }
}
