//! An HTTP/1.1 server in which nothing is unbounded, and that stops without dropping a request.

mod body;
mod connections;
mod progress;

use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::Router;
use futures_util::TryFutureExt;
use hyper::header::{CONNECTION, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

pub(crate) use body::{BodyReader, Rejection, SMALL_BODY};
use connections::{Connections, LastUse, MOST_CONNECTIONS};
use progress::Tracked;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);
/// How long requests that have begun get to finish, once the listener is closed.
const STOP_TIMEOUT: Duration = Duration::from_secs(10);
/// How often a connection looks at the clock and the phase. This spares each request a timer.
const TICK: Duration = Duration::from_millis(500);
/// A whole TLS record, which rustls would otherwise read 4 KiB at a time.
const READ_BUFFER: usize = 17 << 10;
/// Also the limit on a request's headers.
const HTTP_BUFFER: usize = 32 << 10;

/// How far along the process is in shutting down.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Serving,
    /// Still serving, but each answer ends its connection, so that callers move elsewhere.
    Draining,
    /// Taking no new connections or requests.
    Stopping,
}

pub(crate) struct Listener {
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    phase: watch::Receiver<Phase>,
}

impl Listener {
    pub(crate) fn bind(
        address: SocketAddr,
        tls: Option<TlsAcceptor>,
        phase: watch::Receiver<Phase>,
    ) -> Result<Self> {
        let bind = || {
            let socket = match address {
                SocketAddr::V4(_) => tokio::net::TcpSocket::new_v4()?,
                SocketAddr::V6(_) => tokio::net::TcpSocket::new_v6()?,
            };
            socket.set_reuseaddr(true)?;
            socket.bind(address)?;
            socket.listen(MOST_CONNECTIONS)
        };
        let socket = bind().with_context(|| format!("cannot listen on {address}"))?;
        Ok(Self { socket, tls, phase })
    }

    pub(crate) fn address(&self) -> std::io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    /// Serves until [`Phase::Stopping`], and then until the open requests are answered.
    pub(crate) async fn serve(self, router: Router) {
        let mut connections = Connections::default();
        let mut phase = self.phase.clone();
        tokio::select! {
            () = self.accept(&router, &mut connections) => {}
            _ = phase.wait_for(|phase| *phase == Phase::Stopping) => {}
        }
        drop(self.socket);
        let _ = timeout(STOP_TIMEOUT, connections.close()).await;
    }

    async fn accept(&self, router: &Router, connections: &mut Connections) {
        loop {
            match self.socket.accept().await {
                Ok((stream, _)) => {
                    let (tls, router, phase) =
                        (self.tls.clone(), router.clone(), self.phase.clone());
                    connections.add(|last_use| open(stream, tls, router, phase, last_use)).await;
                }
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    // Most likely the process is out of file descriptors.
                    connections.make_room().await;
                }
            }
        }
    }
}

async fn open(
    stream: TcpStream,
    tls: Option<TlsAcceptor>,
    router: Router,
    phase: watch::Receiver<Phase>,
    last_use: Arc<LastUse>,
) {
    let _ = stream.set_nodelay(true);
    let Some(tls) = tls else { return converse(stream, router, phase, &last_use).await };
    let handshake = tls.accept(BufReader::with_capacity(READ_BUFFER, stream));
    match timeout(HANDSHAKE_TIMEOUT, handshake).await {
        Ok(Ok(stream)) => converse(stream, router, phase, &last_use).await,
        // The caller does not trust us: the usual sign of a wrong `caBundle`.
        Ok(Err(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
            tracing::warn!(%error, "TLS handshake failed");
        }
        Ok(Err(error)) => tracing::debug!(%error, "connection closed during the TLS handshake"),
        Err(_) => tracing::debug!("TLS handshake timed out"),
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    router: Router,
    phase: watch::Receiver<Phase>,
    last_use: &LastUse,
) {
    let (router, phase) = (TowerToHyperService::new(router), &phase);
    let service = service_fn(|request| {
        last_use.touch();
        router.call(request).map_ok(move |mut response| {
            if *phase.borrow() != Phase::Serving {
                response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
            }
            response
        })
    });
    let (stream, mut progress) = Tracked::new(stream);
    let mut http = http1::Builder::new();
    http.header_read_timeout(None).max_buf_size(HTTP_BUFFER);
    let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
    while timeout(TICK, connection.as_mut()).await.is_err() {
        if progress.is_overdue() {
            return tracing::debug!("connection timed out");
        }
        if *phase.borrow() == Phase::Stopping {
            connection.as_mut().graceful_shutdown();
        }
    }
}
