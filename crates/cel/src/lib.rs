//! Kubernetes' dialect of CEL: type checker, evaluator, cost limits and libraries.
