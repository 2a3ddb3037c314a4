//! Objects by resource, namespace and name. Bulk objects are kept serialized, because a parsed one takes ten times the
//! memory. Shelves are shared between forks until one of them writes.

mod feed;
mod shelf;
mod store;

pub use feed::{Event, Watcher};
pub use shelf::{Index, Key, Reader, Stored};
pub use store::{Commit, Store, WritableStore};
