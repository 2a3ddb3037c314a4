//! The ValidatingAdmissionPolicy and MutatingAdmissionPolicy plugins.
