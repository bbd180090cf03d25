//! The user's own certificate authority, and the certificates that it gives to hosts.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, PublicKeyData,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tapline_model::{Code, Context, Result};
use time::{Duration, OffsetDateTime};

use crate::tls;

const CERTIFICATES_KEPT: usize = 2000;
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

pub struct Authority {
    issuer: Issuer<'static, KeyPair>,
    name: String,
    /// One key serves every host.
    leaf_key: KeyPair,
    issued: Mutex<HashMap<String, Arc<CertifiedKey>>>,
}

/// Certifies the name that a client asks for, or else the one that it was expected to.
struct ByName(Arc<Authority>, String);

impl Authority {
    /// A new authority's key and certificate, in PEM form.
    pub fn generate() -> Result<(String, String)> {
        let make = || {
            let key = KeyPair::generate()?;
            Ok::<_, rcgen::Error>((key.serialize_pem(), own_params(&key).self_signed(&key)?.pem()))
        };
        make().or_code(Code::Internal, "making a certificate authority")
    }

    pub fn open(key_pem: &str) -> Result<Arc<Self>> {
        let key = KeyPair::from_pem(key_pem).or_code(Code::Storage, "the authority's key cannot be read")?;
        let leaf_key = KeyPair::generate().or_code(Code::Internal, "making a key")?;
        Ok(Arc::new(Self {
            name: name_of(&key),
            issuer: Issuer::new(own_params(&key), key),
            leaf_key,
            issued: Mutex::default(),
        }))
    }

    /// As trust stores list it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// `host` is for a client that names none, as one that connects to an IP address does not.
    pub fn server(self: &Arc<Self>, host: &str) -> Arc<ServerConfig> {
        tls::server(Arc::new(ByName(self.clone(), host.to_owned())))
    }

    fn certify(&self, host: &str) -> Option<Arc<CertifiedKey>> {
        let mut issued = self.issued.lock();
        if let Some(known) = issued.get(host) {
            return Some(known.clone());
        }
        let names = if LOOPBACK.contains(&host) { &LOOPBACK[..] } else { &[host] };
        let mut params = CertificateParams::new(names.iter().map(|name| name.to_string()).collect::<Vec<_>>()).ok()?;
        // Apple refuses a certificate that lasts much over a year, and a common name has at most 64 characters.
        describe(&mut params, &host[..host.floor_char_boundary(64)], Duration::days(365));
        params.serial_number = Some((fastrand::u64(..) >> 1).into());
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        (params.is_ca, params.use_authority_key_identifier_extension) = (IsCa::ExplicitNoCa, true);
        let chain = vec![params.signed_by(&self.leaf_key, &self.issuer).ok()?.into()];
        let key = PrivatePkcs8KeyDer::from(self.leaf_key.serialize_der()).into();
        let certified = Arc::new(CertifiedKey::from_der(chain, key, &tls::CRYPTO).ok()?);
        if issued.len() >= CERTIFICATES_KEPT {
            issued.clear();
        }
        Some(issued.entry(host.to_owned()).or_insert(certified).clone())
    }
}

/// All that a host's certificate says of its issuer follows from the key, so only the key need be read back.
fn own_params(key: &KeyPair) -> CertificateParams {
    let mut params = CertificateParams::default();
    describe(&mut params, &name_of(key), Duration::days(3650));
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
    params
}

fn name_of(key: &KeyPair) -> String {
    key.der_bytes().iter().rev().take(4).fold("tapline ".to_owned(), |name, byte| format!("{name}{byte:02x}"))
}

fn describe(params: &mut CertificateParams, name: &str, lasts: Duration) {
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, name);
    // A client's clock may be behind ours.
    params.not_before = OffsetDateTime::now_utc() - Duration::days(2);
    params.not_after = params.not_before + lasts;
}

impl ResolvesServerCert for ByName {
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        self.0.certify(hello.server_name().unwrap_or(&self.1))
    }
}

impl fmt::Debug for ByName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.1)
    }
}
