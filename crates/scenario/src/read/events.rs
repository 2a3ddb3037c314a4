//! The YAML parser, with kadmit's options.

use granit_parser::{Marker, Parser, StrInput};
use kadmit_api::go_json::NESTING_LIMIT;

pub(super) fn parser(text: &str) -> Parser<'_, StrInput<'_>> {
    let options = granit_parser::options! {
        emit_comments: false,
        emit_unresolved_aliases: true,
        flow_nesting_limit: NESTING_LIMIT,
        block_nesting_limit: NESTING_LIMIT,
    };
    Parser::new_from_str_with_options(text, options)
}

pub(super) fn offset(marker: &Marker) -> usize {
    marker.byte_offset().unwrap_or_default()
}
