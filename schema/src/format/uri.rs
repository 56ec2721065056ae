//! What Go takes for the target of a request: an absolute URI or an absolute path.

use super::network::is_ipv6;
use crate::pattern::is_match;

/// The parts of a URI that any check needs. Those that it lacks are empty.
#[derive(Debug, Default)]
pub(crate) struct Uri<'a> {
    pub scheme: &'a str,
    pub has_user: bool,
    /// With the port.
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a str,
}

impl<'a> Uri<'a> {
    /// A `#` is no delimiter here, since a request has no fragment.
    pub fn parse(text: &'a str) -> Option<Self> {
        if text.contains(|c: char| c.is_ascii_control()) {
            return None;
        }
        let has_scheme =
            |(scheme, _): &(&str, &str)| is_match!(r"^[A-Za-z][A-Za-z0-9+.-]*$", scheme);
        let (scheme, rest) = text.split_once(':').filter(has_scheme).unwrap_or(("", text));
        let (mut path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut uri = Self { scheme, query, ..Self::default() };
        if !path.starts_with('/') {
            return (!scheme.is_empty() || text == "*").then_some(uri);
        }
        if let Some(rest) = path.strip_prefix("//").filter(|_| !scheme.is_empty()) {
            (uri.host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        }
        if let Some((user, host)) = uri.host.rsplit_once('@') {
            uri.has_user =
                is_match!(r"^([\w\-.:~!$&'()*+,;=@]|%[[:xdigit:]]{2})*$", user).then_some(true)?;
            uri.host = host;
        }
        uri.path = path;
        (is_host(uri.host) && is_match!(r"^([^%]|%[[:xdigit:]]{2})*$", path)).then_some(uri)
    }
}

fn is_host(host: &str) -> bool {
    // Only bytes outside ASCII, and `%` itself, may be escaped.
    const NAME: &str = r#"^([\w\-.~!$&'()*+,;=:\]<>"[:^ascii:]]|%25|%[89a-fA-F][[:xdigit:]])*$"#;
    let is_name = |text| is_match!(NAME, text);
    let is_port = |port: &str| port.bytes().all(|byte| byte.is_ascii_digit());
    let Some((_, bracketed)) = host.rsplit_once('[') else {
        return is_name(host) && host.rsplit_once(':').is_none_or(|(_, port)| is_port(port));
    };
    let Some((address, port)) = bracketed.rsplit_once(']') else { return false };
    let is_address = match address.split_once("%25") {
        Some((address, zone)) => is_ipv6(address) && !zone.is_empty() && is_name(zone),
        None => is_ipv6(address),
    };
    is_address && (port.is_empty() || port.strip_prefix(':').is_some_and(is_port))
}
