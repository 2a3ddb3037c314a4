//! The rules for tolerations, which a plugin's configuration shares.

use crate::check::FieldCheck;
use kadmit_api::{field::Path, pod::tolerations, view::List, views::core_v1::Toleration};

pub(crate) use tolerations::EFFECTS;

impl FieldCheck<'_> {
    pub fn tolerations(&mut self, at: Path, tolerations: List<Toleration>) {
        let features = self.context.features;
        tolerations::validate(at, tolerations, features, self);
    }
}
