//! A simulator of kube-apiserver's admission chain: the real server's answer, in milliseconds, with the reason.
//!
//! Build a [`Server`] from kube-apiserver's flags, add objects, send a request, and read its [`Trace`]:
//!
//! ```
//! use kadmit::{ApiRequest, Server};
//! use serde_json::json;
//!
//! let server = Server::builder().flag("--enable-admission-plugins=AlwaysPullImages").start()?;
//! server.create(&json!({"apiVersion": "scheduling.k8s.io/v1", "kind": "PriorityClass", "metadata": {"name": "high"}, "value": 1000}))?;
//!
//! let spec = json!({"priorityClassName": "high", "containers": [{"name": "app", "image": "nginx:1.29"}]});
//! let response = server.handle(ApiRequest::create(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "web"}, "spec": spec})));
//!
//! assert_eq!(response.body["spec"]["priority"], 1000);
//! assert!(response.trace.unwrap().mutated_by().contains(&"AlwaysPullImages"));
//! # Ok::<(), kadmit::Error>(())
//! ```
//!
//! Your own [`Plugin`] joins the chain through [`Builder::plugin`], and a closure stands in for a webhook through
//! [`Builder::webhook`]. The package's examples show both.
//!
//! # Features
//!
//! Both are on by default. `serve` adds `Builder::serve`, which puts a server on a socket. `cli` builds the binary and
//! adds nothing to the library.
//!
//! # Stability
//!
//! What these pages show keeps working in later releases. Items that are hidden from them are for kadmit's own crates,
//! and may change in any release. Structs may gain fields and enums variants, except [`Phase`], [`Location`] and
//! [`Step`], which are complete.

mod builder;
mod error;
mod server;
#[cfg(feature = "serve")]
mod serving;
mod webhook;

pub use builder::Builder;
pub use error::Error;
pub use kadmit_admission::{
    Change, Cluster, Constraint, Entry, Operation, Outcome, Phase, Plugin, Refusal, Request, Stage, Trace, Verdict,
    WebhookCall,
};
pub use kadmit_api::{
    Cause, Details, Status, User,
    decode::{Location, Step},
};
pub use kadmit_server::{ApiRequest, FieldValidation, PatchType, Response};
pub use server::Server;
#[cfg(feature = "serve")]
pub use serving::Serving;
pub use webhook::WebhookReply;
