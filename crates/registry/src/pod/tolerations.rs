//! The rules for tolerations.

use crate::check::{Check, TERSE_MESSAGES, quoted};
use kadmit_api::{field::Path, names, view::List, views::core_v1::Toleration};

pub(crate) const EFFECTS: &[&str] = &["NoSchedule", "PreferNoSchedule", "NoExecute"];

impl Check<'_> {
    pub fn tolerations(&mut self, at: Path, tolerations: List<Toleration>) {
        for (index, toleration) in tolerations.iter().enumerate() {
            let at = at.index(index);
            let (key, operator, value, effect) =
                (toleration.key(), toleration.operator(), toleration.value(), toleration.effect());
            self.optional_format(at.child("key"), key, names::qualified_name);
            if key.is_empty() && operator != "Exists" {
                let why = "operator must be Exists when `key` is empty, which means \"match all values and all keys\"";
                self.invalid(at.child("operator"), operator, why);
            }
            if effect != "NoExecute" && toleration.toleration_seconds().is_some() {
                self.invalid(at.child("effect"), effect, "effect must be 'NoExecute' when `tolerationSeconds` is set");
            }
            match operator {
                "" | "Equal" => {
                    let complaints = names::label_value(value);
                    if !complaints.is_empty() {
                        self.invalid(at.child("operator"), value, complaints.join(";"));
                    }
                }
                "Exists" if value.is_empty() => {}
                "Exists" => {
                    let shown = self.since(TERSE_MESSAGES, value.into(), quoted(toleration.json()));
                    self.invalid(at.child("operator"), shown, "value must be empty when `operator` is 'Exists'");
                }
                _ => self.not_supported(at.child("operator"), operator, &["Equal", "Exists"]),
            }
            if !effect.is_empty() {
                self.one_of(at.child("effect"), effect, EFFECTS);
            }
        }
    }
}
