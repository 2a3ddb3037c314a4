//! The feature gates that kadmit acts on. Setting any other is accepted, with a note.

/// A test keeps this equal to the gates that the source names.
pub(super) const MODELLED: &[&str] = &["AllAlpha", "AllBeta"];
