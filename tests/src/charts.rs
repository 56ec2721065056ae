//! A chart repository on loopback: the files that `helm package` and `helm repo index` make.

use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

use crate::{Helm, Scratch};

/// `ci:secret`.
const LOGIN: &str = "Basic Y2k6c2VjcmV0";

/// Below `/private` it wants a login, below `/silent` it never answers, and below `/endless` it sends 4 GiB.
pub struct ChartRepository {
    /// Its address.
    pub url: String,
    helm: Helm,
    folder: Scratch,
    requests: Arc<Mutex<Vec<String>>>,
}

impl ChartRepository {
    /// Serves until the test process ends.
    pub fn start(helm: Helm) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("loopback has a free port");
        let url = format!("http://{}", listener.local_addr().expect("an address"));
        let (folder, requests) = (Scratch::create(), Arc::default());
        let (files, log) = (folder.path(""), Arc::clone(&requests));
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let (files, log) = (files.clone(), Arc::clone(&log));
                thread::spawn(move || answer(socket, &files, &log));
            }
        });
        Self { url, helm, folder, requests }
    }

    /// Adds a chart of these files, and returns the path of its package.
    pub fn publish(&self, name: &str, version: &str, files: &[(&str, &str)]) -> PathBuf {
        let (chart, about) =
            (Scratch::create(), format!("{{apiVersion: v2, name: {name}, version: {version}}}"));
        for (path, text) in files.iter().chain([&("Chart.yaml", &*about)]) {
            chart.write(path, text);
        }
        let [chart, folder] =
            [&chart, &self.folder].map(|scratch| scratch.path("").display().to_string());
        self.helm.run(&["package", &chart, "--destination", &folder]).expect("a package");
        self.helm.run(&["repo", "index", &folder]).expect("an index");
        self.folder.path(&format!("{name}-{version}.tgz"))
    }

    /// The packages that were asked for since the last call, sorted.
    pub fn pulled(&self) -> Vec<String> {
        let mut names = std::mem::take(&mut *self.requests.lock().expect("no panic"));
        names.retain(|name| name.ends_with(".tgz"));
        names.sort();
        names
    }
}

fn answer(mut socket: TcpStream, files: &Path, log: &Mutex<Vec<String>>) -> io::Result<()> {
    let lines = BufReader::new(&socket).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let target = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    let (folder, name) = target.rsplit_once('/').unwrap_or_default();
    log.lock().expect("no panic").push(name.to_owned());
    let (status, body) = match (folder, fs::read(files.join(name))) {
        ("/silent", _) => return io::copy(&mut socket, &mut io::sink()).map(drop),
        ("/endless", _) => {
            socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            return (0..4096).try_for_each(|_| socket.write_all(&[b'#'; 1 << 20]));
        }
        ("/private", _) if !head.iter().any(|line| line.ends_with(LOGIN)) => {
            ("401 Unauthorized", Vec::new())
        }
        (_, Ok(body)) => ("200 OK", body),
        _ => ("404 Not Found", Vec::new()),
    };
    write!(
        socket,
        "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n",
        body.len()
    )?;
    socket.write_all(&body)
}
