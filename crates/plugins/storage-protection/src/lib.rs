//! The StorageObjectInUseProtection admission plugin.
