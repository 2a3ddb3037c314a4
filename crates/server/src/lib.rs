//! A kube-apiserver without the HTTP: [`Server::handle`] takes an [`ApiRequest`] through authorization, decoding, the
//! admission chain, validation and storage, runs the controllers that admission depends on, and answers with a
//! [`Response`]. It opens no file or socket, and is deterministic unless given the real clock.

pub mod retired;

mod api_request;
mod authenticator;
mod authorizer;
mod catalog;
mod cluster;
mod controllers;
mod conversion;
mod issuer;
mod limits;
mod ownership;
mod pipeline;
mod plugins;
mod response;
mod secrets;
mod server;
mod stack;
mod startup;
mod state;
mod storage;
mod terms;

pub use api_request::{ApiRequest, FieldValidation, InputOrder, PatchType, Verb};
pub use authenticator::Authenticated;
pub use catalog::{Catalog, GroupVersion, Served};
pub use issuer::TokenKeys;
pub use response::Response;
pub use server::Server;
pub use stack::with_stack;
pub use startup::{Config, StaticManifest, registrations};
pub use state::{Deferrable, Loaded, Loading};
