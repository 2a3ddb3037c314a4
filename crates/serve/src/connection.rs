//! From the socket to a whole, authenticated request, within the limits of time and size.

use crate::{
    api::Api,
    authentication::Peer,
    http_request::HttpRequest,
    respond::{self, HttpResponse},
    router,
};
use http_body_util::BodyExt;
use hyper::{Method, Request, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use kadmit_api::Status;
use std::{convert::Infallible, sync::Arc, time::Duration};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{Notify, Semaphore},
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;

const BODY_LIMIT: usize = 3_145_728;
/// What is past the limit is read and dropped up to here, since a client that is still sending would miss the refusal.
const MOST_BYTES_READ: usize = 4 * BODY_LIMIT;

pub(crate) async fn accept(api: Arc<Api>, socket: TcpListener, tls: TlsAcceptor) {
    let permits = Arc::new(Semaphore::new(api.options.limits.connections));
    while let Ok(permit) = permits.clone().acquire_owned().await {
        match socket.accept().await {
            Ok((stream, _)) => {
                let api = api.clone();
                let tls = tls.clone();
                tokio::spawn(async move {
                    if let Err(error) = serve_connection(api, stream, tls).await {
                        tracing::debug!(%error, "a connection ended");
                    }
                    drop(permit);
                });
            }
            // Most likely the process has no file descriptor left, until a connection closes.
            Err(error) => {
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(50)).await;
            }
        }
    }
}

async fn serve_connection(
    api: Arc<Api>,
    stream: TcpStream,
    tls: TlsAcceptor,
) -> Result<(), Box<dyn std::error::Error>> {
    let time_limit = api.options.limits.timeout;
    let hang_up = Arc::new(Notify::new());
    stream.set_nodelay(true)?;
    let stream = timeout(time_limit, tls.accept(stream)).await??;
    let (_, session) = stream.get_ref();
    let peer = api.authenticator.peer(&api.server, session.peer_certificates().unwrap_or_default());
    let service = service_fn(|request| {
        let answer = answer(api.clone(), request, peer.clone(), hang_up.clone());
        async { Ok::<_, Infallible>(answer.await.unwrap_or_else(|status| respond::refusal(&status))) }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(time_limit);
    tokio::select! {
        ended = builder.serve_connection(TokioIo::new(stream), service) => Ok(ended?),
        () = hang_up.notified() => Err("the client stopped reading".into()),
    }
}

async fn answer(
    api: Arc<Api>,
    request: Request<Incoming>,
    peer: Peer,
    hang_up: Arc<Notify>,
) -> Result<HttpResponse, Status> {
    let (head, body) = request.into_parts();
    let mut http = HttpRequest::authenticated(&api, head, &peer, hang_up)?;
    let Ok(body) = timeout(api.options.limits.timeout, read(body)).await else {
        return Err(Status::new(408, "Timeout", "the body of the request did not arrive in time"));
    };
    http.body = body?;

    // A webhook or a long list must not hold up the other connections. A write that waits on nothing is done in less
    // time than it takes to hand it to another thread.
    if !api.options.calls_out && matches!(http.head.method, Method::POST | Method::PUT | Method::PATCH) {
        return router::answer(&api, &http);
    }
    tokio::task::spawn_blocking(move || router::answer(&api, &http)).await.map_err(Status::internal)?
}

async fn read(mut body: Incoming) -> Result<Vec<u8>, Status> {
    let mut bytes = Vec::new();
    let mut size = 0;
    while size <= MOST_BYTES_READ
        && let Some(frame) = body.frame().await
    {
        let data = frame.map_err(|error| Status::bad_request(error.to_string()))?.into_data().unwrap_or_default();
        size += data.len();
        if size <= BODY_LIMIT {
            bytes.extend_from_slice(&data);
        }
    }
    if size > BODY_LIMIT {
        let message = format!("Request entity too large: limit is {BODY_LIMIT}");
        return Err(Status::new(413, "RequestEntityTooLarge", message));
    }
    Ok(bytes)
}
