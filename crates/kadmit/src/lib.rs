//! A simulator of kube-apiserver's admission chain: the real server's answer, with the reason.
