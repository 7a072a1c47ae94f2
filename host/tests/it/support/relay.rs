//! A Chromium of the test's own, behind a TLS relay that behaves like a provider's, or misbehaves.

use super::{RUNTIME, Spawned, folder};
use futures_util::{SinkExt, StreamExt};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use tokio::net::TcpListener;
use tokio_rustls::TlsAcceptor;
use tokio_tungstenite::tungstenite::{Message, protocol::WebSocketConfig};

pub struct Chromium {
    pub endpoint: String,
    process: Spawned,
    _profile: tempfile::TempDir,
}

pub fn chromium_program() -> std::path::PathBuf {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect();
    let names = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"];
    let mut on_path = names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    std::env::var_os("BUCLE_CHROMIUM")
        .map(Into::into)
        .or_else(|| on_path.find(|path| path.is_file()))
        .unwrap()
}

impl Chromium {
    pub fn start() -> Self {
        Self::with_flags(&[])
    }

    pub fn with_flags(flags: &[&str]) -> Self {
        use std::os::unix::process::CommandExt;
        let profile = folder();
        let mut command = std::process::Command::new(chromium_program());
        command.args([
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--remote-debugging-port=0",
            "--site-per-process",
        ]);
        command.args([
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--no-first-run",
        ]);
        command.arg("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost");
        command.arg("--disable-features=WebRtcHideLocalIpsWithMdns").args(flags);
        command.arg(format!("--user-data-dir={}", profile.path().display())).process_group(0);
        let mut process = Spawned::start(&mut command);
        Self { endpoint: process.line_after("DevTools listening on "), process, _profile: profile }
    }
}

impl Drop for Chromium {
    fn drop(&mut self) {
        // SAFETY: the group is the one that `start` made.
        unsafe { libc::killpg(self.process.child.id() as i32, libc::SIGKILL) };
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Quirk {
    None,
    /// Binary frames, and a 20 MiB event of the vendor's own.
    OddFrames,
    /// Both once a click has gone through.
    Drops,
    GoesSilent,
    /// As a provider would that does not offer it.
    RefusesInterception,
    IsOld,
}

pub struct Relay {
    pub url: String,
    pub certificate: tempfile::NamedTempFile,
    pub methods: Arc<Mutex<Vec<String>>>,
    pub sessions: Arc<AtomicUsize>,
}

/// A certificate for localhost and browser.test, in a file, and what serves it.
pub fn tls(protocols: &[&[u8]]) -> (tempfile::NamedTempFile, TlsAcceptor) {
    let issued = rcgen::generate_simple_self_signed(["localhost".to_owned(), "browser.test".to_owned()]).unwrap();
    let certificate = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&certificate, issued.cert.pem()).unwrap();
    let key = issued.signing_key.serialize_der().try_into().unwrap();
    std::sync::LazyLock::force(&RUNTIME);
    let builder =
        rustls::ServerConfig::builder_with_provider(rustls::crypto::CryptoProvider::get_default().unwrap().clone());
    let mut config = builder
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![issued.cert.der().clone()], key)
        .unwrap();
    config.alpn_protocols = protocols.iter().map(|protocol| protocol.to_vec()).collect();
    (certificate, Arc::new(config).into())
}

impl Relay {
    pub const TOKEN: &str = "token-5551212";

    pub fn start(chromium: &Chromium, quirk: Quirk) -> Self {
        let ((certificate, acceptor), endpoint) = (tls(&[]), chromium.endpoint.clone());
        let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("wss://localhost:{}?token={}", listener.local_addr().unwrap().port(), Self::TOKEN);
        let methods = Arc::<Mutex<Vec<String>>>::default();
        let seen = methods.clone();
        let relay = async move |socket| {
            let stream = acceptor.accept(socket).await?;
            let mut client = tokio_tungstenite::accept_async(stream).await?;
            let unlimited = WebSocketConfig::default().max_message_size(None).max_frame_size(None);
            let mut browser = tokio_tungstenite::connect_async_with_config(&endpoint, Some(unlimited), true).await?.0;
            if quirk == Quirk::OddFrames {
                client
                    .send(Message::text(format!(
                        r#"{{"method":"Captcha.detected","params":"{}"}}"#,
                        "x".repeat(20 << 20)
                    )))
                    .await?;
            }
            loop {
                tokio::select! {
                    message = client.next() => {
                        let text = message.ok_or(anyhow::anyhow!("closed"))??.into_text()?;
                        seen.lock().unwrap().extend(text.split_once(r#""method":""#).and_then(|it| it.1.split('"').next()).map(Into::into));
                        let passed_on = match quirk {
                            Quirk::RefusesInterception => text.replace("Fetch.enable", "Fetch.unheardOf").into(),
                            _ => text.clone(),
                        };
                        browser.send(Message::Text(passed_on)).await?;
                        if text.contains("mouseReleased") && matches!(quirk, Quirk::Drops | Quirk::GoesSilent) {
                            let _kept_open = (quirk == Quirk::GoesSilent).then_some(client);
                            return std::future::pending::<anyhow::Result<()>>().await;
                        }
                    }
                    Some(Ok(message)) = browser.next() => {
                        let aged = message.to_text()?.replace(r#"Chrome/1"#, "Chrome/140.1");
                        let message = if quirk == Quirk::IsOld { Message::text(aged) } else { message };
                        client.send(if quirk == Quirk::OddFrames { Message::Binary(message.into_data()) } else { message }).await?;
                    }
                }
            }
        };
        let sessions = Arc::<AtomicUsize>::default();
        let count = sessions.clone();
        RUNTIME.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                count.fetch_add(1, Ordering::Relaxed);
                let relay = relay.clone();
                tokio::spawn(async move { relay(socket).await });
            }
        });
        Self { url, certificate, methods, sessions }
    }
}
