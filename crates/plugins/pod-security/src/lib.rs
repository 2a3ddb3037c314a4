//! The PodSecurity admission plugin.
