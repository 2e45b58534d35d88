//! Stands between the binary and the real API server, and does harm to chosen requests.

use super::lab::Lab;
use super::web::{self, Request};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy)]
pub enum Harm {
    /// The status line, and any headers after it.
    Answer(&'static str),
    /// The status line and a body.
    Say(&'static str, &'static str),
    /// The connection is closed before the server has the request.
    Reset,
    /// The server does it, and the client never hears.
    LoseReply,
    /// A watch that is accepted, and then says nothing.
    Silence,
    /// A watch that is told that its resource version is gone.
    Expire,
}

/// The words that a request line must hold, and what happens to the first one that does.
pub type Harms = Arc<Mutex<Vec<(&'static [&'static str], Harm)>>>;

/// Returns a kubeconfig that leads through the proxy, and the harms that are still to be done.
pub fn proxy(lab: &Lab, harms: &[(&'static [&'static str], Harm)]) -> (String, Harms) {
    let harms: Harms = Arc::new(Mutex::new(harms.to_vec()));
    let (pending, server) = (harms.clone(), Upstream::of(lab));
    let port = web::serve(move |mut client| {
        let Some(request) = Request::read(&client) else { return };
        let harm = {
            let mut pending = pending.lock().unwrap();
            let due = pending.iter().position(|(words, _)| {
                words.iter().all(|word| request.line().contains(word)) && !request.line().contains("dryRun")
            });
            due.map(|index| pending.remove(index).1)
        };
        match harm {
            None => drop(server.forward(&request, &mut client)),
            Some(Harm::LoseReply) => drop(server.forward(&request, &mut std::io::sink())),
            Some(Harm::Reset) => {}
            Some(Harm::Answer(status)) => web::respond(&mut client, status, ""),
            Some(Harm::Say(status, body)) => web::respond(&mut client, status, body),
            Some(Harm::Expire) => {
                let gone = r#"{"type":"ERROR","object":{"kind":"Status","status":"Failure","message":"too old","reason":"Expired","code":410}}"#;
                web::respond(&mut client, "200 OK", &format!("{gone}\n"));
            }
            Some(Harm::Silence) => {
                let _ = write!(client, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n");
                let _ = client.read(&mut [0]);
            }
        }
    });
    (kubeconfig_through(lab, port), harms)
}

pub fn kubeconfig_through(lab: &Lab, port: u16) -> String {
    let mut config = lab.plane.kubeconfig(serde_json::json!({"token": "operator"}));
    config["clusters"][0]["cluster"] = serde_json::json!({"server": format!("http://127.0.0.1:{port}")});
    lab.file("proxied.kubeconfig", config.to_string())
}

/// The real API server.
pub struct Upstream {
    tls: Arc<rustls::ClientConfig>,
    port: u16,
}

impl Upstream {
    pub fn of(lab: &Lab) -> Self {
        Self { tls: lab.plane.client_tls.clone(), port: lab.plane.port }
    }

    pub fn forward(&self, request: &Request, output: &mut dyn Write) -> std::io::Result<u64> {
        let connection = rustls::ClientConnection::new(self.tls.clone(), "127.0.0.1".try_into().unwrap()).unwrap();
        let mut server = rustls::StreamOwned::new(connection, TcpStream::connect(("127.0.0.1", self.port))?);
        server.write_all(request.head.replacen("\r\n", "\r\nConnection: close\r\n", 1).as_bytes())?;
        server.write_all(&request.body)?;
        std::io::copy(&mut server, output)
    }
}
