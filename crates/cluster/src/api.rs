//! Blocking HTTP requests to the cluster, over kubectl's socket. They may come from many threads.

use http_body_util::{BodyExt, Full, Limited};
use hyper::{
    Request,
    body::Bytes,
    client::conn::http1,
    header::{ACCEPT, CONTENT_TYPE, HOST, USER_AGENT},
    http::request::Builder,
};
use hyper_util::rt::TokioIo;
use kadmit_scenario::read::Problem;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use socket2::{Domain, SockAddr, Socket, Type};
use std::{error::Error, io, path::PathBuf, time::Duration};
use tokio::{net::TcpStream, runtime::Runtime};

const JSON: &str = "application/json";
const READ_TIMEOUT: Duration = Duration::from_secs(90);
/// The most bytes of one page of a list.
const MOST_BYTES: usize = 1 << 30;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

pub(crate) struct Api {
    socket: PathBuf,
    runtime: Runtime,
}

pub(crate) struct HttpResponse {
    pub(crate) code: u16,
    pub(crate) content_type: String,
    pub(crate) body: Bytes,
}

/// Why a path was not read.
pub(crate) enum ReadError {
    Forbidden,
    NotFound,
    Other(Problem),
}

impl Api {
    pub(crate) fn new(socket: PathBuf) -> io::Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        Ok(Self { socket, runtime })
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T, ReadError> {
        let body = self.get_as(path, JSON)?;
        // serde's words could quote a Secret's value.
        serde_json::from_slice(&body).map_err(|_| cannot_read(path, "the answer is not the JSON that was expected"))
    }

    pub(crate) fn get_as(&self, path: &str, accept: &str) -> Result<Bytes, ReadError> {
        let request = Request::get(path).header(ACCEPT, accept);
        let response =
            self.send(request, Bytes::new(), READ_TIMEOUT, MOST_BYTES).map_err(|why| cannot_read(path, &why))?;
        match response.code {
            200 => Ok(response.body),
            403 => Err(ReadError::Forbidden),
            404 => Err(ReadError::NotFound),
            _ => Err(cannot_read(path, &response.describe())),
        }
    }

    pub(crate) fn post(
        &self,
        path: &str,
        json: String,
        timeout: Duration,
        limit: usize,
    ) -> Result<HttpResponse, String> {
        self.send(Request::post(path).header(ACCEPT, JSON).header(CONTENT_TYPE, JSON), json.into(), timeout, limit)
    }

    fn send(&self, request: Builder, body: Bytes, timeout: Duration, limit: usize) -> Result<HttpResponse, String> {
        let request = request
            .header(HOST, "localhost")
            .header(USER_AGENT, concat!("kadmit/", env!("CARGO_PKG_VERSION")))
            .body(Full::new(body));
        let request = request.map_err(|error| error.to_string())?;
        tracing::debug!(method = %request.method(), path = %request.uri(), "to the cluster");
        match self.runtime.block_on(async { tokio::time::timeout(timeout, self.exchange(request, limit)).await }) {
            Ok(response) => response.map_err(|error| error.to_string()),
            Err(_) => Err(format!("there is no answer within {} seconds", timeout.as_secs())),
        }
    }

    async fn exchange(
        &self,
        request: Request<Full<Bytes>>,
        limit: usize,
    ) -> Result<HttpResponse, Box<dyn Error + Send + Sync>> {
        // Unlike tokio's `UnixStream`, this works on Windows too.
        let socket = Socket::new(Domain::UNIX, Type::STREAM, None)?;
        socket.connect(&SockAddr::unix(&self.socket)?)?;
        socket.set_nonblocking(true)?;
        let (mut sender, connection) = http1::handshake(TokioIo::new(TcpStream::from_std(socket.into())?)).await?;
        tokio::spawn(connection);

        let (head, body) = sender.send_request(request).await?.into_parts();
        let content_type = head.headers.get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let body = Limited::new(body, limit).collect().await?.to_bytes();
        Ok(HttpResponse { code: head.status.as_u16(), content_type: content_type.to_owned(), body })
    }
}

impl HttpResponse {
    /// The message of a `Status`, or else the first line, with the code.
    pub(crate) fn describe(&self) -> String {
        let text = String::from_utf8_lossy(&self.body);
        let status: serde_json::Value = serde_json::from_str(&text).unwrap_or_default();
        let message = status["message"].as_str().or(text.lines().next()).unwrap_or("no reason is given");
        format!("{} (HTTP {})", message.chars().take(300).collect::<String>(), self.code)
    }
}

impl ReadError {
    /// For a path that every user may read.
    pub(crate) fn into_problem(self, path: &str) -> Problem {
        match self {
            Self::Forbidden => Problem::new(format!("cannot read {path} from the cluster: the user may not")),
            Self::NotFound => Problem::new(format!("cannot read {path} from the cluster: it is not there")),
            Self::Other(problem) => problem,
        }
    }
}

/// Text as one part of a path or of a query.
pub(crate) fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

fn cannot_read(path: &str, why: &str) -> ReadError {
    ReadError::Other(Problem::new(format!("cannot read {path} from the cluster: {why}")))
}
