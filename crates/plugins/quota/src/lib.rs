//! The ResourceQuota admission plugin, and the usage that it counts.
