//! Which part of the network an address belongs to, after IANA's special-purpose registries.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::Url;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// This machine. That includes `0.0.0.0` and `::`, which connect to it.
    Loopback,
    /// Neither this machine nor the internet: private, link-local, shared, multicast or reserved.
    Private,
    Public,
}

const PRIVATE_V4: [([u8; 4], u32); 13] = [
    ([0, 0, 0, 0], 8),
    ([10, 0, 0, 0], 8),
    ([100, 64, 0, 0], 10),
    ([169, 254, 0, 0], 16),
    ([172, 16, 0, 0], 12),
    ([192, 0, 0, 0], 24),
    ([192, 0, 2, 0], 24),
    ([192, 88, 99, 0], 24),
    ([192, 168, 0, 0], 16),
    ([198, 18, 0, 0], 15),
    ([198, 51, 100, 0], 24),
    ([203, 0, 113, 0], 24),
    ([224, 0, 0, 0], 3),
];

pub fn classify(address: IpAddr) -> Reach {
    match address.to_canonical() {
        address if address.is_loopback() || address.is_unspecified() => Reach::Loopback,
        IpAddr::V4(address) if is_public_v4(address) => Reach::Public,
        IpAddr::V6(address) if is_public_v6(address) => Reach::Public,
        _ => Reach::Private,
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let is_within =
        |&(start, bits): &([u8; 4], u32)| (address.to_bits() ^ u32::from_be_bytes(start)) >> (32 - bits) == 0;
    !address.is_loopback() && !PRIVATE_V4.iter().any(is_within)
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let carried = |high: u16, low: u16| is_public_v4((u32::from(high) << 16 | u32::from(low)).into());
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address inside them.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => carried(high, low),
        [0x2001, ..0x200 | 0xdb8, ..] | [0x3fff, ..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

/// The address that a URL's host spells out, if it is not a name.
pub fn literal(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

/// Whether a URL's host is this machine, without asking DNS.
pub fn is_loopback_host(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || literal(host).is_some_and(|address| address.is_loopback())
}

pub fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(is_loopback_host)
}

pub fn is_loopback_http(url: &Url) -> bool {
    url.scheme() == "http" && is_loopback(url)
}

/// Whether a secret sent to `url` is safe from others on the network.
pub fn is_confidential(url: &Url) -> bool {
    url.scheme() == "https" || is_loopback_http(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(reach: Reach, addresses: &str) {
        for address in addresses.split_whitespace() {
            assert_eq!(classify(address.parse().unwrap()), reach, "{address}");
        }
    }

    #[test]
    fn addresses_are_classified_up_to_the_edges_of_their_ranges() {
        check(Reach::Loopback, "127.0.0.1 127.255.255.255 0.0.0.0 :: ::1 ::ffff:127.0.0.1 ::ffff:0.0.0.0");
        check(
            Reach::Private,
            "0.0.0.1 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 169.254.0.1 172.16.0.0 172.31.255.255
             192.0.0.8 192.0.2.1 192.168.1.1 198.19.255.255 198.51.100.1 203.0.113.1 224.0.0.1 255.255.255.255
             fc00::1 fd12::1 fe80::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 64:ff9b::10.0.0.1 64:ff9b::127.0.0.1
             64:ff9b:1::1 2002:c0a8:101::1 2001::1 2001:db8::1 3fff::1 100::1",
        );
        check(
            Reach::Public,
            "1.0.0.0 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 198.20.0.0
             223.255.255.255 2001:200::1 2600::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1 2002:b00:1::1",
        );
    }
}
