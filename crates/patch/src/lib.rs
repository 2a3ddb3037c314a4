//! JSON, merge and strategic patches, and server-side apply, as kube-apiserver does them.
