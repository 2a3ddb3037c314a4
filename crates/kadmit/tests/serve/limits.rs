//! Clients that are slow, large or many.

use crate::{Client, MAPS, PODS, WEBHOOKS, client::Answer, map, names, pod, serve, webhook};
use kadmit::WebhookReply;
use kadmit_serve::{Limits, Listening, ServeOptions};
use serde_json::json;
use std::{
    io::{ErrorKind, Read, Write},
    net::TcpStream,
    sync::{Arc, Barrier},
    thread,
    time::Duration,
};

/// With room for so few, a request is answered only once a connection before it has been closed.
fn cramped(connections: usize) -> (Listening, Client) {
    let limits = Limits { connections, timeout: Duration::from_secs(2), ..Limits::default() };
    serve(ServeOptions { limits, ..ServeOptions::default() })
}

#[test]
fn a_silent_connection_makes_way() {
    let (_server, client) = cramped(1);
    let mut silent = TcpStream::connect(&client.address).unwrap();
    assert_eq!(client.open("/healthz").code, 200);
    silent.set_nonblocking(true).unwrap();
    assert_eq!(silent.read(&mut [0]).unwrap(), 0);
}

#[test]
fn unfinished_headers_and_bodies_are_given_up() {
    let (_server, client) = cramped(2);
    let mut headers = client.connect();
    let mut body = client.connect();
    headers.get_mut().write_all(b"GET /healthz HTTP/1.1\r\n").unwrap();
    let head = format!("POST {MAPS} HTTP/1.1\r\nAuthorization: Bearer {}\r\nContent-Length: 9\r\n\r\n{{", client.token);
    body.get_mut().write_all(head.as_bytes()).unwrap();
    Answer::read(body).refuses(408, "did not arrive in time");
    assert_ne!(headers.read_to_end(&mut Vec::new()).map_err(|error| error.kind()), Err(ErrorKind::WouldBlock));
}

#[test]
fn a_large_body_is_refused() {
    let (_server, client) = serve(ServeOptions::default());
    client.raw(&format!("POST {MAPS}"), "", &vec![b' '; 3_145_729]).refuses(413, "limit is 3145728");
    client.raw(&format!("POST {MAPS}"), "", &vec![b' '; 3_145_728]).refuses(400, "unexpected end");
}

#[test]
fn a_body_counts_as_it_was_sent_and_not_as_go_would_escape_it() {
    let (_server, client) = serve(ServeOptions::default());
    let body = json!({"metadata": {"name": "a"}, "data": {"a": "<".repeat(600_000)}}).to_string();
    assert_eq!(client.raw(&format!("POST {MAPS}"), "", body.as_bytes()).code, 201);
}

#[test]
fn a_watcher_that_stops_reading_is_dropped_and_holds_up_no_one() {
    let (_server, client) = cramped(2);
    let _stalled = client.open(&format!("{MAPS}?watch=1"));
    for number in 0..16 {
        let large = json!({"metadata": {"name": format!("map-{number}")}, "data": {"text": "x".repeat(1_000_000)}});
        assert_eq!(client.send("POST", MAPS, &large).code, 201);
    }
    let _other = client.open(&format!("{PODS}?watch=1"));
    assert_eq!(client.open("/healthz").code, 200);
}

#[test]
fn a_slow_webhook_blocks_only_its_own_requests() {
    const WAITING: usize = 8;
    let barrier = Arc::new(Barrier::new(WAITING + 1));
    let inside = barrier.clone();
    let slow = move |_: &_| {
        inside.wait();
        inside.wait();
        WebhookReply::allow()
    };
    let serving = kadmit::Server::builder().webhook("judge.example.com", slow).serve().unwrap();
    let client = &Client::new(serving.url(), serving.certificate(), serving.token());
    client.create(WEBHOOKS, &webhook());
    thread::scope(|scope| {
        for number in 0..WAITING {
            scope.spawn(move || client.create(PODS, &pod(&format!("web-{number}"))));
        }
        barrier.wait();
        let created = client.send("POST", MAPS, &map("meanwhile")).code;
        let pods = client.get(PODS);
        barrier.wait();
        assert_eq!((created, names(&pods).len()), (201, 0));
    });
    assert_eq!(names(&client.get(PODS)).len(), WAITING);
}
