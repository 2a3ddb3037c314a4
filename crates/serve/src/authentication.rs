//! Who a request is from: by its connection's certificate, by its token, or no one.
//!
//! Upstream: `pkg/kubeapiserver/authenticator`, `staging/src/k8s.io/apiserver/pkg/authentication/request/x509`.

use kadmit_admission::Cluster;
use kadmit_api::{Change, Release, Status, Time, User};
use kadmit_server::Server;
use kadmit_x509::{CertPool, Usage};
use ring::digest::{SHA256, digest};
use rustls::pki_types::CertificateDer;
use std::{collections::HashMap, sync::Arc};

/// A user has the fingerprint of their certificate among their extras. No case shows it, since the recorder has a
/// token.
const CERTIFICATE_IS_NAMED: Change = Change::since(Release::V1_32);

const AUTHENTICATED: &str = "system:authenticated";

/// The default accepts no one.
#[derive(Clone, Default)]
pub(crate) struct Authenticator {
    pub(crate) client_authorities: Option<CertPool>,
    /// Only if their key is the user's own, since the built-in one is public.
    pub(crate) accepts_service_accounts: bool,
    pub(crate) accepts_anonymous: bool,
    /// By the token's digest, so that the time of a lookup says nothing of the token.
    tokens: HashMap<Vec<u8>, Arc<User>>,
}

/// What the certificate of a connection has shown.
#[derive(Clone)]
pub(crate) enum Peer {
    Unnamed,
    Untrusted,
    User(Arc<User>),
}

impl Authenticator {
    pub(crate) fn add_token(&mut self, token: &str, user: User) {
        self.tokens.insert(sha256(token.as_bytes()), authenticated(user));
    }

    /// A good certificate wins over a token. A bad one of either is refused, and does not count as anonymous.
    pub(crate) fn user(&self, server: &Server, peer: &Peer, token: Option<&str>) -> Result<Arc<User>, Status> {
        let user = match (peer, token) {
            (Peer::User(user), _) => Some(user.clone()),
            (_, Some(token)) => self.user_of_token(server, token),
            (Peer::Unnamed, None) if self.accepts_anonymous => {
                Some(Arc::new(User::impersonated("system:anonymous", ["system:unauthenticated"])))
            }
            (_, None) => None,
        };
        user.ok_or_else(|| Status::new(401, "Unauthorized", "Unauthorized"))
    }

    fn user_of_token(&self, server: &Server, token: &str) -> Option<Arc<User>> {
        if let Some(user) = self.tokens.get(&sha256(token.as_bytes())) {
            return Some(user.clone());
        }
        if !self.accepts_service_accounts {
            return None;
        }
        match server.authenticate(token, &[]) {
            Ok(token) => Some(Arc::new(token.user)),
            Err(why) => {
                tracing::debug!(why, "a token is refused");
                None
            }
        }
    }

    /// `chain` is what the client has sent, its own certificate first.
    pub(crate) fn peer(&self, server: &Server, chain: &[CertificateDer]) -> Peer {
        let Some(authorities) = &self.client_authorities else { return Peer::Unnamed };
        let Some((leaf, intermediates)) = chain.split_first() else { return Peer::Unnamed };
        if let Err(why) = authorities.verify(leaf, intermediates, Usage::Client, Time::now()) {
            tracing::debug!(why, "a client's certificate is refused");
            return Peer::Untrusted;
        }

        let Some(mut user) = subject(leaf) else { return Peer::Unnamed };
        if server.features().has(CERTIFICATE_IS_NAMED) {
            let fingerprint: String = sha256(leaf).iter().map(|byte| format!("{byte:02x}")).collect();
            let key = "authentication.kubernetes.io/credential-id".to_owned();
            user.extra.insert(key, vec![format!("X509SHA256={fingerprint}")]);
        }
        Peer::User(authenticated(user))
    }
}

/// The common name is the user's, and the organizations are their groups.
fn subject(certificate: &[u8]) -> Option<User> {
    let (_, certificate) = x509_parser::parse_x509_certificate(certificate).ok()?;
    let subject = certificate.subject();
    let username = subject.iter_common_name().last()?.as_str().ok()?.to_owned();
    let groups = subject.iter_organization().filter_map(|group| group.as_str().ok()).map(String::from).collect();
    if username.is_empty() { None } else { Some(User { username, groups, ..User::default() }) }
}

fn authenticated(mut user: User) -> Arc<User> {
    let is_anonymous = user.username == "system:anonymous" || user.is_in("system:unauthenticated");
    if !is_anonymous && !user.is_in(AUTHENTICATED) {
        user.groups.push(AUTHENTICATED.to_owned());
    }
    Arc::new(user)
}

fn sha256(bytes: &[u8]) -> Vec<u8> {
    digest(&SHA256, bytes).as_ref().to_vec()
}
