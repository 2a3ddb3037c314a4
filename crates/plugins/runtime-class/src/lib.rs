//! The RuntimeClass admission plugin.
