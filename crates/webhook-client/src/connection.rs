//! The connections to one webhook, and one exchange over them.

use crate::trust;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::{
    Request,
    body::Bytes,
    client::conn::http1::{self, SendRequest},
    header::{ACCEPT, CONTENT_TYPE, HOST, RETRY_AFTER, USER_AGENT},
};
use hyper_util::rt::TokioIo;
use kadmit_admission::Reply;
use parking_lot::Mutex;
use rustls::{ClientConfig, pki_types::ServerName};
use std::{
    error::Error,
    io::{self, ErrorKind},
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_rustls::TlsConnector;
use url::Url;

/// As in Go's client.
const MOST_RETRIES: usize = 10;

type Sender = SendRequest<Full<Bytes>>;
pub(crate) type CallError = Box<dyn Error + Send + Sync>;

pub(crate) struct Endpoint {
    url: Url,
    /// The name that the webhook has in the cluster.
    host: String,
    tls: Option<Arc<ClientConfig>>,
    idle: Mutex<Vec<Sender>>,
}

pub(crate) struct HttpResponse {
    pub(crate) code: u16,
    pub(crate) content_type: String,
    pub(crate) body: Vec<u8>,
    /// Go reads this header only as a number of seconds.
    retry_after: Option<Duration>,
}

impl Endpoint {
    pub(crate) fn new(url: Url, host: String, tls: Option<ClientConfig>) -> Self {
        Self { url, host, tls: tls.map(Arc::new), idle: Mutex::default() }
    }

    /// Sends a review, and again after each wait that a busy webhook asks for.
    pub(crate) async fn post(&self, path: &str, review: Bytes) -> Result<HttpResponse, CallError> {
        for _ in 0..MOST_RETRIES {
            let response = self.post_once(path, review.clone()).await?;
            match response.retry_after {
                Some(wait) if response.code == 429 || response.code >= 500 => tokio::time::sleep(wait).await,
                _ => return Ok(response),
            }
        }
        self.post_once(path, review).await
    }

    async fn post_once(&self, path: &str, review: Bytes) -> Result<HttpResponse, CallError> {
        let request = Request::post(path)
            .header(HOST, &self.host)
            .header(USER_AGENT, "kube-apiserver-admission")
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json, */*")
            .body(Full::new(review))?;
        let (sender, response) = loop {
            let idle = self.idle.lock().pop();
            let is_reused = idle.is_some();
            let mut sender = if let Some(sender) = idle { sender } else { self.connect().await? };
            let response = async { sender.ready().await.and(sender.send_request(request.clone()).await) }.await;
            // The webhook may have closed an idle connection just as it was taken.
            if response.is_ok() || !is_reused {
                break (sender, response?);
            }
        };
        let (head, body) = response.into_parts();
        let body = match Limited::new(body, Reply::LIMIT).collect().await {
            Ok(body) => body,
            Err(error) if error.is::<LengthLimitError>() => return Err(Reply::too_large().into()),
            Err(error) => return Err(error),
        };
        self.idle.lock().push(sender);
        let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let seconds = header(RETRY_AFTER).parse::<i64>().ok();
        Ok(HttpResponse {
            code: head.status.as_u16(),
            content_type: header(CONTENT_TYPE).to_owned(),
            body: body.to_bytes().into(),
            retry_after: seconds.map(|seconds| Duration::from_secs(seconds.try_into().unwrap_or(0))),
        })
    }

    async fn connect(&self) -> Result<Sender, CallError> {
        let host = self.url.host_str().unwrap_or_default();
        let port = self.url.port_or_known_default().unwrap_or_default();
        tracing::debug!(url = %self.url, "connecting");
        let stream = match dial(host, port).await {
            Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
                return Err(format!("dial tcp {host}:{port}: connect: connection refused").into());
            }
            stream => stream?,
        };
        stream.set_nodelay(true)?;

        let Some(tls) = &self.tls else { return handshake(stream).await };
        let name = ServerName::try_from(unbracketed(&self.host).to_owned())?;
        let stream = TlsConnector::from(tls.clone()).connect(name, stream).await;
        handshake(stream.map_err(|error| trust::describe(&error))?).await
    }
}

/// `localhost` counts as loopback, so it is not left to a resolver, which could name any address.
async fn dial(host: &str, port: u16) -> io::Result<TcpStream> {
    if host != "localhost" {
        return TcpStream::connect((unbracketed(host), port)).await;
    }
    // The last address gives the error, and a machine may lack IPv6.
    let addresses = [SocketAddr::from((Ipv6Addr::LOCALHOST, port)), SocketAddr::from((Ipv4Addr::LOCALHOST, port))];
    TcpStream::connect(&addresses[..]).await
}

async fn handshake(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Result<Sender, CallError> {
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender)
}

fn unbracketed(host: &str) -> &str {
    host.trim_matches(['[', ']'])
}
