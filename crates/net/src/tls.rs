//! Whom the upstream client trusts and what it shows of itself, and a server's own certificate.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
pub use rustls::ServerConfig;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ResolvesServerCert;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tapline_model::{Code, Context, Error, Result, UrlPattern};

#[allow(deprecated, reason = "it only lacks post-quantum key exchange, and the other provider takes minutes to build")]
pub(crate) static CRYPTO: LazyLock<Arc<CryptoProvider>> =
    LazyLock::new(|| rustls::crypto::ring::default_provider().into());

pub(crate) static SYSTEM_ROOTS: LazyLock<Vec<CertificateDer<'static>>> = LazyLock::new(|| {
    let roots = rustls_native_certs::load_native_certs().certs.into_iter();
    // Windows fetches most public roots only when one of its own clients first needs them.
    #[cfg(windows)]
    let roots = roots.chain(webpki_root_certs::TLS_SERVER_ROOT_CERTS.iter().cloned());
    roots.collect()
});

/// By default, the system's roots.
#[derive(Default)]
pub struct Trust {
    extra: Vec<CertificateDer<'static>>,
    anyone: bool,
    /// Client certificates, each for the hosts that its pattern matches.
    identities: Vec<(UrlPattern, Arc<CertifiedKey>)>,
    configs: Mutex<HashMap<Offer, Arc<ClientConfig>>>,
}

/// Which identity is shown and, if it is for HTTP, whether HTTP/2 is offered.
type Offer = (Option<usize>, Option<bool>);

#[derive(Debug)]
struct Verifier {
    by_roots: Option<Arc<WebPkiServerVerifier>>,
    /// A self-signed certificate that was given as a CA is no valid end of a chain, but is what the user means.
    pinned: Vec<CertificateDer<'static>>,
    anyone: bool,
}

impl Trust {
    pub fn anyone() -> Self {
        Self { anyone: true, ..Self::default() }
    }

    /// Also trusts the certificates in a PEM file.
    pub fn add_authorities(&mut self, path: &Path) -> Result<()> {
        self.extra.extend(certificates(path)?);
        Ok(())
    }

    /// This trust, and that of one client.
    pub(crate) fn widened(&self, pem: &str, anyone: bool) -> Self {
        let more = CertificateDer::pem_slice_iter(pem.as_bytes()).flatten();
        Self {
            extra: self.extra.iter().cloned().chain(more).collect(),
            anyone: self.anyone || anyone,
            identities: self.identities.clone(),
            configs: Mutex::default(),
        }
    }

    /// `path` is a PEM file with a chain and its key.
    pub fn add_identity(&mut self, hosts: UrlPattern, path: &Path) -> Result<()> {
        self.identities.push((hosts, certified(path, path)?));
        Ok(())
    }

    pub(crate) fn config(&self, host: &str, offers_h2: Option<bool>) -> Arc<ClientConfig> {
        let identity = self.identities.iter().position(|(hosts, _)| hosts.matches(&format!("https://{host}/")));
        let make = || {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(self.extra.iter().chain(SYSTEM_ROOTS.iter()).cloned());
            let by_roots = WebPkiServerVerifier::builder_with_provider(roots.into(), CRYPTO.clone()).build().ok();
            let verifier = Arc::new(Verifier { by_roots, pinned: self.extra.clone(), anyone: self.anyone });
            let builder = ClientConfig::builder_with_provider(CRYPTO.clone()).with_safe_default_protocol_versions();
            let builder =
                builder.expect("ring has every version").dangerous().with_custom_certificate_verifier(verifier);
            let mut config = match identity {
                Some(at) => {
                    builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(self.identities[at].1.clone())))
                }
                None => builder.with_no_client_auth(),
            };
            config.alpn_protocols = offers_h2.map(protocols).unwrap_or_default();
            Arc::new(config)
        };
        self.configs.lock().entry((identity, offers_h2)).or_insert_with(make).clone()
    }
}

/// For a server with a certificate of its own. Both files are PEM, and may be one.
pub fn server_with(chain: &Path, key: &Path) -> Result<Arc<ServerConfig>> {
    Ok(server(Arc::new(SingleCertAndKey::from(certified(chain, key)?))))
}

pub(crate) fn server(certificates: Arc<dyn ResolvesServerCert>) -> Arc<ServerConfig> {
    let builder = ServerConfig::builder_with_provider(CRYPTO.clone()).with_safe_default_protocol_versions();
    let mut config = builder.expect("ring has every version").with_no_client_auth().with_cert_resolver(certificates);
    config.alpn_protocols = protocols(true);
    Arc::new(config)
}

fn protocols(with_h2: bool) -> Vec<Vec<u8>> {
    ["h2", "http/1.1"][usize::from(!with_h2)..].iter().map(|name| name.as_bytes().to_vec()).collect()
}

pub(crate) fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let read = CertificateDer::pem_file_iter(path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let found = read.or_code(Code::InvalidSettings, format_args!("cannot read {}", path.display()))?;
    let none = || Error::new(Code::InvalidSettings, format!("{} holds no certificate in PEM form", path.display()));
    if found.is_empty() { Err(none()) } else { Ok(found) }
}

fn certified(chain: &Path, key: &Path) -> Result<Arc<CertifiedKey>> {
    let doing = format!("cannot use the key in {}", key.display());
    let key = PrivateKeyDer::from_pem_file(key).or_code(Code::InvalidSettings, &doing)?;
    CertifiedKey::from_der(certificates(chain)?, key, &CRYPTO).map(Arc::new).or_code(Code::InvalidSettings, &doing)
}

type Signed = Result<HandshakeSignatureValid, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer,
        chain: &[CertificateDer],
        name: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match &self.by_roots {
            _ if self.anyone || self.pinned.contains(leaf) => Ok(ServerCertVerified::assertion()),
            Some(by_roots) => by_roots.verify_server_cert(leaf, chain, name, ocsp, now),
            None => Err(CertificateError::UnknownIssuer.into()),
        }
    }

    fn verify_tls12_signature(&self, message: &[u8], leaf: &CertificateDer, signed: &DigitallySignedStruct) -> Signed {
        verify_tls12_signature(message, leaf, signed, &CRYPTO.signature_verification_algorithms)
    }

    fn verify_tls13_signature(&self, message: &[u8], leaf: &CertificateDer, signed: &DigitallySignedStruct) -> Signed {
        verify_tls13_signature(message, leaf, signed, &CRYPTO.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        CRYPTO.signature_verification_algorithms.supported_schemes()
    }
}
