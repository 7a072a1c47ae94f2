//! Upstream proxies, and trusted certificates.

use super::*;
use crate::assert_has;
use base64::{Engine, engine::general_purpose::STANDARD};
use std::sync::{Arc, Mutex};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Tunnelling,
    /// It tunnels to no port but that of https, as Squid does by default.
    Forwarding,
    Socks,
}

async fn read_head(client: &mut (impl AsyncReadExt + Unpin)) -> std::io::Result<String> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head.push(client.read_u8().await?.into());
    }
    Ok(head)
}

async fn counted(client: &mut TcpStream) -> std::io::Result<String> {
    let mut bytes = vec![0; client.read_u8().await?.into()];
    client.read_exact(&mut bytes).await.map(|_| String::from_utf8_lossy(&bytes).into())
}

/// Returns the place that was asked for, and what to send there first.
async fn greet(kind: Kind, client: &mut TcpStream) -> std::io::Result<Option<(String, String)>> {
    if kind == Kind::Socks {
        client.read_u8().await?;
        counted(client).await?;
        client.write_all(&[5, 2]).await?;
        client.read_u8().await?;
        let is_known = [counted(client).await?, counted(client).await?] == ["ann", "c4nary@7"];
        client.write_all(&[1, u8::from(!is_known)]).await?;
        let host = match client.read_u32().await? & 0xff {
            1 => std::net::Ipv4Addr::from(client.read_u32().await?).to_string(),
            _ => counted(client).await?,
        };
        let place = format!("{host}:{}", client.read_u16().await?);
        return client
            .write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0])
            .await
            .map(|()| Some((place, String::new())));
    }
    let head = read_head(client).await?;
    let place = head
        .split(' ')
        .nth(1)
        .unwrap()
        .trim_start_matches("http://")
        .split('/')
        .next()
        .unwrap()
        .to_owned();
    let status = match head.starts_with("CONNECT") {
        _ if !head.contains(&STANDARD.encode("ann:c4nary@7")) => 407,
        false => return Ok(Some((place, head))),
        true if kind == Kind::Forwarding => 403,
        true => 200,
    };
    client.write_all(format!("HTTP/1.1 {status} X\r\n\r\n").as_bytes()).await?;
    Ok((status == 200).then(|| (place, String::new())))
}

/// Whatever it is asked for, it connects to the site. Returns its address, and the places that it was asked for.
fn proxy(kind: Kind, site: &Site) -> (String, Arc<Mutex<Vec<String>>>) {
    let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let (address, places) = (listener.local_addr().unwrap().to_string(), Arc::new(Mutex::new(Vec::new())));
    let (noted, site) = (places.clone(), site.origin.replace("http://", ""));
    RUNTIME.spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let (noted, site) = (noted.clone(), site.clone());
            tokio::spawn(async move {
                let Some((place, head)) = greet(kind, &mut client).await? else { return Ok(()) };
                noted.lock().unwrap().push(place);
                let mut server = TcpStream::connect(site).await?;
                server.write_all(head.as_bytes()).await?;
                tokio::io::copy_bidirectional(&mut client, &mut server).await.map(drop)
            });
        }
    });
    (address, places)
}

#[test]
fn pages_go_through_the_proxy_with_the_guard_in_front() {
    for (kind, scheme) in [(Kind::Tunnelling, "http"), (Kind::Forwarding, "http"), (Kind::Socks, "socks5")] {
        let page = "<img src=$FORBIDDEN/a><img src=$OTHER/b><form method=post action=/save><input name=a value=1><button>Save</button></form>";
        let site = Site::new(page)
            .page("/save", format!("Saved, by {}", STANDARD.encode("ann:c4nary@7")))
            .replies([click("Save")]);
        let (address, places) = proxy(kind, &site);
        let with_password = format!("{scheme}://ann:c4nary%407@{address}");
        let (ran, told) = all_told(&site, &mut site.task_command(&["--proxy", &with_password]));
        ran.done();
        assert_has!(site.last_prompt(), "Saved, by [hidden]");
        assert!(!told.contains("c4nary"));
        let asked_for = |origin: &str| places.lock().unwrap().iter().any(|place| origin.ends_with(place));
        assert_eq!(
            [&site.origin, &site.other, &site.forbidden].map(|it| asked_for(it)),
            [true, false, false],
            "{kind:?}"
        );

        let without = format!("{scheme}://ann@{address}");
        let run = |password| {
            Ran::of(
                site.task_command(&["--proxy", &without, "--allow", "$OTHER"])
                    .env("BUCLE_PROXY_PASSWORD", password),
            )
        };
        run("c4nary@7").done();
        assert!(asked_for(&site.other), "{kind:?}");
        assert_has!(run("wrong").ended(3, "browser").message(), "the proxy", address);
    }
}

#[test]
fn what_cannot_work_is_refused() {
    let site = Site::new("");
    for (flags, told) in [
        (&["--proxy", "ftp://ann:c4nary@127.0.0.1"][..], "socks5://"),
        (&["--proxy", "$FORBIDDEN", "--browser", "ws://$FORBIDDEN_HOST"], "remote browser"),
        (&["--trust-cert", "/etc/hostname"], "no certificate"),
    ] {
        let ran = site.task(flags).ended(2, "invalid");
        assert!(ran.message().contains(told) && !ran.printed.contains("c4nary"), "{}", ran.printed);
    }
}

/// Returns the address of a server that presents this chain.
fn serving_tls(chain: &[&rcgen::Certificate], key: &rcgen::KeyPair) -> String {
    let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let chain = chain.iter().map(|certificate| certificate.der().clone()).collect();
    let config =
        rustls::ServerConfig::builder_with_provider(rustls::crypto::CryptoProvider::get_default().unwrap().clone());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let config = config.with_single_cert(chain, key.serialize_der().try_into().unwrap()).unwrap();
    let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));
    let url = format!("https://localhost:{}", listener.local_addr().unwrap().port());
    RUNTIME.spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let accepting = acceptor.accept(client);
            tokio::spawn(async move {
                let mut client = accepting.await?;
                read_head(&mut client).await?;
                client
                    .write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/html\r\ncontent-length: 6\r\n\r\nInside")
                    .await?;
                client.shutdown().await
            });
        }
    });
    url
}

#[test]
fn a_trusted_authority_counts_with_signatures_names_and_dates_still_checked() {
    let params = |name: &str, last_year| {
        let mut params = rcgen::CertificateParams::new([name.to_owned()]).unwrap();
        params.distinguished_name.push(rcgen::DnType::CommonName, name);
        params.not_after = rcgen::date_time_ymd(last_year, 1, 1);
        params
    };
    let (authority_key, key) = (rcgen::KeyPair::generate().unwrap(), rcgen::KeyPair::generate().unwrap());
    let mut of_authority = params("authority.test", 2099);
    of_authority.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let authority = of_authority.self_signed(&authority_key).unwrap();
    let issuer = rcgen::Issuer::new(of_authority, authority_key);
    let issued = |name, last_year| params(name, last_year).signed_by(&key, &issuer).unwrap();
    let own = params("localhost", 2099).self_signed(&key).unwrap();
    let files = folder();
    std::fs::write(path(&files, "authority.pem"), authority.pem()).unwrap();
    std::fs::write(path(&files, "own.der"), own.der()).unwrap();

    for (certificate, trusted, told) in [
        (&issued("localhost", 2099), Some("authority.pem"), ""),
        (&own, Some("own.der"), ""),
        (&issued("localhost", 2099), None, "--trust-cert"),
        (&own, Some("authority.pem"), "ERR_CERT_AUTHORITY_INVALID"),
        (&issued("other.test", 2099), Some("authority.pem"), "ERR_CERT_COMMON_NAME_INVALID"),
        (&issued("localhost", 2001), Some("authority.pem"), "ERR_CERT_DATE_INVALID"),
    ] {
        let model = Site::new("");
        let mut command = model.task_command(&["--url", &serving_tls(&[certificate, &authority], &key)]);
        let ran = Ran::of(command.args(trusted.map(|file| format!("--trust-cert={}", path(&files, file)))));
        assert_eq!(ran.exit == 0, told.is_empty(), "{}", ran.printed);
        assert_has!(ran.message(), told);
        assert_eq!(told.is_empty(), json!(model.requests()).to_string().contains("Inside"));
    }
}
