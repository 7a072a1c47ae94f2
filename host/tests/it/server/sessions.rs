//! The console's cookie, and the WebSocket that tells of changes.

use crate::assert_has;
use crate::support::service::{Client, Service};
use crate::support::*;
use std::io::{Read, Write};
use std::net::TcpStream;

on_both_databases!(a_cookie_works_from_the_consoles_page_until_it_is_ended, only_a_tenants_own_changes_are_told);

fn sign_in(tenant: &Client) -> String {
    let answer = tenant
        .send("POST", "/v1/session", &[("origin", "https://bucle.test")], Vec::new())
        .is(204);
    let cookie = answer.headers["set-cookie"].to_str().unwrap();
    assert_has!(cookie, "HttpOnly", "SameSite=Strict", "Secure");
    cookie.split(';').next().unwrap().into()
}

fn a_cookie_works_from_the_consoles_page_until_it_is_ended(setup: Setup) {
    let service = Service::start(&Site::new(""), setup, &[]);
    let (ann, browser) = (service.tenant("ann", &[]), service.with_token(""));
    let (first, second) = (sign_in(&ann), sign_in(&ann));
    let status = |cookie: &str, method, path, header| {
        browser.send(method, path, &[("cookie", cookie), header], Vec::new()).status
    };
    let own = ("sec-fetch-site", "same-origin");
    for (header, expected) in [
        (own, 204),
        (("origin", &service.url), 204),
        (("sec-fetch-site", "same-site"), 403),
        (("origin", "http://127.0.0.1:1"), 403),
        (("origin", "null"), 403),
        (("accept", "*/*"), 403),
    ] {
        assert_eq!(status(&first, "PUT", "/v1/files/a", header), expected, "{header:?}");
    }
    assert_eq!(status(&first, "GET", "/v1/files", ("sec-fetch-site", "same-site")), 403);
    assert_eq!(status(&first, "GET", "/v1/updates", ("upgrade", "websocket")), 403);
    assert_eq!(status(&first, "POST", "/v1/session", own), 401);
    assert!(!service.all_stored().contains(first.split_once('=').unwrap().1));

    assert_eq!(status(&first, "DELETE", "/v1/session", own), 204);
    assert_eq!([&first, &second].map(|cookie| status(cookie, "GET", "/v1/files", own)), [401, 200]);
    service.manage(&["rotate", "ann"]);
    assert_eq!(status(&second, "GET", "/v1/files", own), 401);
}

/// Adds what has come, and says whether the connection is still open.
fn hear(stream: &mut TcpStream, heard: &mut Vec<u8>) -> bool {
    stream
        .read_to_end(heard)
        .is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
}

fn only_a_tenants_own_changes_are_told(setup: Setup) {
    let service = Service::start(&Site::new(""), setup, &[]);
    let (ann, bo) = (service.tenant("ann", &[]), service.tenant("bo", &[]));
    let replica = (setup == Setup::OnPostgres).then(|| service.replica());
    let url = replica.as_ref().map_or(&service.url, |(_, url)| url);
    // A replica that has just begun to listen tells everybody.
    std::thread::sleep(Duration::from_secs(1));
    let [mut hers, mut his] = [&ann, &bo].map(|tenant| {
        let mut stream = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
        let upgrade = "connection: upgrade\r\nupgrade: websocket\r\nsec-websocket-version: 13\r\nsec-websocket-key: AAAAAAAAAAAAAAAAAAAAAA==";
        write!(stream, "GET /v1/updates HTTP/1.1\r\nhost: x\r\n{upgrade}\r\nauthorization: Bearer {}\r\n\r\n", tenant.token).unwrap();
        let mut status = [0; 12];
        stream.read_exact(&mut status).unwrap();
        assert_eq!(&status, b"HTTP/1.1 101");
        stream.set_nonblocking(true).unwrap();
        stream
    });
    let (mut told_her, mut told_him) = (Vec::new(), Vec::new());
    ann.put("/v1/files/a", "x").is(204);
    until("she is told", || hear(&mut hers, &mut told_her) && String::from_utf8_lossy(&told_her).contains("changed"));
    service.manage(&["rotate", "ann"]);
    until("her connection ends", || !hear(&mut hers, &mut told_her));
    assert!(hear(&mut his, &mut told_him) && !String::from_utf8_lossy(&told_him).contains("changed"));
    bo.get("/v1/updates").is(426);
}
