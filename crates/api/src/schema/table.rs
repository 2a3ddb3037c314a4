//! The generated table of structs and their fields.
//!
//! A row holds indexes where a [`Field`] has references. The loader must adjust each reference in a static before
//! `main` runs, and a run needs few of the four thousand fields.

#![allow(non_upper_case_globals)]

use super::{Field, FieldType, ListType, Merging, Struct};
use crate::{Release, Releases};
use std::sync::OnceLock;

include!(concat!(env!("OUT_DIR"), "/schemas.rs"));

struct Row {
    name: u16,
    shape: u16,
    pointer: bool,
    omit_empty: bool,
    omit_zero: bool,
    required: bool,
    order: u16,
    protobuf: u16,
    go_type: u16,
    embedded_in: u16,
    merging: u16,
    releases: u16,
}

pub(super) fn field(index: u16) -> Field {
    let row = &ROWS[usize::from(index)];
    Field {
        name: TEXTS[usize::from(row.name)],
        shape: SHAPES[usize::from(row.shape)],
        pointer: row.pointer,
        omit_empty: row.omit_empty,
        omit_zero: row.omit_zero,
        required: row.required,
        order: row.order,
        protobuf: NUMBERS[usize::from(row.protobuf)],
        go_type: TEXTS[usize::from(row.go_type)],
        embedded_in: TEXTS[usize::from(row.embedded_in)],
        merging: &MERGINGS[usize::from(row.merging)],
        releases: RELEASES[usize::from(row.releases)],
    }
}
