//! Carries AdmissionReviews to live webhooks, over HTTPS or, on loopback, plain HTTP. It connects only to the URLs that
//! it is given, never to an address in a `clientConfig`, and follows no redirect.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/util/webhook/client.go`.

mod connection;
mod live;
mod route;
mod trust;

pub use live::Live;
pub use route::Route;
pub use trust::Authorities;
