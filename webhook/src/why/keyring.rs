//! Reads pull secrets and chooses their logins as the kubelet's `pkg/credentialprovider` does.

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};
use credhook_policy::{Image, PullSecretFormat, wildcard_match, without_port};
use k8s_openapi::api::core::v1::Secret;
use serde_json::{Map, Value};

/// One entry of a pull secret. Not `Debug`, so that it cannot be logged.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Login {
    /// A host, which may have `*`, and perhaps the start of a path.
    pub(super) registry: String,
    pub(super) user: String,
    pub(super) password: String,
}

/// Why a Secret gives the kubelet no login. It never quotes the Secret's data.
#[derive(Debug, PartialEq)]
pub(super) enum Flaw {
    /// The Secret's type, which the kubelet passes over.
    Type(String),
    Empty(&'static str),
    /// This fails each of the pod's pulls, whatever its other Secrets hold.
    Unparsable(&'static str),
}

const MISSHAPEN: Flaw = Flaw::Unparsable("its JSON is not shaped like a Docker config");

pub(super) fn logins(secret: &Secret) -> Result<Vec<Login>, Flaw> {
    let secret_type = secret.type_.as_deref().unwrap_or("Opaque");
    let format = PullSecretFormat::of(secret_type).ok_or_else(|| Flaw::Type(secret_type.into()))?;
    let file = secret.data.as_ref().and_then(|data| data.get(format.entry));
    let file = file.filter(|file| !file.0.is_empty()).ok_or(Flaw::Empty("it is empty"))?;
    let config = serde_json::from_str(&String::from_utf8_lossy(&file.0)).map_err(|_| MISSHAPEN)?;
    let entries =
        if format == PullSecretFormat::CURRENT { field(&config, "auths")? } else { &config };
    let entries = map(entries)?.ok_or(Flaw::Empty("its JSON has no `auths`"))?;
    if entries.is_empty() {
        return Err(Flaw::Empty("it names no registry"));
    }
    entries.iter().map(|(address, entry)| Login::read(address, entry)).collect()
}

/// Those that the kubelet offers for an image, in its order. Each comes with its Secret's name.
pub(super) fn lookup<'a>(
    logins: &[(&'a str, &'a Login)],
    image: &Image<'_>,
) -> Vec<(&'a str, &'a Login)> {
    let those = |is_wanted: &dyn Fn(&Login) -> bool| -> Vec<_> {
        logins.iter().filter(|(_, login)| is_wanted(login)).copied().collect()
    };
    let mut found = those(&|login| login.is_for(image));
    found.sort_by(|(_, one), (_, other)| other.registry.cmp(&one.registry));
    if found.is_empty() && image.host() == "docker.io" {
        return those(&|login| login.registry == "index.docker.io");
    }
    found
}

impl Login {
    fn read(address: &str, entry: &Value) -> Result<Self, Flaw> {
        let text = |name| match field(entry, name)? {
            Value::Null => Ok(""),
            value => value.as_str().ok_or(MISSHAPEN),
        };
        let (user, password, auth, _) =
            (text("username")?, text("password")?, text("auth")?, text("email")?);
        let (user, password) = match auth {
            "" => (user.into(), password.into()),
            _ => {
                decode(auth).ok_or(Flaw::Unparsable("an `auth` is not USER:PASSWORD in base64"))?
            }
        };
        Ok(Self { registry: registry(address), user, password })
    }

    /// As in a config whose passwords are with a credential helper.
    pub(super) fn is_blank(&self) -> bool {
        self.user.is_empty() && self.password.is_empty()
    }

    /// The path is a prefix of text, not of segments: `gcr.io/team` is also for `gcr.io/team-b`.
    fn is_for(&self, image: &Image<'_>) -> bool {
        let (host, path) = self.registry.split_once('/').unwrap_or((&self.registry, ""));
        let [(globs, port), (labels, its_port)] = [host, image.host()].map(|host| {
            let (name, port) = host.split_at(without_port(host).len());
            (name.split('.').collect::<Vec<_>>(), port)
        });
        port == its_port
            && image.path().starts_with(path)
            && globs.len() == labels.len()
            && globs.iter().zip(labels).all(|(glob, label)| wildcard_match(glob, label))
    }
}

/// The host and path of an entry's address, less the API's version.
fn registry(address: &str) -> String {
    let address = ["https://", "http://"]
        .iter()
        .find_map(|scheme| address.strip_prefix(scheme))
        .unwrap_or(address);
    let address = address.split(['?', '#']).next().unwrap_or_default();
    let (authority, path) = address.split_once('/').unwrap_or((address, ""));
    let host = authority.rsplit('@').next().unwrap_or_default();
    match path.strip_prefix("v1/").or_else(|| path.strip_prefix("v2/")).unwrap_or(path) {
        "" => host.into(),
        path => format!("{host}/{path}"),
    }
}

fn decode(auth: &str) -> Option<(String, String)> {
    let auth = auth.replace(['\r', '\n'], "");
    let padding = if auth.ends_with('=') {
        DecodePaddingMode::RequireCanonical
    } else {
        DecodePaddingMode::RequireNone
    };
    let config = GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
    let engine = GeneralPurpose::new(&alphabet::STANDARD, config.with_decode_padding_mode(padding));
    let bytes = engine.decode(auth).ok()?;
    String::from_utf8_lossy(&bytes)
        .split_once(':')
        .map(|(user, password)| (user.into(), password.into()))
}

/// Go takes a field's name in any case, and null for an empty struct.
fn field<'a>(object: &'a Value, name: &str) -> Result<&'a Value, Flaw> {
    let mut fields = map(object)?.into_iter().flatten();
    Ok(fields
        .rfind(|(key, _)| key.eq_ignore_ascii_case(name))
        .map_or(&Value::Null, |found| found.1))
}

fn map(value: &Value) -> Result<Option<&Map<String, Value>>, Flaw> {
    if value.is_null() { Ok(None) } else { value.as_object().map(Some).ok_or(MISSHAPEN) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn offered(addresses: &[&str], image: &str) -> Vec<String> {
        let read = |address: &&str| Login::read(address, &Value::Null).ok().unwrap();
        let logins: Vec<_> = addresses.iter().map(read).collect();
        let logins: Vec<_> = addresses.iter().copied().zip(&logins).collect();
        lookup(&logins, &Image::parse(image).unwrap()).iter().map(|found| found.0.into()).collect()
    }

    #[test]
    fn a_login_goes_only_to_its_own_registry() {
        for (address, image, expected) in [
            ("https://gcr.io/v2/", "gcr.io/team/app", true),
            ("http://ci:pw@gcr.io/v1/team", "gcr.io/team-b/app", true),
            ("gcr.io/team/", "gcr.io/team-b/app", false),
            ("gcr.io", "eu.gcr.io/team/app", false),
            ("gcr.io", "gcr.io.evil.example/app", false),
            ("gcr.io", "gcr.io:443/team/app", false),
            ("*.gcr.io", "eu.gcr.io/team/app", true),
            ("*.gcr.io", "gcr.io/team/app", false),
            ("*.io", "eu.gcr.io/team/app", false),
            ("us-*-d*r.pkg.dev", "us-east1-docker.pkg.dev/p/r/app", true),
            ("ab*ba.example", "aba.example/app", false),
            ("reg:5000", "reg:5000/app", true),
            ("reg:*", "reg:5000/app", false),
            ("https://index.docker.io/v1/", "nginx", true),
            ("https://index.docker.io/v1", "nginx", false),
            ("docker.io/library", "index.docker.io/nginx", true),
            ("registry-1.docker.io", "nginx", false),
            ("index.docker.io", "quay.io/team/app", false),
        ] {
            assert_eq!(!offered(&[address], image).is_empty(), expected, "{address} for {image}");
        }
    }

    #[test]
    fn the_longest_path_is_first_and_the_hubs_old_name_is_a_last_resort() {
        let addresses = ["index.docker.io", "docker.io", "docker.io/acme"];
        assert_eq!(offered(&addresses, "acme/app"), ["docker.io/acme", "docker.io"]);
    }

    #[test]
    fn auth_is_decoded_as_go_decodes_it() {
        for auth in ["Y2k6YTpi", "Y2k6\r\nYTpi\n"] {
            assert_eq!(decode(auth), Some(("ci".into(), "a:b".into())));
        }
        assert_eq!(["Y2k6YQ==", "Y2k6YQ"].map(|auth| decode(auth).unwrap().1), ["a", "a"]);
        assert_eq!(["Y2k6YQ=", "Y2k6 YQ", "YWJj"].map(decode), [None, None, None]);
    }
}
