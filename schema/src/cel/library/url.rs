//! URLs, as Go reads them.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::Answer;
use crate::cel::outcome::Stop;
use crate::cel::value::Value::{self, Bool, String as Text};
use crate::format::Uri;

#[derive(PartialEq)]
pub(crate) struct Url {
    text: String,
    scheme: String,
    host: String,
    path: String,
    query: String,
}

impl Url {
    fn parse(text: &str) -> Result<Self, Stop> {
        Uri::parse(text).ok_or_else(|| super::malformed::url(text))?;
        // It is checked as a request's target but then split as a reference, where `#` and `//`
        // count.
        let reference = text.split_once('#').map_or(text, |(reference, _)| reference);
        let uri =
            Uri::parse(reference).filter(|uri| !text.starts_with("//") && !uri.host.contains('%'));
        let uri = uri.ok_or(Stop::Unknown("it takes an unusual URL apart"))?;
        Ok(Self {
            text: text.into(),
            scheme: uri.scheme.to_ascii_lowercase(),
            host: uri.host.into(),
            path: uri.path.into(),
            query: uri.query.into(),
        })
    }

    pub fn len(&self) -> usize {
        self.text.len()
    }

    fn name_and_port(&self) -> (&str, &str) {
        let split = self.host.rsplit_once(':').filter(|(_, port)| !port.ends_with(']'));
        let (name, port) = split.unwrap_or((&self.host, ""));
        (name.trim_start_matches('[').trim_end_matches(']'), port)
    }

    /// The path as written if that is a valid encoding, and otherwise encoded afresh.
    fn escaped_path(&self) -> String {
        let is_in = |set: &[u8], byte: u8| byte.is_ascii_alphanumeric() || set.contains(&byte);
        if self.path.bytes().all(|byte| is_in(b"-_.~$&+,/:;=@!'()*[]%", byte)) {
            return self.path.clone();
        }
        let mut escaped = String::new();
        for byte in decode(&self.path).unwrap_or_default() {
            if is_in(b"-_.~$&+,/:;=@", byte) {
                escaped.push(byte.into());
            } else {
                let _ = write!(escaped, "%{byte:02X}");
            }
        }
        escaped
    }

    /// Malformed pairs are left out.
    fn query<'s>(&self) -> Value<'s> {
        let text = |part: &str| {
            Some(String::from_utf8_lossy(&decode(&part.replace('+', " "))?).into_owned())
        };
        let mut lists: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for pair in self.query.split('&').filter(|pair| !pair.is_empty() && !pair.contains(';')) {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            if let Some((key, value)) = text(key).zip(text(value)) {
                lists.entry(key).or_default().push(value);
            }
        }
        Value::Map(
            lists.into_iter().map(|(key, list)| (key.into(), Value::from_iter(list))).collect(),
        )
    }
}

fn decode(text: &str) -> Option<Vec<u8>> {
    let mut parts = text.split('%');
    let mut bytes = parts.next()?.as_bytes().to_vec();
    for part in parts {
        let (code, rest) = part.split_at_checked(2)?;
        bytes.push(u8::from_str_radix(code, 16).ok()?);
        bytes.extend(rest.as_bytes());
    }
    Some(bytes)
}

pub(super) fn call<'s>(name: &str, args: &[Value<'s>]) -> Answer<'s> {
    Ok(Some(match (name, args) {
        ("isURL", [Text(text)]) => Bool(Uri::parse(text).is_some()),
        ("url", [Text(text)]) => Value::Url(Url::parse(text)?.into()),
        ("getScheme", [Value::Url(url)]) => url.scheme.as_str().into(),
        ("getHost", [Value::Url(url)]) => url.host.as_str().into(),
        ("getHostname", [Value::Url(url)]) => url.name_and_port().0.into(),
        ("getPort", [Value::Url(url)]) => url.name_and_port().1.into(),
        ("getEscapedPath", [Value::Url(url)]) => url.escaped_path().into(),
        ("getQuery", [Value::Url(url)]) => url.query(),
        _ => return Ok(None),
    }))
}
