//! The Kubernetes HTTP API in front of kadmit.
