//! The four plugins that guard signers: who may approve, sign and attest for one, and what may be asked of it.
//!
//! Upstream: `plugin/pkg/admission/certificates`.

use crate::stateless;
use base64::{Engine, engine::general_purpose::STANDARD};
use kadmit_admission::{About, Cluster, Operation, Registration, Request, Verdict};
use kadmit_api::{
    Access, Gate,
    go::quote,
    view::Stored,
    views::{certificates_v1::CertificateSigningRequest, certificates_v1beta1::ClusterTrustBundle},
};
use x509_parser::{certification_request::X509CertificationRequest, pem::parse_x509_pem, prelude::FromDer};

/// The CertificateApproval plugin.
pub const CERTIFICATE_APPROVAL: Registration = Registration {
    name: "CertificateApproval",
    about: About {
        purpose: "Lets only those approve a CertificateSigningRequest who may do so for its signer.",
        reads: "Whether the user may `approve` the `signers` of that name, or of its whole domain.",
        changes: "",
        refuses: "A write to `approval` by anyone else.",
    },
    start: |_| stateless::validating(CERTIFICATE_APPROVAL.name, validate_approval),
};

/// The CertificateSigning plugin.
pub const CERTIFICATE_SIGNING: Registration = Registration {
    name: "CertificateSigning",
    about: About {
        purpose: "Lets only those answer a CertificateSigningRequest who may sign for its signer.",
        reads: "Whether the user may `sign` for the `signers` of that name, or of its whole domain.",
        changes: "",
        refuses: "A change of the certificate or the conditions in `status` by anyone else.",
    },
    start: |_| stateless::validating(CERTIFICATE_SIGNING.name, validate_signing),
};

/// The ClusterTrustBundleAttest plugin.
pub const CLUSTER_TRUST_BUNDLE_ATTEST: Registration = Registration {
    name: "ClusterTrustBundleAttest",
    about: About {
        purpose: "Lets only those publish a signer's trust anchors who may attest for it. It needs the gate \
                  `ClusterTrustBundle`.",
        reads: "Whether the user may `attest` for the `signers` of that name, or of its whole domain.",
        changes: "",
        refuses: "A write of a ClusterTrustBundle with a `signerName` by anyone else.",
    },
    start: |_| stateless::validating(CLUSTER_TRUST_BUNDLE_ATTEST.name, validate_bundle),
};

/// The CertificateSubjectRestriction plugin.
pub const CERTIFICATE_SUBJECT_RESTRICTION: Registration = Registration {
    name: "CertificateSubjectRestriction",
    about: About {
        purpose: "Keeps anyone from being issued a client certificate that no authorizer could restrain.",
        reads: "",
        changes: "",
        refuses: "A request to `kubernetes.io/kube-apiserver-client` for the group `system:masters`.",
    },
    start: |_| stateless::validating(CERTIFICATE_SUBJECT_RESTRICTION.name, validate_subject),
};

const CLIENT_SIGNER: &str = "kubernetes.io/kube-apiserver-client";

fn validate_approval(request: &Request, cluster: &dyn Cluster) -> Verdict {
    let Some((_, old)) = updating(request, "approval") else { return Ok(()) };
    require_signer_right(request, cluster, "approve", "approve requests with", old.spec().signer_name())
}

fn validate_signing(request: &Request, cluster: &dyn Cluster) -> Verdict {
    match updating(request, "status") {
        Some((new, old)) if new.status() != old.status() => {
            require_signer_right(request, cluster, "sign", "sign requests with", old.spec().signer_name())
        }
        _ => Ok(()),
    }
}

fn validate_bundle(request: &Request, cluster: &dyn Cluster) -> Verdict {
    if !request.is::<ClusterTrustBundle>() || !cluster.features().on(Gate::ClusterTrustBundle) {
        return Ok(());
    }
    match request.view::<ClusterTrustBundle>().spec().signer_name() {
        signer if signer.is_empty() || request.only_serves_garbage_collection() => Ok(()),
        signer => require_signer_right(request, cluster, "attest", "attest for", signer),
    }
}

fn validate_subject(request: &Request, _: &dyn Cluster) -> Verdict {
    let Some(spec) = request.creating::<CertificateSigningRequest>().map(|it| it.spec()) else { return Ok(()) };
    let asks_for_masters = |subject: CertificateSubject| subject.groups.iter().any(|group| group == "system:masters");
    if spec.signer_name() == CLIENT_SIGNER && subject(spec.request()).is_some_and(asks_for_masters) {
        request.because("the request's subject has the organization `system:masters`");
        let why = format!("use of {CLIENT_SIGNER} signer with system:masters group is not allowed");
        return Err(request.forbidden(why));
    }
    Ok(())
}

/// Whom a certificate is asked for.
pub(crate) struct CertificateSubject {
    pub common_name: String,
    groups: Vec<String>,
}

/// The subject in a `spec.request`, if it can be parsed.
pub(crate) fn subject(encoded: &str) -> Option<CertificateSubject> {
    let text = STANDARD.decode(encoded).ok()?;
    let (_, pem) = parse_x509_pem(&text).ok()?;
    let (_, parsed) = X509CertificationRequest::from_der(&pem.contents).ok()?;
    let subject = &parsed.certification_request_info.subject;
    let common_name = subject.iter_common_name().last().and_then(|name| name.as_str().ok()).unwrap_or_default();
    let groups = subject.iter_organization().filter_map(|group| group.as_str().ok()).map(String::from).collect();
    Some(CertificateSubject { common_name: common_name.to_owned(), groups })
}

fn updating<'r>(
    request: &'r Request,
    subresource: &str,
) -> Option<(CertificateSigningRequest<'r>, CertificateSigningRequest<'r>)> {
    let is_wanted = request.operation == Operation::Update
        && request.resource() == CertificateSigningRequest::RESOURCE
        && request.subresource() == subresource;
    if is_wanted { Some((request.view(), request.old_view())) } else { None }
}

fn require_signer_right(request: &Request, cluster: &dyn Cluster, verb: &str, action: &str, signer: &str) -> Verdict {
    let domain = format!("{}/*", signer.split('/').next().unwrap_or_default());
    let access = |name| Access { verb, group: "certificates.k8s.io", resource: "signers", name, ..Access::default() };
    for name in [signer, &domain] {
        if cluster.authorize(request.user, &access(name)).allowed {
            request.because(format_args!("the user may `{verb}` for `{name}`"));
            return Ok(());
        }
    }
    request.because(format_args!("the user may `{verb}` for neither `{signer}` nor `{domain}`"));
    Err(request.forbidden(format_args!("user not permitted to {action} signerName {}", quote(signer))))
}
