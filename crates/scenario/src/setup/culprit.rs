//! Finds what was written wrongly when a server refuses to start, since the server's own words name no place.

use super::{Overrides, ServerSpec};
use crate::read::{Place, Problem};
use kadmit_admission::flags::{Flags, StartupError};
use kadmit_api::go::quote;
use kadmit_server::{Config, Server};

impl ServerSpec {
    /// A refusal to start, as a problem at the place that caused it. A flag of the command line has none.
    pub fn problem(&self, error: &StartupError, overrides: &Overrides) -> Problem {
        let place = if error.message.contains("chain's constraints") {
            self.constraint(&error.message, overrides)
        } else if error.message.starts_with("failed to") && error.message.contains(" admission: ") {
            self.configuration(&error.message, overrides).or_else(|| self.flag(error, overrides))
        } else {
            self.flag(error, overrides)
        };
        let message = format!("the server refuses to start: {error}");
        place.map_or_else(|| Problem::new(&message), |it| it.problem(&message)).hints(error.hints.iter().cloned())
    }

    /// The first constraint that has the unknown name, or that moves a plugin of the cycle.
    fn constraint(&self, message: &str, overrides: &Overrides) -> Option<Place> {
        let (constraints, place) = match &overrides.constraints {
            Some(constraints) => (constraints, overrides.constraints_place.clone()?),
            None => (&self.constraints, self.place.as_ref()?.key("chain")),
        };
        let index = constraints.iter().position(|it| {
            let mut names = it.before.iter().chain(&it.after).chain([&it.plugin]);
            names.any(|name| message.contains(&format!("{name:?}"))) || message.contains(&format!(" {} ->", it.plugin))
        });
        Some(index.map_or(place.clone(), |index| place.index(index)))
    }

    /// The entry of the plugin that did not start, or the whole of a configuration that was not read.
    fn configuration(&self, message: &str, overrides: &Overrides) -> Option<Place> {
        let (_, own, later) = self.flags(overrides).ok()?;
        let (config, _) = self.admission_config(&own, &later).ok()??;
        let mut names = config.value["plugins"].as_array().into_iter().flatten().map(|it| it["name"].as_str());
        match names.position(|name| name.is_some_and(|name| message.contains(&format!("plugin {}", quote(name))))) {
            Some(index) => Some(config.place.key("plugins").index(index)),
            None => message.contains("failed to read plugin config").then_some(config.place),
        }
    }

    /// The first of the scenario's flags from which on they alone give the same refusal.
    fn flag(&self, error: &StartupError, overrides: &Overrides) -> Option<Place> {
        let release = self.release(overrides);
        let is_harmless = |last: &usize| {
            let flags = Flags::parse(&self.flags[..=*last], release);
            flags.and_then(|flags| Server::start(Config { release, flags, ..Config::default() })).err().as_ref()
                != Some(error)
        };
        let index = Vec::from_iter(0..self.flags.len()).partition_point(is_harmless);
        self.place.as_ref().filter(|_| index < self.flags.len()).map(|place| place.key("flags").index(index))
    }
}
