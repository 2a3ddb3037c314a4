//! Objects by resource, namespace and name. Bulk objects are kept serialized, because a parsed one takes ten times the
//! memory. Forks share every object that neither has written.

mod feed;
mod resource;
mod store;

pub use feed::{Event, Watcher};
pub use resource::{Index, Key, Reader, Stored};
pub use store::{Commit, Store, WritableStore};
