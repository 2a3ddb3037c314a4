//! The MutatingAdmissionWebhook and ValidatingAdmissionWebhook plugins.
