//! `kadmit impact`, for people and for programs.

mod html;
mod json;
mod junit;
mod text;
mod words;

pub use html::html;
pub use json::json;
pub use junit::junit;
pub use text::text;
