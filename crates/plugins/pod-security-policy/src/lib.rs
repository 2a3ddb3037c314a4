//! The PodSecurityPolicy admission plugin of Kubernetes 1.24.
