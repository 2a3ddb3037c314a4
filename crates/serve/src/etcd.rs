//! All that envtest asks of etcd: that it is healthy. The objects are kept by the server itself.

use crate::respond::{self, HttpResponse, JSON, TEXT};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use std::{convert::Infallible, io};
use tokio::{net::TcpListener, runtime::Builder};
use url::Url;

/// Answers at one of etcd's `--listen-client-urls` until the process ends, or there is an error.
pub fn answer_as_etcd(url: &str) -> io::Result<Infallible> {
    let url = Url::parse(url).map_err(io::Error::other)?;
    if url.scheme() != "http" {
        return Err(io::Error::other("kadmit's etcd speaks only plain HTTP"));
    }
    let addresses = url.socket_addrs(|| None)?;

    Builder::new_current_thread().enable_io().build()?.block_on(async {
        let socket = TcpListener::bind(&addresses[..]).await?;
        loop {
            let (stream, _) = socket.accept().await?;
            let service = service_fn(|request| async move { Ok::<_, Infallible>(answer(request.uri().path())) });
            tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(stream), service));
        }
    })
}

fn answer(path: &str) -> HttpResponse {
    match path {
        "/health" => respond::whole(200, JSON, r#"{"health":"true","reason":""}"#),
        "/livez" | "/readyz" => respond::whole(200, TEXT, "ok\n"),
        _ => respond::whole(404, TEXT, "kadmit's etcd holds nothing, and answers only health checks\n"),
    }
}
