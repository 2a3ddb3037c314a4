//! What a stage changed in an object.

use kadmit_api::decode as inner;
use serde::Serialize;
use serde_json::Value;
use std::fmt;

/// One edit. A list index counts in the list as the edits before this one have left it.
///
/// ```
/// # use kadmit::{ApiRequest, Server};
/// # use serde_json::json;
/// # let server = Server::builder().start()?;
/// # let spec = json!({"containers": [{"name": "app", "image": "nginx:1.29"}]});
/// # let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec});
/// let trace = server.handle(ApiRequest::create(pod)).trace.unwrap();
/// let priority = trace.mutators().find(|entry| entry.name == "Priority").unwrap();
/// let change = priority.changes.iter().find(|change| change.path.to_string() == "spec.priority").unwrap();
/// assert_eq!((&change.before, &change.after), (&None, &Some(json!(0))));
/// # Ok::<(), kadmit::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// Where.
    pub path: Location,
    /// What was there; none for an addition.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<Value>,
    /// What is there now; none for a removal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<Value>,
}

/// The way from the top of a JSON value to a place inside it.
///
/// ```
/// use kadmit::{Location, Step};
///
/// let location = Location(vec![Step::Key("containers".into()), Step::Index(0), Step::Key("name".into())]);
/// assert_eq!(location.to_string(), "containers[0].name");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Location(pub Vec<Step>);

/// One step of a [`Location`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(untagged)]
pub enum Step {
    /// To an entry of a map.
    Key(String),
    /// To an item of a list.
    Index(usize),
}

impl Change {
    /// Makes this edit, and says whether its place exists.
    pub fn apply(&self, root: &mut Value) -> bool {
        let Self { path, before, after } = self.clone();
        kadmit_admission::Change { path: path.into_inner(), before, after }.apply(root)
    }

    pub(crate) fn from_inner(kadmit_admission::Change { path, before, after }: kadmit_admission::Change) -> Self {
        Self { path: Location::from_inner(path), before, after }
    }
}

impl Location {
    fn from_inner(location: inner::Location) -> Self {
        let convert = |step| match step {
            inner::Step::Key(key) => Step::Key(key),
            inner::Step::Index(index) => Step::Index(index),
        };
        Self(location.0.into_iter().map(convert).collect())
    }

    fn into_inner(self) -> inner::Location {
        let convert = |step| match step {
            Step::Key(key) => inner::Step::Key(key),
            Step::Index(index) => inner::Step::Index(index),
        };
        inner::Location(self.0.into_iter().map(convert).collect())
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.clone().into_inner().fmt(f)
    }
}
