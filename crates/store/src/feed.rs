//! The change feed.

use crate::{Key, Stored};

/// One change to the store.
#[derive(Clone, Debug)]
pub struct Event {
    /// The store's revision after it.
    pub revision: u64,
    /// The resource with its group.
    pub resource: &'static str,
    /// The object's namespace and name.
    pub key: Key,
    /// What was stored before; none if the object is new.
    pub before: Option<Stored>,
    /// What is stored now; none if the object was removed.
    pub after: Option<Stored>,
}

/// Is told of each change, in order, while the commit lock is held: it must not block. It returns whether it wants
/// more.
pub type Watcher = Box<dyn FnMut(&Event) -> bool + Send>;
