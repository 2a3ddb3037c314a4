//! What the fuzz targets share.

use kadmit_api::Release;
use serde_json::Value;

/// The release that an input is tried on, which its length chooses.
pub fn release(input: &str) -> Release {
    Release::all().cycle().nth(input.len() % 64).expect("there are releases")
}

/// The JSON documents at the start of an input.
pub fn values(input: &str) -> impl Iterator<Item = Value> {
    serde_json::Deserializer::from_str(input).into_iter().map_while(Result::ok)
}
