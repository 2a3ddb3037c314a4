//! The small built-in admission plugins.
