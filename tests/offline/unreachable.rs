//! No cluster, or none that answers.

use crate::prelude::*;
use crate::web::serve;

fn commands() -> [&'static [&'static str]; 4] {
    [&["apply", "--yes", "-f", K3S_PAIR], &["preview", "-f", K3S_PAIR], &["status"], &["abort", "os", "--yes"]]
}

#[test]
fn without_a_kubeconfig_nothing_falls_back_to_the_simulation() {
    for command in commands() {
        nodeturn(command).run().exits(6).says("there is no kubeconfig").never_says("worker-1");
    }
}

#[test]
fn a_server_that_hangs_up_or_says_nothing_is_named_with_its_context() {
    let folder = tempfile::tempdir().unwrap();
    let ports = [serve(drop), serve(|mut stream| drop(std::io::copy(&mut stream, &mut std::io::sink())))];
    let runs = ports.map(|port| {
        let config = json!({
            "current-context": "prod",
            "clusters": [{"name": "c", "cluster": {"server": format!("http://127.0.0.1:{port}")}}],
            "contexts": [{"name": "prod", "context": {"cluster": "c"}}],
        });
        let path = write(folder.path(), &port.to_string(), config.to_string());
        (port, commands().map(|command| nodeturn(command).env("KUBECONFIG", &path).start()))
    });
    for (port, runs) in runs {
        runs.into_iter()
            .for_each(|run| drop(run.finish().exits(6).says(&format!("context prod (http://127.0.0.1:{port})"))));
    }
}

#[test]
fn a_broken_kubeconfig_is_not_quoted() {
    let folder = tempfile::tempdir().unwrap();
    let path = write(folder.path(), "config", "users:\n- name: a\n  user: {token: hunter2\n");
    nodeturn(&["status", "--kubeconfig", &path]).run().exits(6).says(&path).never_says("hunter2");
}

#[cfg(target_os = "linux")]
#[test]
fn with_no_terminal_and_no_yes_nothing_is_asked() {
    for command in [&["apply", "-f", K3S_PAIR][..], &["abort", "os"]] {
        crate::command::isolated("setsid")
            .args(["--wait", crate::command::BINARY])
            .args(command)
            .run()
            .exits(2)
            .says("Pass --yes");
    }
}

#[test]
fn a_server_without_a_scheme_is_asked_in_plain_http_and_gets_no_credentials() {
    let (folder, (sender, requests)) = (tempfile::tempdir().unwrap(), std::sync::mpsc::channel());
    let port = serve(move |mut stream| {
        sender.send(crate::web::Request::read(&stream).unwrap().head).unwrap();
        crate::web::respond(&mut stream, "200 OK", "{}");
    });
    let status = |server: &str| {
        let config = json!({
            "current-context": "prod",
            "clusters": [{"name": "c", "cluster": {"server": server}}],
            "users": [{"name": "u", "user": {"token": "hunter2"}}],
            "contexts": [{"name": "prod", "context": {"cluster": "c", "user": "u"}}],
        });
        nodeturn(&["status", "--kubeconfig", &write(folder.path(), "config", config.to_string())]).run()
    };
    status(&format!("127.0.0.1:{port}")).exits(0).says(&format!("(http://127.0.0.1:{port})"));
    assert!(!requests.recv().unwrap().contains("hunter2"));
    for server in ["/path", "*"] {
        status(server).exits(6).says("context prod").says("https://HOST:PORT");
    }
}
