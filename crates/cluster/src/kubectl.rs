//! `kubectl proxy`, which adds the user's credentials to each request. It listens on a socket in a folder that only the
//! user can open. `kubectl create --raw` would not do, since it sends no `Content-Type`, which webhooks demand.

use crate::api::Api;
use kadmit_scenario::read::Problem;
use std::{
    io::{BufRead, BufReader},
    process::{Child, Command, Stdio},
    sync::Arc,
};
use tempfile::TempDir;

/// What a connection may send. kubectl refuses any other method.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Only GET.
    Reading,
    /// POST too, for reviews.
    CallingWebhooks,
}

/// The way to one cluster, until it is dropped.
pub struct Connection {
    pub(crate) context: String,
    pub(crate) api: Arc<Api>,
    proxy: Child,
    _folder: TempDir,
}

impl Connection {
    /// Starts kubectl. Its own messages, and the prompts of a credential plugin, go to standard error.
    pub fn open(context: &str, purpose: Purpose) -> Result<Self, Problem> {
        let failed = |error: std::io::Error| Problem::new(format!("cannot prepare to read the cluster: {error}"));
        let folder = private_folder().map_err(failed)?;
        let socket = folder.path().join("api");
        let api = Arc::new(Api::new(socket.clone()).map_err(failed)?);
        let refused = if purpose == Purpose::Reading { "^(POST|PUT|PATCH|DELETE)$" } else { "^(PUT|PATCH|DELETE)$" };

        let mut command = kubectl(context);
        command.args(["proxy", "--reject-methods", refused, "--unix-socket"]).arg(&socket);
        let mut proxy = command.stdout(Stdio::piped()).spawn().map_err(cannot_run)?;
        // It prints one line once it listens.
        let has_started = proxy.stdout.as_mut().is_some_and(|out| BufReader::new(out).lines().next().is_some());
        let connection = Self { context: context.to_owned(), api, proxy, _folder: folder };
        if !has_started {
            let problem = Problem::new(format!("kubectl cannot use the context {context:?}"));
            return Err(problem.hint("`kubectl config get-contexts` lists the contexts"));
        }
        Ok(connection)
    }

    /// The context's own namespace.
    pub(crate) fn default_namespace(&self) -> Result<String, Problem> {
        let query = ["config", "view", "--minify", "--output=jsonpath={.contexts[0].context.namespace}"];
        let output = kubectl(&self.context).args(query).output().map_err(cannot_run)?;
        let name = String::from_utf8_lossy(&output.stdout).trim().to_owned();
        Ok(if name.is_empty() { "default".to_owned() } else { name })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        let _ = self.proxy.kill();
        let _ = self.proxy.wait();
    }
}

fn private_folder() -> std::io::Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
    builder.prefix("kadmit-").tempdir()
}

fn kubectl(context: &str) -> Command {
    let mut command = Command::new("kubectl");
    command.arg(format!("--context={context}"));
    command
}

fn cannot_run(error: std::io::Error) -> Problem {
    Problem::new(format!("cannot run kubectl: {error}"))
        .hint("--context reads a cluster through the kubectl on the PATH")
}
