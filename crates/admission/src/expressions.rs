//! CEL expressions over a request, which webhooks and policies share.
