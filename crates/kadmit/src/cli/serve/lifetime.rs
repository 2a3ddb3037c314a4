//! How long a server lives: until a signal, or until its command ends.

use kadmit_scenario::read::Problem;
use std::{ffi::OsString, io, path::Path, process::ExitStatus, time::Duration};
use tokio::{
    process::Command,
    runtime::{Builder, Runtime},
    sync::mpsc,
    time::timeout,
};

/// Ctrl-C reaches the command too, which may want the server while it cleans up.
const GRACE: Duration = Duration::from_secs(3);
/// A shell's exit status for a command that a signal ended is this plus the signal's number.
const SIGNALLED: i32 = 128;

pub(super) struct Lifetime {
    runtime: Runtime,
    signals: mpsc::Receiver<i32>,
}

impl Lifetime {
    /// From now on, a signal no longer ends the process by itself.
    pub(super) fn begin() -> Result<Self, Problem> {
        Self::listen_for_signals().map_err(|error| Problem::new(format!("cannot listen for signals: {error}")))
    }

    fn listen_for_signals() -> io::Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let (sender, signals) = mpsc::channel(1);
        runtime.block_on(async { forward_signals(sender) })?;
        Ok(Self { runtime, signals })
    }

    /// Returns the exit status.
    pub(super) fn wait(mut self, command: &[OsString], kubeconfig: &Path, cache: &Path) -> Result<u8, Problem> {
        let Some((program, arguments)) = command.split_first() else {
            self.runtime.block_on(self.signals.recv());
            return Ok(0);
        };
        let status = self.runtime.block_on(async {
            let environment = [("KUBECONFIG", kubeconfig), ("KUBECACHEDIR", cache)];
            let mut child = Command::new(program).args(arguments).envs(environment).spawn()?;
            tokio::select! {
                ended = child.wait() => ended.map(exit_code),
                Some(signal) = self.signals.recv() => match timeout(GRACE, child.wait()).await {
                    Ok(ended) => ended.map(exit_code),
                    Err(_) => child.kill().await.map(|()| SIGNALLED + signal),
                },
            }
        });
        let status = status.map_err(|error| Problem::new(format!("cannot run {}: {error}", program.display())))?;
        Ok(status.try_into().unwrap_or(u8::MAX))
    }
}

#[cfg(unix)]
fn forward_signals(sender: mpsc::Sender<i32>) -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let mut signal = signal(kind)?;
        let sender = sender.clone();
        tokio::spawn(async move {
            signal.recv().await;
            sender.send(kind.as_raw_value()).await
        });
    }
    Ok(())
}

#[cfg(windows)]
fn forward_signals(sender: mpsc::Sender<i32>) -> io::Result<()> {
    let mut signal = tokio::signal::windows::ctrl_c()?;
    tokio::spawn(async move {
        signal.recv().await;
        const SIGINT: i32 = 2;
        sender.send(SIGINT).await
    });
    Ok(())
}

fn exit_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return SIGNALLED + signal;
    }
    status.code().unwrap_or(1)
}
