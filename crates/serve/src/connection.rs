//! From the socket to a whole, authenticated request, within the limits of time and size.

use crate::{
    api::Api,
    call::Call,
    reply::{self, Reply},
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

pub(crate) async fn accept(api: Arc<Api>, socket: TcpListener, tls: TlsAcceptor) {
    let places = Arc::new(Semaphore::new(api.options.limits.connections));
    while let Ok(place) = places.clone().acquire_owned().await {
        match socket.accept().await {
            Ok((stream, _)) => {
                let api = api.clone();
                let tls = tls.clone();
                tokio::spawn(async move {
                    if let Err(error) = converse(api, stream, tls).await {
                        tracing::debug!(%error, "a connection ended");
                    }
                    drop(place);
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

async fn converse(api: Arc<Api>, stream: TcpStream, tls: TlsAcceptor) -> Result<(), Box<dyn std::error::Error>> {
    let patience = api.options.limits.patience;
    let hang_up = Arc::new(Notify::new());
    stream.set_nodelay(true)?;
    let stream = timeout(patience, tls.accept(stream)).await??;
    let service = service_fn(|request| {
        let answer = answer(api.clone(), request, hang_up.clone());
        async { Ok::<_, Infallible>(answer.await.unwrap_or_else(|status| reply::refusal(&status))) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(patience);
    tokio::select! {
        ended = http.serve_connection(TokioIo::new(stream), service) => Ok(ended?),
        () = hang_up.notified() => Err("the client stopped reading".into()),
    }
}

async fn answer(api: Arc<Api>, request: Request<Incoming>, hang_up: Arc<Notify>) -> Result<Reply, Status> {
    let (head, body) = request.into_parts();
    let mut call = Call::authenticated(head, &api.credentials, hang_up)?;
    let late = |_| Status::new(408, "Timeout", "the body of the request did not arrive in time");
    call.body = timeout(api.options.limits.patience, read(body)).await.map_err(late)??;
    // A webhook or a long list must not hold up the other connections. A write that waits on nothing is done in less
    // time than it takes to hand it to another thread.
    if !api.options.calls_out && matches!(call.head.method, Method::POST | Method::PUT | Method::PATCH) {
        return api.answer(&call);
    }
    tokio::task::spawn_blocking(move || api.answer(&call)).await.map_err(Status::internal)?
}

/// What is past the limit is read and dropped, since a client that is still sending would not see the refusal.
async fn read(mut body: Incoming) -> Result<Vec<u8>, Status> {
    let mut bytes = Vec::new();
    let mut size = 0;
    while size <= 4 * BODY_LIMIT
        && let Some(frame) = body.frame().await
    {
        let data = frame.map_err(|error| Status::bad_request(error.to_string()))?.into_data().unwrap_or_default();
        size += data.len();
        if size <= BODY_LIMIT {
            bytes.extend_from_slice(&data);
        }
    }
    let message = || format!("Request entity too large: limit is {BODY_LIMIT}");
    if size <= BODY_LIMIT { Ok(bytes) } else { Err(Status::new(413, "RequestEntityTooLarge", message())) }
}
