//! The connections to one webhook, and one exchange over them.

use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::{
    Request,
    body::Bytes,
    client::conn::http1::{self, SendRequest},
    header::{ACCEPT, CONTENT_TYPE, HOST, USER_AGENT},
};
use hyper_util::rt::TokioIo;
use kadmit_admission::Reply;
use parking_lot::Mutex;
use rustls::{ClientConfig, pki_types::ServerName};
use std::{error::Error, sync::Arc};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tokio_rustls::TlsConnector;
use url::Url;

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
}

impl Endpoint {
    pub(crate) fn new(url: Url, host: String, tls: Option<ClientConfig>) -> Self {
        Self { url, host, tls: tls.map(Arc::new), idle: Mutex::default() }
    }

    pub(crate) async fn post(&self, path: &str, review: Bytes) -> Result<HttpResponse, CallError> {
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
        let content_type = head.headers.get(CONTENT_TYPE).and_then(|it| it.to_str().ok()).unwrap_or_default();
        Ok(HttpResponse {
            code: head.status.as_u16(),
            content_type: content_type.to_owned(),
            body: body.to_bytes().into(),
        })
    }

    async fn connect(&self) -> Result<Sender, CallError> {
        let port = self.url.port_or_known_default().unwrap_or_default();
        tracing::debug!(url = %self.url, "connecting");
        let stream = TcpStream::connect((unbracketed(self.url.host_str().unwrap_or_default()), port)).await?;
        stream.set_nodelay(true)?;
        let Some(tls) = &self.tls else { return handshake(stream).await };
        let name = ServerName::try_from(unbracketed(&self.host).to_owned())?;
        handshake(TlsConnector::from(tls.clone()).connect(name, stream).await?).await
    }
}

async fn handshake(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static) -> Result<Sender, CallError> {
    let (sender, connection) = http1::handshake(TokioIo::new(stream)).await?;
    tokio::spawn(connection);
    Ok(sender)
}

fn unbracketed(host: &str) -> &str {
    host.trim_matches(['[', ']'])
}
