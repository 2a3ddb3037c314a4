//! How long a server lives: until a signal, or until its command ends.

use kadmit_scenario::read::Problem;
use std::{ffi::OsString, io, path::Path, process::ExitStatus, time::Duration};
use tokio::{
    process::{Child, Command},
    runtime::{Builder, Runtime},
    sync::mpsc,
    time::timeout,
};

/// The signal reaches the command too, which may want the server while it cleans up.
const GRACE: Duration = Duration::from_secs(3);
/// A shell's exit status for a command that a signal ended is this plus the signal's number.
const SIGNALLED: i32 = 128;

pub(in crate::cli) struct Lifetime {
    runtime: Runtime,
    signals: mpsc::Receiver<i32>,
}

impl Lifetime {
    /// From now on, a signal no longer ends the process by itself.
    pub(super) fn begin() -> Result<Self, Problem> {
        Self::listen_for_signals(ends_on_hangup())
    }

    /// As [`Self::begin`], but SIGHUP does whatever it did.
    #[cfg(unix)]
    pub(in crate::cli) fn until_terminated() -> Result<Self, Problem> {
        Self::listen_for_signals(false)
    }

    fn listen_for_signals(with_hangup: bool) -> Result<Self, Problem> {
        let problem = |error| Problem::new(format!("cannot listen for signals: {error}"));
        let runtime = Builder::new_current_thread().enable_all().build().map_err(problem)?;
        let (sender, signals) = mpsc::channel(1);
        runtime.block_on(async { forward_signals(sender, with_hangup) }).map_err(problem)?;
        Ok(Self { runtime, signals })
    }

    pub(in crate::cli) fn wait_for_signal(mut self) {
        self.runtime.block_on(self.signals.recv());
    }

    /// Returns the exit status.
    pub(super) fn wait(mut self, command: &[OsString], kubeconfig: &Path, cache: &Path) -> Result<u8, Problem> {
        let Some((program, arguments)) = command.split_first() else {
            self.wait_for_signal();
            return Ok(0);
        };
        let status = self.runtime.block_on(async {
            let environment = [("KUBECONFIG", kubeconfig), ("KUBECACHEDIR", cache)];
            let mut child = Command::new(program).args(arguments).envs(environment).spawn()?;
            tokio::select! {
                ended = child.wait() => ended.map(exit_code),
                Some(signal) = self.signals.recv() => {
                    pass_on(signal, &child);
                    match timeout(GRACE, child.wait()).await {
                        Ok(ended) => ended.map(exit_code),
                        Err(_) => child.kill().await.map(|()| SIGNALLED + signal),
                    }
                }
            }
        });
        let status = status.map_err(|error| Problem::new(format!("cannot run {}: {error}", program.display())))?;
        Ok(status.try_into().unwrap_or(u8::MAX))
    }
}

/// It does not under `nohup`, which has SIGHUP ignored. Safe Rust cannot ask about that, but a child inherits it, and
/// so survives the signal.
fn ends_on_hangup() -> bool {
    cfg!(unix) && !std::process::Command::new("sh").args(["-c", "kill -HUP $$"]).status().is_ok_and(|it| it.success())
}

/// A terminal sends SIGINT to the command itself, and a second one may tell that to skip its cleaning up.
#[cfg(unix)]
fn pass_on(signal: i32, child: &Child) {
    use rustix::process::{Pid, Signal, kill_process};
    if let Some(signal) = Signal::from_named_raw(signal)
        && signal != Signal::INT
        && let Some(process) = child.id().and_then(|id| Pid::from_raw(id.cast_signed()))
    {
        // It may have ended just now.
        let _ = kill_process(process, signal);
    }
}

#[cfg(windows)]
fn pass_on(_signal: i32, _child: &Child) {}

#[cfg(unix)]
fn forward_signals(sender: mpsc::Sender<i32>, with_hangup: bool) -> io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut kinds = vec![SignalKind::interrupt(), SignalKind::terminate()];
    if with_hangup {
        kinds.push(SignalKind::hangup());
    }
    for kind in kinds {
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
fn forward_signals(sender: mpsc::Sender<i32>, _with_hangup: bool) -> io::Result<()> {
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
