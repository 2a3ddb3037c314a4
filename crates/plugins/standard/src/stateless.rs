//! Makes a plugin out of one function for each phase.

use kadmit_admission::{Cluster, InitError, Phase, Plugin, Request, Verdict};
use std::sync::Arc;

pub type Started = Result<Arc<dyn Plugin>, InitError>;
type Mutate = fn(&mut Request, &dyn Cluster) -> Verdict;
type Validate = fn(&Request, &dyn Cluster) -> Verdict;

pub fn mutating(name: &'static str, mutate: Mutate) -> Started {
    Ok(Arc::new(Stateless { name, phases: &[Phase::Mutating], mutate, validate: |_, _| Ok(()) }))
}

pub fn validating(name: &'static str, validate: Validate) -> Started {
    Ok(Arc::new(Stateless { name, phases: &[Phase::Validating], mutate: |_, _| Ok(()), validate }))
}

pub fn both(name: &'static str, mutate: Mutate, validate: Validate) -> Started {
    Ok(Arc::new(Stateless { name, phases: &[Phase::Mutating, Phase::Validating], mutate, validate }))
}

struct Stateless {
    name: &'static str,
    phases: &'static [Phase],
    mutate: Mutate,
    validate: Validate,
}

impl Plugin for Stateless {
    fn name(&self) -> &str {
        self.name
    }

    fn phases(&self) -> &[Phase] {
        self.phases
    }

    fn mutate(&self, request: &mut Request, cluster: &dyn Cluster) -> Verdict {
        (self.mutate)(request, cluster)
    }

    fn validate(&self, request: &Request, cluster: &dyn Cluster) -> Verdict {
        (self.validate)(request, cluster)
    }
}
