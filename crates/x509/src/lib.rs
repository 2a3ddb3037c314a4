//! Which certificates kube-apiserver trusts, from a webhook or from a client. Go's rules are not those of the web,
//! which rustls follows: Go accepts a leaf that is an authority, a certificate that is itself in the bundle, and P-521
//! keys.

mod handshake;
mod hostname;
mod pool;
mod signature;

pub use handshake::{provider, signature_schemes, verify_handshake};
pub use hostname::verify_hostname;
pub use pool::{CertPool, Usage};
pub use signature::{KeyType, PublicKey};
