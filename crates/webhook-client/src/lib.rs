//! Sends kadmit's AdmissionReviews to live webhooks.
