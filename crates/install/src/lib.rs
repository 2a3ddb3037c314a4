//! Models of the programs that install a release, a module each. An installer is a client: it sends the requests that
//! its original sends, in its order and as its field manager, through `Server::handle`. Unlike its original it goes on
//! after a refusal, so that the rest is reported too, and says where the original would have stopped.

pub mod helm;

mod argocd;
mod flux;
mod installation;
mod installer;
mod kubectl;
mod manifest;
mod session;

pub use installation::{InstallGap, InstallStep, Installation, ObjectRole, Stop};
pub use installer::{InstallRequest, Installer};
pub use kubectl::LAST_APPLIED;
pub use manifest::Manifest;
