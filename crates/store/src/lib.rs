//! Objects by resource, namespace and name. Bulk objects are kept serialized, because a parsed one takes ten times the
//! memory. A resource's objects are shared between forks until one of them writes.

mod feed;
mod resource;
mod store;

pub use feed::{Event, Watcher};
pub use resource::{Index, Key, Reader, Stored};
pub use store::{Commit, Store, WritableStore};
