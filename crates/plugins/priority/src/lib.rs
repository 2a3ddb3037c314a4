//! The Priority admission plugin.
