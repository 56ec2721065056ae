//! IP addresses and ranges.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::Answer;
use crate::cel::outcome::Stop;
use crate::cel::value::Value::{self, Bool, Int, Ip, String as Text};

/// A range. Its address keeps the bits past the prefix.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Cidr {
    address: IpAddr,
    prefix: u8,
}

impl Cidr {
    fn parse(text: &str) -> Result<Self, Stop> {
        let range = text.split_once('/').and_then(|(address, digits)| {
            let (address, prefix) = (parse_ip(address).ok()?, digits.parse::<u8>().ok()?);
            let most = if address.is_ipv4() { 32 } else { 128 };
            (prefix <= most && prefix.to_string() == digits).then_some(Self { address, prefix })
        });
        range.ok_or_else(|| super::malformed::cidr(text))
    }

    /// `address` without the bits past this range's prefix.
    fn mask(self, address: IpAddr) -> IpAddr {
        let prefix = self.prefix.into();
        match address {
            IpAddr::V4(v4) => Ipv4Addr::from(v4.to_bits() & !u32::MAX.unbounded_shr(prefix)).into(),
            IpAddr::V6(v6) => {
                Ipv6Addr::from(v6.to_bits() & !u128::MAX.unbounded_shr(prefix)).into()
            }
        }
    }

    fn contains(self, address: IpAddr) -> bool {
        self.mask(address) == self.mask(self.address)
    }

    fn covers(self, other: Self) -> bool {
        self.prefix <= other.prefix && self.contains(other.address)
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address, self.prefix)
    }
}

pub(super) fn call<'s>(name: &str, args: &[Value<'s>]) -> Answer<'s> {
    use Value::Cidr as Range;
    Ok(Some(match (name, args) {
        ("isIP", [Text(text)]) => Bool(parse_ip(text).is_ok()),
        ("ip", [Text(text)]) => Ip(parse_ip(text)?),
        ("ip.isCanonical", [Text(text)]) => Bool(parse_ip(text)?.to_string() == **text),
        ("family", [Ip(address)]) => Int(if address.is_ipv4() { 4 } else { 6 }),
        (_, [Ip(address)]) => return Ok(is_of_class(name, *address).map(Bool)),
        ("isCIDR", [Text(text)]) => Bool(Cidr::parse(text).is_ok()),
        ("cidr", [Text(text)]) => Range(Cidr::parse(text)?),
        ("ip", [Range(range)]) => Ip(range.address),
        ("prefixLength", [Range(range)]) => Int(range.prefix.into()),
        ("masked", [Range(range)]) => Range(Cidr { address: range.mask(range.address), ..*range }),
        ("containsIP", [Range(range), Ip(address)]) => Bool(range.contains(*address)),
        ("containsIP", [Range(range), Text(text)]) => Bool(range.contains(parse_ip(text)?)),
        ("containsCIDR", [Range(range), Range(other)]) => Bool(range.covers(*other)),
        ("containsCIDR", [Range(range), Text(text)]) => Bool(range.covers(Cidr::parse(text)?)),
        _ => return Ok(None),
    }))
}

/// An IPv4 address mapped into IPv6 is refused.
fn parse_ip(text: &str) -> Result<IpAddr, Stop> {
    let address = text.parse().ok().filter(|address: &IpAddr| address.to_canonical() == *address);
    address.ok_or_else(|| super::malformed::ip(text))
}

fn is_of_class(name: &str, address: IpAddr) -> Option<bool> {
    let is_link_local = match address {
        IpAddr::V4(v4) => v4.is_link_local(),
        IpAddr::V6(v6) => v6.is_unicast_link_local(),
    };
    Some(match (name, address) {
        ("isUnspecified", _) => address.is_unspecified(),
        ("isLoopback", _) => address.is_loopback(),
        ("isLinkLocalUnicast", _) => is_link_local,
        ("isLinkLocalMulticast", IpAddr::V4(v4)) => matches!(v4.octets(), [224, 0, 0, _]),
        ("isLinkLocalMulticast", IpAddr::V6(v6)) => v6.segments()[0] & 0xff0f == 0xff02,
        ("isGlobalUnicast", _) => {
            let is_special = address.is_unspecified() || address == Ipv4Addr::BROADCAST;
            !(is_special || is_link_local || address.is_loopback() || address.is_multicast())
        }
        _ => return None,
    })
}
