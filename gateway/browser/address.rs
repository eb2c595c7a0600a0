//! Which addresses a page may reach.

use std::net::SocketAddr;

use crate::net::address::{Reach, classify};

#[derive(Clone, Copy)]
pub struct AddressRule {
    pub private_network: bool,
    /// Where the gateway listens, if it does.
    pub gateway: Option<SocketAddr>,
}

impl AddressRule {
    /// Why `address` is out of bounds, if it is.
    pub fn refusal(self, address: SocketAddr) -> Option<&'static str> {
        let ip = address.ip().to_canonical();
        let reach = classify(ip);
        let is_gateway = self.gateway.is_some_and(|gateway| {
            gateway.port() == address.port() && (reach != Reach::Public || gateway.ip().to_canonical() == ip)
        });
        match reach {
            _ if is_gateway => Some("it is the gateway's own port"),
            Reach::Loopback | Reach::Public => None,
            Reach::Private if self.private_network => None,
            Reach::Private => Some(
                "it is a private or link-local address, which the owner can allow with `screenshot.private_network`",
            ),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_address_is_allowed_by_default_with_the_setting_or_never() {
        let always = "127.0.0.1:3000 127.8.0.1:80 [::1]:3000 0.0.0.0:3000 [::ffff:127.0.0.1]:80 8.8.8.8:443 \
            172.32.0.1:80 8.8.8.8:8101 [2606:4700::1]:443";
        let with_setting = "10.0.0.1:80 172.16.0.1:80 172.31.255.255:80 192.168.1.1:443 169.254.169.254:80 \
            100.64.0.1:80 [fe80::1]:80 [fd00::1]:80 [::ffff:10.0.0.1]:80 [64:ff9b::a00:1]:80 224.0.0.1:80";
        let never = "127.0.0.1:8101 127.0.0.2:8101 [::1]:8101 0.0.0.0:8101 [::]:8101 [::ffff:127.0.0.1]:8101 \
            192.168.1.5:8101";
        for (addresses, expected) in
            [(always, [true, true]), (with_setting, [false, true]), (never, [false, false])]
        {
            for address in addresses.split_whitespace() {
                let allowed = [false, true].map(|private_network| {
                    let rule = AddressRule { private_network, gateway: "127.0.0.1:8101".parse().ok() };
                    rule.refusal(address.parse().unwrap()).is_none()
                });
                assert_eq!(allowed, expected, "{address}");
            }
        }
    }
}
