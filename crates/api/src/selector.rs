//! Label selectors, compiled once and matched many times.
//!
//! Upstream: `staging/src/k8s.io/apimachinery/pkg/labels`.

use crate::{Features, field::Errors, go, names, view::Map, views::meta_v1::LabelSelector};
use std::fmt;

/// A set of requirements, all of which must hold. The default has none, and so matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selector {
    requirements: Vec<Requirement>,
    matches_nothing: bool,
}

/// What one label must be.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Requirement {
    key: String,
    /// The values that count; none for any value.
    values: Option<Vec<String>>,
    negated: bool,
}

impl Selector {
    /// Compiles a selector, or gives the server's complaint. An absent selector matches nothing.
    pub fn compile(selector: LabelSelector) -> Result<Self, String> {
        let mut requirements = Vec::new();
        for (key, value) in selector.match_labels().iter() {
            requirements.push(Requirement::new(key, "In", vec![value])?);
        }
        for expression in selector.match_expressions() {
            requirements.push(Requirement::new(
                expression.key(),
                expression.operator(),
                expression.values().iter().collect(),
            )?);
        }
        Ok(Self { requirements, matches_nothing: selector.present().is_none() })
    }

    /// Whether the labels meet every requirement.
    pub fn matches(&self, labels: Map<&str>) -> bool {
        !self.matches_nothing && self.requirements.iter().all(|requirement| requirement.holds(labels))
    }

    /// A label that must be there with one of these values, if it asks for any.
    pub fn needs(&self) -> Option<(&str, &[String])> {
        self.requirements.iter().filter(|it| !it.negated).find_map(|it| Some((it.key.as_str(), it.values.as_deref()?)))
    }

    /// Whether it matches any labels at all, so that they need not be looked up.
    pub fn matches_everything(&self) -> bool {
        !self.matches_nothing && self.requirements.is_empty()
    }
}

/// As kubectl takes it: `tier in (front,back),!canary`.
impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let term = |Requirement { key, values, negated }: &Requirement| match (values.as_deref(), negated) {
            (None, false) => key.clone(),
            (None, true) => format!("!{key}"),
            (Some([only]), _) => format!("{key}{}{only}", if *negated { "!=" } else { "=" }),
            (Some(values), _) => format!("{key} {} ({})", if *negated { "notin" } else { "in" }, values.join(",")),
        };
        f.write_str(&go::join(self.requirements.iter().map(term), ","))
    }
}

impl Requirement {
    fn new(key: &str, operator: &str, values: Vec<&str>) -> Result<Self, String> {
        let (has_values, negated) = match operator {
            "In" => (true, false),
            "NotIn" => (true, true),
            "Exists" => (false, false),
            "DoesNotExist" => (false, true),
            _ => return Err(format!("{} is not a valid label selector operator", go::quote(operator))),
        };

        let mut errors = Errors::default();
        let mut check = |at: String, text: &str, complaints: Vec<String>| {
            if !complaints.is_empty() {
                errors.invalid(at, text, complaints.join("; "));
            }
        };
        check("key".to_owned(), key, names::qualified_name(key));
        for (index, value) in values.iter().enumerate() {
            check(format!("values[{index}][{key}]"), value, names::label_value(value));
        }
        if has_values && values.is_empty() {
            errors.invalid("values", serde_json::Value::Null, "for 'in', 'notin' operators, values set can't be empty");
        } else if !has_values && !values.is_empty() {
            errors.invalid("values", values.clone(), "values set must be empty for exists and does not exist");
        }

        if !errors.is_empty() {
            return Err(errors.message(&Features::default()));
        }
        let values = if has_values { Some(values.into_iter().map(String::from).collect()) } else { None };
        Ok(Self { key: key.to_owned(), values, negated })
    }

    fn holds(&self, labels: Map<&str>) -> bool {
        let counts = |value: &str| self.values.as_ref().is_none_or(|values| values.iter().any(|it| it == value));
        labels.get(&self.key).is_some_and(counts) != self.negated
    }
}
