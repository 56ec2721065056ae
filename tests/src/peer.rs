//! A tiny JSON server on loopback, to play another webhook or a token endpoint.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use serde_json::Value;

use crate::Identity;

/// An HTTP request.
#[derive(Debug)]
pub struct Request {
    /// The path or URL in its first line.
    pub target: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    /// Its text.
    pub body: String,
}

/// Answers requests one at a time, over TLS if given an identity, until the test process ends.
///
/// An answer that is a string is sent as bare text, and `error.code` in one is its HTTP status.
pub fn serve(
    identity: Option<Identity>,
    mut answer: impl FnMut(Request) -> Value + Send + 'static,
) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
    let address = listener.local_addr().expect("a listener has an address");
    let tls = identity.map(|identity| Arc::new(server_config(&identity)));
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            // A broken exchange fails at the other end, which is what the test is watching.
            let _ = match tls.clone().map(rustls::ServerConnection::new) {
                Some(Ok(tls)) => exchange(rustls::StreamOwned::new(tls, socket), &mut answer),
                _ => exchange(socket, &mut answer),
            };
        }
    });
    address
}

fn exchange(stream: impl Read + Write, answer: impl FnOnce(Request) -> Value) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    let mut head = stream.by_ref().lines().map_while(Result::ok).take_while(|l| !l.is_empty());
    let first_line = head.next().ok_or(io::ErrorKind::UnexpectedEof)?;
    let target = first_line.split(' ').nth(1).unwrap_or_default().to_owned();
    let header = |line: String| line.split_once(": ").map(|(k, v)| (k.to_lowercase(), v.into()));
    let headers: HashMap<_, String> = head.filter_map(header).collect();
    let length = headers.get("content-length").and_then(|length| length.parse().ok());
    let body = io::read_to_string(stream.by_ref().take(length.unwrap_or(0)))?;

    let answer = answer(Request { target, headers, body });
    let status = answer["error"]["code"].as_u64().unwrap_or(200);
    let json = answer.as_str().map_or_else(|| answer.to_string(), String::from);
    let head =
        format!("HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Type: application/json");
    // Google's library takes nothing else for a metadata server.
    write!(
        stream.get_mut(),
        "{head}\r\nMetadata-Flavor: Google\r\nContent-Length: {}\r\n\r\n{json}",
        json.len()
    )?;
    stream.get_mut().flush()
}

fn server_config(identity: &Identity) -> rustls::ServerConfig {
    let chain = CertificateDer::from_pem_slice(identity.certificate.as_bytes()).expect("PEM");
    let key = PrivateKeyDer::from_pem_slice(identity.key.as_bytes()).expect("PEM");
    rustls::ServerConfig::builder_with_provider(crate::tls::provider())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(vec![chain], key))
        .expect("a matching pair")
}
