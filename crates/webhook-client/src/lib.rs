//! Carries reviews to live webhooks, over HTTPS or, on loopback, plain HTTP. It connects only to the URLs that it is
//! given or, in place of envtest's server, to a `clientConfig`'s URL on loopback. It follows no redirect.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/util/webhook/client.go`.

mod connection;
mod live;
mod route;
mod trust;

pub use kadmit_x509::CertPool;
pub use live::Live;
pub use route::Route;
