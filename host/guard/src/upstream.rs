//! The operator's own proxy, which the guard's proxy connects through.

use super::secrets::{Secret, SecretUse};
use base64::{Engine, engine::general_purpose::STANDARD};
use hyper::body::{Body, Incoming};
use hyper::header::{HOST, PROXY_AUTHORIZATION};
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use percent_encoding::percent_decode_str;
use secrecy::{ExposeSecret, SecretString};
use std::io::{Error, Result};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_socks::tcp::Socks5Stream;
use url::{Host, Url};

const SOCKS_PORT: u16 = 1080;
const TLS_PORT: u16 = 443;

pub trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub enum Passage {
    Open(Box<dyn Duplex>),
    /// Most HTTP proxies tunnel to the port of https only, and want plain requests handed to them one by one.
    NoTunnel(StatusCode),
}

#[derive(Clone)]
pub struct Upstream {
    is_socks: bool,
    /// Its host and port.
    pub address: String,
    login: Option<(String, SecretString)>,
}

impl Upstream {
    /// The error does not quote the URL, which may hold a password.
    pub fn parse(text: &str) -> std::result::Result<Self, String> {
        let unusable =
            "a proxy is written http://HOST:PORT or socks5://HOST:PORT, with any USER:PASSWORD@ percent-encoded";
        let whole = if text.contains("://") { text.trim().into() } else { format!("http://{}", text.trim()) };
        let url = Url::parse(&whole).map_err(|_| unusable)?;
        let is_bare = matches!(url.path(), "" | "/") && url.query().is_none() && url.fragment().is_none();
        let is_known = matches!(url.scheme(), "http" | "socks5" | "socks5h");
        let host = url.host_str().filter(|_| is_bare && is_known).ok_or(unusable)?;
        let decoded = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
        let password = decoded(url.password().unwrap_or_default());
        Ok(Self {
            is_socks: url.scheme() != "http",
            address: format!("{host}:{}", url.port_or_known_default().unwrap_or(SOCKS_PORT)),
            login: (!url.username().is_empty()).then(|| (decoded(url.username()), password.into())),
        })
    }

    pub fn secret(&self) -> Option<Secret> {
        let (user, password) = self.login.as_ref()?;
        let login = format!("{user}:{}", password.expose_secret());
        Secret::new("of_the_proxy", &self.address, login, SecretUse::ProxyAuth).ok()
    }

    pub(super) fn fault(&self, cause: impl std::fmt::Display) -> Error {
        Error::other(format!("the proxy {}: {cause}", self.address))
    }

    async fn dial(&self) -> Result<TcpStream> {
        let proxy = TcpStream::connect(&self.address).await.map_err(|error| self.fault(error))?;
        proxy.set_nodelay(true)?;
        Ok(proxy)
    }

    /// The proxy gets the name, and looks it up itself.
    pub(super) async fn open(&self, host: &Host, port: u16) -> Result<Passage> {
        let place = format!("{host}:{port}");
        if self.is_socks {
            let proxy = self.dial().await?;
            let opened = match &self.login {
                Some((user, password)) => {
                    Socks5Stream::connect_with_password_and_socket(proxy, place, user, password.expose_secret()).await
                }
                None => Socks5Stream::connect_with_socket(proxy, place).await,
            };
            return Ok(Passage::Open(Box::new(opened.map_err(|error| self.fault(error))?)));
        }
        let request = Request::connect(&place).header(HOST, &place).body(String::new()).map_err(Error::other)?;
        let answer = self.send(request).await?;
        match answer.status() {
            status if status.is_success() => {
                let tunnel = hyper::upgrade::on(answer).await.map_err(|error| self.fault(error))?;
                Ok(Passage::Open(Box::new(TokioIo::new(tunnel))))
            }
            StatusCode::PROXY_AUTHENTICATION_REQUIRED if self.login.is_some() => {
                Err(self.fault("it refused the user name and password"))
            }
            StatusCode::PROXY_AUTHENTICATION_REQUIRED => Err(self.fault("it wants a user name and password")),
            status if port != TLS_PORT && (status.is_client_error() || status == StatusCode::NOT_IMPLEMENTED) => {
                Ok(Passage::NoTunnel(status))
            }
            status => Err(self.fault(format!("it answered {status}"))),
        }
    }

    async fn send<B>(&self, mut request: Request<B>) -> Result<Response<Incoming>>
    where
        B: Body<Data: Send, Error: Into<Box<dyn std::error::Error + Send + Sync>>> + Send + 'static,
    {
        if let Some((user, password)) = &self.login {
            let basic = format!("Basic {}", STANDARD.encode(format!("{user}:{}", password.expose_secret())));
            request.headers_mut().insert(PROXY_AUTHORIZATION, basic.parse().map_err(Error::other)?);
        }
        let opened = hyper::client::conn::http1::handshake(TokioIo::new(self.dial().await?)).await;
        let (mut sender, connection) = opened.map_err(|error| self.fault(error))?;
        // It ends when the answer is dropped.
        tokio::spawn(connection.with_upgrades());
        sender.send_request(request).await.map_err(|error| self.fault(error))
    }

    /// Hands on the plain requests of one connection. They go to the place that was judged, whatever they say.
    pub(super) async fn forward(&self, client: TcpStream, host: &Host, port: u16) -> hyper::Result<()> {
        let hand_on = |mut request: Request<Incoming>| async move {
            let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
            *request.uri_mut() = format!("http://{host}:{port}{path}").parse().map_err(Error::other)?;
            self.send(request).await
        };
        let service = hyper::service::service_fn(hand_on);
        hyper::server::conn::http1::Builder::new()
            .serve_connection(TokioIo::new(client), service)
            .await
    }
}
