//! Reads kadmit scenarios and manifests, and runs their steps.
