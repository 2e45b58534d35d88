//! Kubeconfigs and proxy settings, each tried with kubectl and with nodeturn.

use crate::prelude::*;
use crate::support::command::{isolated, nodeturn};
use crate::support::plane::program;
use crate::support::web::{self, Request};
use base64::prelude::{BASE64_STANDARD, Engine};
use std::io::Write;
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A proxy that leads to the API server whatever it is asked for, and notes that it was used.
fn tunnel(lab: &Lab) -> (u16, Arc<AtomicBool>) {
    let (server_port, used) = (lab.plane.port, Arc::new(AtomicBool::new(false)));
    let note = used.clone();
    let port = web::serve(move |mut client| {
        Request::read(&client).unwrap();
        note.store(true, Ordering::SeqCst);
        let mut server = TcpStream::connect(("127.0.0.1", server_port)).unwrap();
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        drop(std::io::copy(&mut server, &mut client));
    });
    (port, used)
}

/// The operator's kubeconfig, with these fields of its cluster and its user added or replaced.
fn config(lab: &Lab, cluster: Value, user: Value) -> Value {
    let mut config = lab.plane.kubeconfig(json!({"token": "operator"}));
    for (pointer, fields) in [("/clusters/0/cluster", cluster), ("/users/0/user", user)] {
        config.pointer_mut(pointer).unwrap().as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    }
    config
}

/// kubectl first.
fn both(lab: &Lab, files: &[String], variables: &[(&str, String)]) -> [std::process::Command; 2] {
    let paths: Vec<String> =
        files.iter().enumerate().map(|(place, text)| lab.file(&format!("config-{place}"), text)).collect();
    let mut kubectl = isolated(program("kubectl"));
    kubectl.args(["get", "--raw", "/api/v1/nodes"]).env("HOME", lab.folder.path());
    [kubectl, nodeturn(&["status"])].map(|mut command| {
        command.env("KUBECONFIG", paths.join(":") + ":/nonexistent:").envs(variables.iter().cloned());
        command
    })
}

#[test]
fn the_proxy_is_used_exactly_where_kubectl_uses_it() {
    let lab = Lab::with(0, 0);
    let ((proxy, used), port) = (tunnel(&lab), lab.plane.port);
    let (url, bare) = (format!("http://127.0.0.1:{proxy}"), format!("127.0.0.1:{proxy}"));
    // 0.0.0.0 leads to this machine, and yet does not count as loopback.
    for (host, own, variable, no_proxy, is_proxied) in [
        ("127.0.0.1", "", ("HTTPS_PROXY", &url), "", false),
        ("localhost", "", ("HTTPS_PROXY", &url), "", false),
        ("0.0.0.0", "", ("HTTP_PROXY", &url), "", false),
        ("0.0.0.0", "", ("ALL_PROXY", &url), "", false),
        ("api.invalid", "", ("HTTPS_PROXY", &url), "", true),
        ("api.invalid", "", ("https_proxy", &bare), "", true),
        ("api.invalid", "", ("HTTPS_PROXY", &url), "other.invalid,,.svc,", true),
        ("0.0.0.0", "", ("HTTPS_PROXY", &url), "other.invalid, 0.0.0.0,", false),
        ("0.0.0.0", "", ("HTTPS_PROXY", &url), &format!("0.0.0.0:{port}"), false),
        ("0.0.0.0", "", ("HTTPS_PROXY", &url), "0.0.0.0:1", true),
        ("0.0.0.0", "", ("HTTPS_PROXY", &url), "<local>,0.0.0.0/8", false),
        ("0.0.0.0", "", ("HTTPS_PROXY", &url), "other.invalid,*", false),
        ("127.0.0.1", &url, ("HTTP_PROXY", &url), "*", true),
    ] {
        let cluster =
            json!({"server": format!("https://{host}:{port}"), "tls-server-name": "127.0.0.1", "proxy-url": own});
        let variables = [(variable.0, variable.1.clone()), ("NO_PROXY", no_proxy.to_owned())];
        for mut command in both(&lab, &[config(&lab, cluster, json!({})).to_string()], &variables) {
            let ended = command.run();
            assert_eq!(
                (ended.code, used.swap(false, Ordering::SeqCst)),
                (Some(0), is_proxied),
                "{command:?}\n{}",
                ended.stderr
            );
        }
    }
}

#[test]
fn kubeconfigs_that_kubectl_takes_are_taken() {
    let lab = Lab::with(0, 0);
    let read = |name: &str| std::fs::read(lab.plane.folder.join(name)).unwrap();
    let data = |name: &str| BASE64_STANDARD.encode(read(name));
    let of = |cluster: Value, user: Value| vec![config(&lab, cluster, user).to_string()];
    let plain = config(&lab, json!({}), json!({}));
    let server = format!("https://127.0.0.1:{}", lab.plane.port);
    let yaml = format!(
        "apiVersion: v1\nkind: Config\npreferences: {{}}\ncurrent-context: 1\nclusters:\n- name: a\n  cluster:\n    server: {server}\n    \
         certificate-authority: ca.crt\nusers:\n- name: b\n  user:\n    tokenFile: token\ncontexts:\n- name: 1\n  context: {{cluster: a, user: b}}\n"
    )
    .replace(": 1\n", ": '1'\n");
    lab.file("ca.crt", read("ca.crt"));
    lab.file("token", "operator\n");
    let wrapped = textwrap::fill(&data("ca.crt"), 76);
    let empty = r#"{"kind": "Config", "current-context": "", "clusters": null, "contexts": null, "users": null}"#;
    for files in [
        vec![empty.to_owned(), plain.to_string()],
        vec![String::new(), plain.to_string()],
        vec![
            plain.to_string(),
            config(&lab, json!({"server": "https://127.0.0.1:1"}), json!({"token": "wrong"})).to_string(),
        ],
        vec![yaml.clone()],
        vec![format!("\u{feff}{}", yaml.replace('\n', "\r\n"))],
        of(json!({"server": format!("{server}/")}), json!({})),
        of(json!({"certificate-authority": null, "certificate-authority-data": wrapped}), json!({})),
        of(json!({"certificate-authority": "", "insecure-skip-tls-verify": true}), json!({})),
        of(json!({"certificate-authority-data": "", "tls-server-name": ""}), json!({})),
        of(
            json!({}),
            json!({"client-certificate": "", "client-key-data": "", "username": "", "as": "", "tokenFile": ""}),
        ),
        of(
            json!({}),
            json!({"token": "", "client-certificate-data": data("client.crt"), "client-key-data": data("client.key")}),
        ),
        of(json!({}), json!({"as": "someone", "as-groups": ["system:masters"]})),
    ] {
        for mut command in both(&lab, &files, &[]) {
            let ended = command.run();
            assert_eq!(ended.code, Some(0), "{:?} {files:?}\n{}", command.get_program(), ended.stderr);
        }
    }
}

#[test]
fn certificates_that_only_kubectl_takes_get_their_cause_and_a_way_on() {
    let lab = Lab::with(0, 0);
    let folder = &lab.plane.folder;
    let own = config(&lab, json!({"certificate-authority": folder.join("server.crt")}), json!({}));
    let old = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/version-1.crt");
    let old = config(&lab, json!({}), json!({"client-certificate": old, "client-key": folder.join("client.key")}));
    let [mut kubectl, mut ours] = both(&lab, &[own.to_string()], &[]);
    kubectl.run().exits(0);
    ours.run().exits(6).says("put its issuer's there").says("kubectl proxy");
    let [_, mut ours] = both(&lab, &[old.to_string()], &[]);
    ours.run().exits(6).says("X.509 version 1").says("kubectl proxy");
}
