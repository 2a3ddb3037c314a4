//! A plain, blocking HTTPS client, which can also misbehave.

use rustls::{
    ClientConfig, ClientConnection, RootCertStore, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    sign::{CertifiedKey, SingleCertAndKey},
};
use serde_json::Value;
use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    sync::Arc,
    time::Duration,
};

/// Only a test that would otherwise hang waits this long.
pub const FOR_EVER: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Client {
    pub address: String,
    pub token: String,
    tls: Arc<ClientConfig>,
}

pub type Stream = BufReader<StreamOwned<ClientConnection, TcpStream>>;

pub struct Answer {
    pub code: u16,
    pub headers: String,
    pub stream: Stream,
    unread: Vec<u8>,
}

impl Client {
    pub fn new(url: &str, certificate: &str, token: &str) -> Self {
        let mut roots = RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap()).unwrap();
        #[allow(deprecated, reason = "ring is the only provider that is built")]
        let tls = Arc::new(ClientConfig::builder().with_root_certificates(roots).with_no_client_auth());
        Self { address: url.strip_prefix("https://").unwrap().to_owned(), token: token.to_owned(), tls }
    }

    /// The same, with a certificate in place of the token.
    pub fn with_certificate(&self, certificate: &rcgen::Certificate, key: &rcgen::KeyPair) -> Self {
        let key = PrivateKeyDer::Pkcs8(key.serialize_der().into());
        let key = self.tls.crypto_provider().key_provider.load_private_key(key).unwrap();
        let mut tls = ClientConfig::clone(&self.tls);
        let certified = CertifiedKey::new(vec![certificate.der().clone()], key);
        tls.client_auth_cert_resolver = Arc::new(SingleCertAndKey::from(certified));
        Self { address: self.address.clone(), token: String::new(), tls: Arc::new(tls) }
    }

    pub fn connect(&self) -> Stream {
        let socket = TcpStream::connect(&self.address).unwrap();
        socket.set_read_timeout(Some(FOR_EVER)).unwrap();
        socket.set_nodelay(true).unwrap();
        let tls = ClientConnection::new(self.tls.clone(), "127.0.0.1".try_into().unwrap()).unwrap();
        BufReader::new(StreamOwned::new(tls, socket))
    }

    /// `line` is a method and a path, and each of `headers` ends in a line break.
    pub fn raw(&self, line: &str, headers: &str, body: &[u8]) -> Answer {
        let mut stream = self.connect();
        let token =
            if self.token.is_empty() { String::new() } else { format!("Authorization: Bearer {}\n", self.token) };
        let head = format!("{line} HTTP/1.1\nHost: a\n{token}{headers}Content-Length: {}\n\n", body.len());
        stream.get_mut().write_all(&[head.replace('\n', "\r\n").as_bytes(), body].concat()).unwrap();
        Answer::read(stream)
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.open(path).json(200)
    }

    pub fn open(&self, path: &str) -> Answer {
        self.raw(&format!("GET {path}"), "", b"")
    }

    pub fn send(&self, method: &str, path: &str, body: &Value) -> Answer {
        let headers = if method == "PATCH" { "Content-Type: application/merge-patch+json\n" } else { "" };
        self.raw(&format!("{method} {path}"), headers, body.to_string().as_bytes())
    }

    #[track_caller]
    pub fn create(&self, path: &str, object: &Value) -> Value {
        self.send("POST", path, object).json(201)
    }

    #[track_caller]
    pub fn delete(&self, path: &str) -> Value {
        self.raw(&format!("DELETE {path}"), "", b"").json(200)
    }
}

impl Answer {
    pub fn read(mut stream: Stream) -> Self {
        let headers = head(&mut stream);
        Self { code: headers[9..12].parse().unwrap(), headers, stream, unread: Vec::new() }
    }

    pub fn text(mut self) -> String {
        String::from_utf8(body(&self.headers, &mut self.stream)).unwrap()
    }

    #[track_caller]
    pub fn json(self, code: u16) -> Value {
        let actual = self.code;
        let text = self.text();
        assert_eq!(actual, code, "{text}");
        serde_json::from_str(&text).unwrap()
    }

    #[track_caller]
    pub fn refuses(self, code: u16, text: &str) {
        let status = self.json(code);
        assert!(status["message"].as_str().unwrap().contains(text), "{status}");
    }
}

/// The events of a watch, until the server ends it.
impl Iterator for Answer {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        loop {
            if let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                return Some(serde_json::from_slice(self.unread.drain(..=end).as_slice()).unwrap());
            }
            let mut line = String::new();
            self.stream.read_line(&mut line).unwrap();
            let size = usize::from_str_radix(line.trim(), 16).ok().filter(|size| *size > 0)?;
            let mut chunk = vec![0; size + 2];
            self.stream.read_exact(&mut chunk).unwrap();
            self.unread.extend(&chunk[..size]);
        }
    }
}

pub fn head(stream: &mut impl BufRead) -> String {
    let mut head = String::new();
    while stream.read_line(&mut head).unwrap() > 2 {}
    head
}

pub fn body(head: &str, stream: &mut impl BufRead) -> Vec<u8> {
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap();
    let mut body = vec![0; length.parse().unwrap()];
    stream.read_exact(&mut body).unwrap();
    body
}
