//! kube-apiserver's flags about its socket, its certificates and its users, and the files that they name.
//!
//! Upstream: `staging/src/k8s.io/apiserver/pkg/server/options/serving.go`, `pkg/kubeapiserver/options`.

use crate::{authentication::Authenticator, tls::ServingCertificate, token_keys::KeyFiles};
use kadmit_admission::flags::Flags;
use kadmit_api::User;
use kadmit_scenario::{
    Readers,
    read::{Problem, Source},
    save_new, unwritable,
};
use kadmit_server::Config;
use kadmit_x509::CertPool;
use std::{
    fs,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    path::Path,
    sync::Arc,
};
use tokio_rustls::TlsAcceptor;

/// The flags that are acted on here, and those about etcd and the server's address, which need no action.
const TAKEN: [&str; 13] = [
    "advertise-address",
    "anonymous-auth",
    "bind-address",
    "cert-dir",
    "client-ca-file",
    "endpoint-reconciler-type",
    "etcd-servers",
    "secure-port",
    "service-account-key-file",
    "service-account-signing-key-file",
    "tls-cert-file",
    "tls-private-key-file",
    "token-auth-file",
];

/// The socket, the certificate and the users that a real server would have with the same flags.
pub struct SecureServing {
    /// Where it listens.
    pub address: SocketAddr,
    pub(crate) certificate: String,
    pub(crate) tls: TlsAcceptor,
    pub(crate) authenticator: Authenticator,
}

impl SecureServing {
    /// Takes its flags out of the configuration, and gives that the keys of tokens.
    pub fn take_from(config: &mut Config) -> Result<Self, Problem> {
        let flags = &config.flags;
        let address = address(flags)?;
        let authenticator = authenticator(flags)?;
        let certificate = certificate(flags, address.ip())?;
        let tls = certificate.acceptor(authenticator.client_authorities.is_some());
        let tls = tls.map_err(|why| Problem::new(format!("cannot use the serving certificate: {why}")))?;

        config.token_keys = Some(Arc::new(token_keys(flags)?));
        config.secure_port = address.port();
        config.flags.remove(&TAKEN);
        Ok(Self { address, certificate: certificate.chain, tls, authenticator })
    }
}

/// Unlike the real server, kadmit keeps to loopback unless it is told otherwise.
fn address(flags: &Flags) -> Result<SocketAddr, Problem> {
    let host = match given(flags, "bind-address") {
        Some(text) => text.parse().map_err(|_| Problem::new(format!("--bind-address {text:?} is no IP address")))?,
        None => Ipv4Addr::LOCALHOST.into(),
    };
    let text = given(flags, "secure-port").unwrap_or("6443");
    match text.parse() {
        Ok(port @ 1..) => Ok(SocketAddr::new(host, port)),
        _ => Err(Problem::new(format!("--secure-port {text} must be between 1 and 65535, inclusive"))),
    }
}

/// If `--cert-dir` has none, one is made there.
fn certificate(flags: &Flags, address: IpAddr) -> Result<ServingCertificate, Problem> {
    let read_pair = |chain: &Path, key: &Path| Ok(ServingCertificate { chain: read(chain)?, key: read(key)? });
    match (given(flags, "tls-cert-file"), given(flags, "tls-private-key-file")) {
        (Some(chain), Some(key)) => return read_pair(Path::new(chain), Path::new(key)),
        (None, None) => {}
        _ => return Err(Problem::new("--tls-cert-file and --tls-private-key-file must be given together")),
    }

    let folder = Path::new(given(flags, "cert-dir").ok_or_else(|| Problem::new("--cert-dir is required"))?);
    let chain = folder.join("apiserver.crt");
    let key = folder.join("apiserver.key");
    if chain.exists() || key.exists() {
        return read_pair(&chain, &key);
    }
    let fresh = ServingCertificate::self_signed(address).map_err(|error| Problem::new(error.to_string()))?;
    fs::create_dir_all(folder).map_err(|error| unwritable(folder, &error))?;
    save_new(&key, &fresh.key, Readers::Owner)?;
    save_new(&chain, &fresh.chain, Readers::Owner)?;
    Ok(fresh)
}

fn authenticator(flags: &Flags) -> Result<Authenticator, Problem> {
    let mut authenticator = Authenticator::default();
    authenticator.accepts_service_accounts = true;
    if let Some(file) = given(flags, "client-ca-file") {
        let pool = CertPool::from_pem(read(Path::new(file))?.as_bytes());
        authenticator.client_authorities = Some(pool.map_err(|why| Problem::in_file(file, why))?);
    }
    if let Some(file) = given(flags, "token-auth-file") {
        add_static_tokens(&mut authenticator, &read(Path::new(file))?).map_err(|why| Problem::in_file(file, why))?;
    }

    // The real server does not let just anyone do anything, whatever the flag says.
    let modes = flags.list("authorization-mode");
    let allows_all = modes.is_empty() || modes.contains(&"AlwaysAllow");
    let is_wanted = flags.switch("anonymous-auth").map_err(|error| Problem::new(error.to_string()))?;
    authenticator.accepts_anonymous = is_wanted.unwrap_or(true) && !allows_all;
    Ok(authenticator)
}

/// Each line has a token, a name, a uid, and perhaps groups between quotes. One with an empty token is skipped.
fn add_static_tokens(authenticator: &mut Authenticator, text: &str) -> Result<(), String> {
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
    for (index, record) in reader.records().enumerate() {
        let record = record.map_err(|error| error.to_string())?;
        let [token, name, uid, ref rest @ ..] = record.iter().collect::<Vec<_>>()[..] else {
            return Err(format!("record {} needs a token, a name and a uid, separated by commas", index + 1));
        };
        if token.is_empty() {
            continue;
        }
        let groups = rest.first().map(|groups| groups.split(',').map(String::from).collect()).unwrap_or_default();
        let user = User { username: name.to_owned(), uid: uid.to_owned(), groups, ..User::default() };
        authenticator.add_token(token, user);
    }
    Ok(())
}

fn token_keys(flags: &Flags) -> Result<KeyFiles, Problem> {
    let missing = |flag: &str| Problem::new(format!("--{flag} is required"));
    let signing = "service-account-signing-key-file";
    let file = given(flags, signing).ok_or_else(|| missing(signing))?;
    let mut keys =
        KeyFiles::signing_with(read(Path::new(file))?.as_bytes()).map_err(|why| Problem::in_file(file, why))?;

    let files = flags.list("service-account-key-file");
    if files.is_empty() {
        return Err(missing("service-account-key-file"));
    }
    for file in files {
        keys.trust(read(Path::new(file))?.as_bytes()).map_err(|why| Problem::in_file(file, why))?;
    }
    Ok(keys)
}

/// To the server, an empty value is none.
fn given<'a>(flags: &'a Flags, name: &str) -> Option<&'a str> {
    flags.last(name).filter(|value| !value.is_empty())
}

fn read(path: &Path) -> Result<String, Problem> {
    Ok(Source::open(path)?.text().to_owned())
}
