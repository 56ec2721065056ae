//! An HTTP proxy on loopback, which tunnels only to loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;

/// Starts a proxy that runs until the test process ends, and returns its URL. Before it passes on
/// a piece of an answer, it calls `on_answer` with the size of that piece.
pub fn start_proxy(on_answer: impl Fn(usize) + Send + Sync + 'static) -> String {
    start_tunnels(None, on_answer)
}

/// With `only`, every tunnel leads there, whatever host is asked for.
pub(crate) fn start_tunnels(
    only: Option<SocketAddr>,
    on_answer: impl Fn(usize) + Send + Sync + 'static,
) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
    let url = format!("http://{}", listener.local_addr().expect("a listener has an address"));
    let on_answer = Arc::new(on_answer);
    std::thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let on_answer = Arc::clone(&on_answer);
            std::thread::spawn(move || tunnel(client, only, &*on_answer));
        }
    });
    url
}

fn tunnel(
    mut client: TcpStream,
    only: Option<SocketAddr>,
    on_answer: &impl Fn(usize),
) -> io::Result<()> {
    let mut requests = BufReader::new(client.try_clone()?);
    let lines = requests.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let target = head.first().and_then(|line| line.split(' ').nth(1)?.parse::<SocketAddr>().ok());
    let target =
        only.or(target).filter(|to| to.ip().is_loopback()).ok_or(io::ErrorKind::InvalidInput)?;
    let mut server = TcpStream::connect(target)?;
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
    let mut to_server = server.try_clone()?;
    std::thread::spawn(move || io::copy(&mut requests, &mut to_server));
    let mut piece = [0; 4096];
    while let size @ 1.. = server.read(&mut piece)? {
        on_answer(size);
        client.write_all(&piece[..size])?;
    }
    Ok(())
}
