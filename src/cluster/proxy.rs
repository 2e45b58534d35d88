//! Which proxy the environment names for a URL, by the rules of Go and so of kubectl.

use http::Uri;
use hyper_util::client::proxy::matcher::Matcher;
use std::net::IpAddr;

fn variable(name: &str) -> Option<String> {
    [name.to_owned(), name.to_lowercase()]
        .into_iter()
        .find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()))
}

/// `fallback` is a variable that counts if the one for the URL's scheme is not set.
pub fn for_url(url: &Uri, fallback: Option<&str>) -> Option<String> {
    let is_secure = url.scheme_str() == Some("https");
    let proxy = variable(if is_secure { "HTTPS_PROXY" } else { "HTTP_PROXY" }).or_else(|| variable(fallback?))?;
    let host = url.host()?.trim_matches(['[', ']']);
    let is_local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback());
    let port = url.port_u16().unwrap_or(if is_secure { 443 } else { 80 });
    (!is_local && !is_exempt(url, port)).then(|| if proxy.contains("://") { proxy } else { format!("http://{proxy}") })
}

fn is_exempt(url: &Uri, port: u16) -> bool {
    let (list, own_port) = (variable("NO_PROXY").unwrap_or_default().to_lowercase(), format!(":{port}"));
    let entries = || list.split(',').map(str::trim);
    // The matcher knows neither ports nor `*.domain`. An entry with another port matches nothing there.
    let hosts: Vec<&str> = entries()
        .map(|it| it.strip_suffix(&own_port).unwrap_or(it).trim_start_matches('*').trim_matches(['[', ']']))
        .collect();
    let matcher = Matcher::builder().all("http://proxy.invalid").no(hosts.join(",")).build();
    entries().any(|entry| entry == "*") || matcher.intercept(url).is_none()
}
