//! A release's manifests and its cluster, as `check` and `diff` take them.

use super::state;
use kadmit_analysis::check::{self, Check, Input, Options};
use kadmit_scenario::{Overrides, State, Stubs, read::Problem, webhook_names};
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub(super) struct ReleaseArgs {
    /// The manifests: a file, a folder, or - for standard input. It may be given more than once
    #[arg(short, long = "filename", num_args = 1.., value_name = "PATH")]
    pub(super) files: Vec<PathBuf>,
    /// The namespace of the objects that name none
    #[arg(short, long, default_value = "default", requires = "files")]
    namespace: String,
    /// Create that namespace if the state lacks it, as Helm's option does
    #[arg(long, requires = "files")]
    create_namespace: bool,
    /// The cluster's objects, loaded without admission: see `kadmit dump-command`. It may be given more than once
    #[arg(long, value_name = "PATH", requires = "files")]
    state: Vec<PathBuf>,
    /// Replies that stand in for webhooks, as under a scenario's `stubs`. Any other webhook is not evaluated
    #[arg(long, value_name = "FILE", requires = "files")]
    stubs: Option<PathBuf>,
}

/// What those options name.
pub(super) struct Release<'a> {
    args: &'a ReleaseArgs,
    input: Input,
    stubs: Stubs,
    state: State,
}

impl ReleaseArgs {
    pub(super) fn read(&self) -> Result<Release<'_>, Problem> {
        if self.files.iter().chain(&self.state).chain(&self.stubs).filter(|path| *path == Path::new("-")).count() > 1 {
            return Err(Problem::new("standard input can be read only once"));
        }
        let input = Input::read(&self.files)?;
        let stubs = self.stubs.as_deref().map(Stubs::read).transpose()?.unwrap_or_default();
        Ok(Release { args: self, input, stubs, state: state::read(&self.state)? })
    }
}

impl Release<'_> {
    pub(super) fn options(&self) -> Options {
        let ReleaseArgs { namespace, create_namespace, state, .. } = self.args;
        Options {
            namespace: namespace.clone(),
            creates_namespace: *create_namespace,
            has_state: !state.is_empty(),
            ..Options::default()
        }
    }

    pub(super) fn check(&self, overrides: &Overrides, options: &Options) -> Result<Check, Problem> {
        let server = check::start(overrides, &self.stubs)?;
        let notes = state::load(&self.state, &server)?;
        let mut check = check::run(&server, &self.input.objects, options);
        check.notes.splice(..0, notes);
        check.notes.extend(self.stubs.strays(&webhook_names(&server)).iter().map(Problem::to_string));
        // Freeing a large cluster takes a while, and the process is about to end.
        std::mem::forget(server);
        Ok(check)
    }

    /// What reading lost.
    pub(super) fn into_warnings(self) -> Vec<Problem> {
        let warnings = [self.input.warnings, self.stubs.take_warnings(), self.state.take_warnings()].concat();
        std::mem::forget(self.state);
        warnings
    }
}
