//! Arithmetic on pods that plugins and the registry share.
