//! Finds the place of what keeps a server from starting, since the server's own words name none.

use crate::{
    overrides::Overrides,
    read::{Node, Place, Problem},
    server_spec::{ServerSpec, StartError},
};
use kadmit_admission::{StartupCause, StartupError, flags::Flags};
use kadmit_api::view::{List, read};
use kadmit_server::{Config, Server};
use serde_json::Value;

impl ServerSpec {
    /// Starts a server that holds nothing yet, and has no way to webhooks.
    pub fn start(&self, overrides: &Overrides) -> Result<Server, Problem> {
        let config = self.config(overrides).map_err(|error| self.problem(error, overrides))?;
        Server::start(config).map_err(|error| self.problem(error, overrides))
    }

    /// A failure to start, as a problem at the place that caused it. A flag of the command line has no place.
    pub fn problem(&self, error: impl Into<StartError>, overrides: &Overrides) -> Problem {
        let error = match error.into() {
            StartError::Input(problem) => return problem,
            StartError::Refused(error) => error,
        };
        let place = match &error.cause {
            StartupCause::Flags => self.flag_place(&error, overrides),
            StartupCause::AdmissionConfiguration => self.configuration(overrides).map(|node| node.place),
            // A plugin that has no entry was turned on by a flag, and misses its configuration.
            StartupCause::Plugin(name) => {
                self.plugin_place(name, overrides).or_else(|| self.flag_place(&error, overrides))
            }
            StartupCause::Constraint(index) => self.constraints_place(overrides).map(|place| place.index(*index)),
        };

        let message = format!("the server refuses to start: {error}");
        let problem = match place {
            Some(place) => place.problem(message),
            None => Problem::new(message),
        };
        problem.hints(error.hints)
    }

    fn constraints_place(&self, overrides: &Overrides) -> Option<Place> {
        if overrides.constraints.is_some() {
            return overrides.constraints_place.clone();
        }
        Some(self.place.as_ref()?.key("chain"))
    }

    fn configuration(&self, overrides: &Overrides) -> Option<Node> {
        let Ok(Some(written)) = self.admission_configuration(overrides) else { return None };
        Some(written.node)
    }

    fn plugin_place(&self, name: &str, overrides: &Overrides) -> Option<Place> {
        let configuration = self.configuration(overrides)?;
        let entries: List<&Value> = read(&configuration.value, "plugins");
        let index = entries.iter().position(|entry| read::<&str>(entry, "name") == name)?;
        Some(configuration.place.key("plugins").index(index))
    }

    /// The flag with which the scenario's flags first give this refusal. Flags may repeat and contradict each other, so
    /// it is found by starting servers with fewer of them.
    fn flag_place(&self, error: &StartupError, overrides: &Overrides) -> Option<Place> {
        let release = self.release(overrides);
        let gives_the_refusal = |last: usize| {
            let flags = Flags::parse(&self.flags[..=last], release);
            let started = flags.and_then(|flags| Server::start(Config { release, flags, ..Config::default() }));
            started.is_err_and(|other| other == *error)
        };
        let indexes: Vec<usize> = (0..self.flags.len()).collect();
        let index = indexes.get(indexes.partition_point(|last| !gives_the_refusal(*last)))?;
        Some(self.place.as_ref()?.key("flags").index(*index))
    }
}
