//! The roots that a program needs behind the proxy, in the forms that runtimes read.

use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha1::{Digest, Sha1};
use tapline_model::Result;

use crate::tls::{SYSTEM_ROOTS, certificates};

/// The system's roots stay in it, since a variable such as `SSL_CERT_FILE` replaces them and relayed hosts need them.
pub struct Bundle {
    all: Vec<Vec<u8>>,
    given: Vec<Vec<u8>>,
}

impl Bundle {
    /// `files` are PEM.
    pub fn new<'a>(files: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        let read = files.into_iter().map(certificates).collect::<Result<Vec<_>>>()?;
        let mut given: Vec<_> = read.iter().flatten().map(|root| root.to_vec()).collect();
        let mut all: Vec<_> = given.iter().cloned().chain(SYSTEM_ROOTS.iter().map(|root| root.to_vec())).collect();
        for roots in [&mut given, &mut all] {
            roots.sort();
            roots.dedup();
        }
        Ok(Self { all, given })
    }

    pub fn pem(&self) -> String {
        self.all.iter().map(|root| pem_block(root)).collect()
    }

    /// Without the system's, for a runtime that adds these to its own.
    pub fn extra_pem(&self) -> String {
        self.given.iter().map(|root| pem_block(root)).collect()
    }

    /// A Java key store of trusted certificates, with the customary password, which reading it does not need.
    pub fn java_key_store(&self) -> Vec<u8> {
        let text = |text: &str| [&(text.len() as u16).to_be_bytes(), text.as_bytes()].concat();
        let (magic, version, trusted_entry, made_at) = (0xfeed_feed_u32, 2_u32, 2_u32, 0_u64);
        let mut store = [magic, version, self.all.len() as u32].map(u32::to_be_bytes).concat();
        for (number, root) in self.all.iter().enumerate() {
            let (alias, length) = (text(&format!("root{number}")), (root.len() as u32).to_be_bytes());
            store.extend(
                [&trusted_entry.to_be_bytes()[..], &alias, &made_at.to_be_bytes(), &text("X.509"), &length, root]
                    .concat(),
            );
        }
        let password: Vec<u8> = "changeit".encode_utf16().flat_map(u16::to_be_bytes).collect();
        let digest =
            Sha1::new().chain_update(password).chain_update("Mighty Aphrodite").chain_update(&store).finalize();
        [store, digest.to_vec()].concat()
    }
}

fn pem_block(root: &[u8]) -> String {
    let lines: String = root.chunks(48).map(|line| BASE64_STANDARD.encode(line) + "\n").collect();
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}
