//! The least of an HTTP server, on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

pub struct Request {
    /// The request line and the headers.
    pub head: String,
    pub body: Vec<u8>,
}

impl Request {
    pub fn read(stream: impl Read) -> Option<Self> {
        let (mut stream, mut head) = (BufReader::new(stream), String::new());
        while !head.ends_with("\r\n\r\n") {
            stream.read_line(&mut head).ok().filter(|length| *length > 0)?;
        }
        let length = head.lines().find_map(|line| line.to_lowercase().strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        stream.read_exact(&mut body).ok()?;
        Some(Self { head, body })
    }

    pub fn line(&self) -> &str {
        self.head.lines().next().unwrap()
    }
}

/// Each connection gets a thread. Returns the port.
pub fn serve(handle: impl Fn(TcpStream) + Send + Sync + 'static) -> u16 {
    let (listener, handle) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(handle));
    let port = listener.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handle = handle.clone();
            std::thread::spawn(move || handle(stream));
        }
    });
    port
}

/// `head` is the status, and any headers after it.
pub fn respond(stream: &mut impl Write, head: &str, body: &str) {
    let _ = write!(stream, "HTTP/1.1 {head}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len());
    let _ = stream.flush();
}

/// A release channel that gives its answers in turn. Returns its URL and the requests that it has had.
pub fn channel(answers: &[&str]) -> (String, Arc<Mutex<Vec<String>>>) {
    let answers: Vec<String> = answers.iter().map(|answer| answer.to_string()).collect();
    let asked = Arc::new(Mutex::new(Vec::new()));
    let seen = asked.clone();
    let port = serve(move |mut stream| {
        let Some(request) = Request::read(&stream) else { return };
        let mut seen = seen.lock().unwrap();
        let answer = &answers[seen.len() % answers.len()];
        seen.push(request.line().to_owned());
        respond(&mut stream, answer, "");
    });
    (format!("http://127.0.0.1:{port}/channels/stable"), asked)
}

pub fn redirect_to(version: &str) -> String {
    format!("302 Found\r\nLocation: https://example.invalid/releases/tag/{version}")
}

/// A channel server with a channel for the minor of each release. Returns its URL and the requests that it has had.
pub fn channel_server(releases: &[&str]) -> (String, Arc<Mutex<Vec<String>>>) {
    let releases: Vec<String> = releases.iter().map(|release| release.to_string()).collect();
    let asked = Arc::new(Mutex::new(Vec::new()));
    let seen = asked.clone();
    let port = serve(move |mut stream| {
        let Some(request) = Request::read(&stream) else { return };
        seen.lock().unwrap().push(request.line().to_owned());
        let is_asked =
            |release: &&String| request.line().contains(&format!(" /v1-release/channels/{} ", &release[..5]));
        respond(&mut stream, &releases.iter().find(is_asked).map_or("404 Not Found".into(), |it| redirect_to(it)), "");
    });
    (format!("http://127.0.0.1:{port}"), asked)
}
