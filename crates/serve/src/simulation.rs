//! Runs the workload controllers, the garbage collector and the kubelet on a thread, whenever the store has changed.

use crate::{api::Api, options::STACK_SIZE};
use kadmit_scenario::Target;
use kadmit_workloads::{Attempt, Controllers, Options, PodLifecycle};
use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::{self, Thread},
    time::{Duration, Instant},
};

/// How often what was refused is tried again.
const RETRY: Duration = Duration::from_secs(2);

/// The simulation ends when this is dropped.
pub(crate) struct Simulation {
    thread: Thread,
    is_stopped: Arc<AtomicBool>,
}

impl Simulation {
    pub(crate) fn start(api: Arc<Api>) -> io::Result<Self> {
        let is_stopped = Arc::new(AtomicBool::new(false));
        let flag = is_stopped.clone();
        let handle = thread::Builder::new().stack_size(STACK_SIZE).spawn(move || run(&api, &flag))?;
        Ok(Self { thread: handle.thread().clone(), is_stopped })
    }
}

impl Drop for Simulation {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::Relaxed);
        self.thread.unpark();
    }
}

fn run(api: &Api, is_stopped: &AtomicBool) {
    let options = Options {
        pods: PodLifecycle::AllRun,
        traced: api.options.observer.is_some(),
        root_certificate: api.credentials.certificate.clone(),
        audit: None,
    };
    let mut controllers = Controllers::new(&api.server, options);
    let this_thread = thread::current();
    api.server.store().watch(Box::new(move |_| {
        this_thread.unpark();
        true
    }));

    controllers.resync();
    let mut retried = Instant::now();
    while !is_stopped.load(Ordering::Relaxed) {
        controllers.settle();
        if retried.elapsed() >= RETRY {
            controllers.retry();
            retried = Instant::now();
        }
        for mut attempt in controllers.take_news() {
            api.show(target(&attempt), &mut attempt.response);
        }
        thread::park_timeout(RETRY);
    }
}

fn target(attempt: &Attempt) -> Target {
    Target {
        subresource: attempt.subresource.to_owned(),
        user: attempt.request.sender().username.clone(),
        ..Target::new(attempt.verb, &attempt.subject)
    }
}
