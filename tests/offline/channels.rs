//! Release channels, on servers of the test's own.

use crate::prelude::*;
use crate::web::{channel, redirect_to, serve};

fn follow(url: &str) -> Ended {
    render(plan_text(&format!("channel: {url}")), &[])
}

#[test]
fn every_kind_of_redirect_gives_its_last_segment_and_a_200_the_urls_own() {
    for status in [301, 302, 303, 307, 308] {
        let (url, _) = channel(&[&format!("{status} Moved\r\nLocation: /tag/v3%2Bb1/?from=x#top")]);
        assert_eq!(container(follow(&url))["image"], "example.invalid/tools:v3-b1");
    }
    assert_eq!(container(follow(&channel(&["200 OK"]).0))["image"], "example.invalid/tools:stable");
}

#[test]
fn an_answer_that_is_no_version_is_refused() {
    let answers = [
        "404 Not Found",
        "500 Oops",
        "302 Found",
        "302 Found\r\nLocation: https://example.invalid",
        &redirect_to("a%20b"),
        &redirect_to("%1b%5b2J"),
    ];
    for answer in answers {
        let url = channel(&[answer]).0.replace("http://", "http://user:hunter2@") + "?token=hunter2";
        follow(&url).exits(6).says("the channel http://127.0.0.1").never_says("hunter2").never_says("\x1b");
    }
    let (url, _) = channel(&[&redirect_to("login")]);
    render(plan_text(&format!("channel: {url}\nupgrade: {{image: k3s-upgrade}}")), &[])
        .exits(6)
        .says("not a version of Kubernetes");
}

#[test]
fn a_channel_that_says_nothing_or_no_tls_is_given_up() {
    let silent = serve(|mut stream| drop(std::io::copy(&mut stream, &mut std::io::sink())));
    follow(&format!("http://127.0.0.1:{silent}/stable")).exits(6).says("no answer within 10s");
    follow(&format!("https://127.0.0.1:{}/stable", serve(drop))).exits(6).says("cannot be reached");
}

#[test]
fn a_version_wins_and_validate_never_asks() {
    let (url, asked) = channel(&["200 OK"]);
    validate(plan_text(&format!("channel: {url}")), &[]).exits(0);
    render(plan_text(&format!("channel: {url}\nversion: v9")), &[]).exits(0).says("tools:v9");
    render(plan_text(&format!("channel: {url}")), &["--to", "v8"]).exits(0).says("tools:v8");
    assert_eq!(asked.lock().unwrap().len(), 0);
}

#[test]
fn the_proxy_is_the_one_that_the_environment_names_for_the_scheme() {
    let ((url, _), (proxy, asked)) = (channel(&["200 OK"]), channel(&["403 Forbidden"]));
    // It leads to this machine, and yet does not count as loopback, which no proxy is used for.
    let url = url.replace("127.0.0.1", "0.0.0.0");
    let with = |variables: &[(&str, &str)]| {
        let mut command = nodeturn(&["render", "--node", "a", "-f", "-"]);
        command.envs(variables.iter().copied()).feed(plan_text(&format!("channel: {url}")))
    };
    let proxy = proxy.trim_end_matches("/channels/stable");
    with(&[("HTTPS_PROXY", proxy)]).exits(0);
    with(&[("HTTP_PROXY", proxy), ("NO_PROXY", "0.0.0.0")]).exits(0);
    assert_eq!(asked.lock().unwrap().len(), 0);
    with(&[("http_proxy", proxy)]).exits(6);
    assert_eq!(asked.lock().unwrap().len(), 1);
}
