//! The server's TLS settings, and a certificate that is read again when its files change.

use std::{os::unix::fs::MetadataExt, sync::Arc};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rustls::{
    ServerConfig,
    pki_types::{PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};

use crate::{
    config::TlsConfig,
    drivers::net::{certificates, crypto},
};

/// For each of the two files, values that change when it is written, replaced or linked elsewhere.
type Version = [Option<(u64, u64, i64, i64)>; 2];

#[derive(Debug)]
struct CertificateFiles {
    paths: TlsConfig,
    /// The version that was last tried, and the last certificate that could be used.
    current: Mutex<(Version, Arc<CertifiedKey>)>,
}

pub fn from_files(paths: &TlsConfig) -> Result<ServerConfig> {
    let current = Mutex::new((version(paths), load(paths)?));
    server_config(Arc::new(CertificateFiles { paths: paths.clone(), current }))
}

pub(super) fn server_config(certificate: Arc<dyn ResolvesServerCert>) -> Result<ServerConfig> {
    let builder = ServerConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions()?;
    Ok(builder.with_no_client_auth().with_cert_resolver(certificate))
}

impl ResolvesServerCert for CertificateFiles {
    /// Looks at the files at each handshake, which costs far less than the handshake does.
    fn resolve(&self, _: ClientHello) -> Option<Arc<CertifiedKey>> {
        let (tried, certificate) = &mut *self.current.lock();
        let now = version(&self.paths);
        if std::mem::replace(tried, now) != now {
            // A renewal replaces the two files one after the other, so they may not match for a moment.
            match load(&self.paths) {
                Ok(renewed) => *certificate = renewed,
                Err(error) => tracing::warn!("the last certificate stays in use: {error:#}"),
            }
        }
        Some(certificate.clone())
    }
}

fn version(TlsConfig { certificate, key }: &TlsConfig) -> Version {
    [certificate, key]
        .map(|path| path.metadata().ok().map(|it| (it.ino(), it.len(), it.ctime(), it.ctime_nsec())))
}

fn load(TlsConfig { certificate, key }: &TlsConfig) -> Result<Arc<CertifiedKey>> {
    let secret = PrivateKeyDer::from_pem_file(key)
        .with_context(|| format!("Cannot read a key in PEM form from {}", key.display()))?;
    let pair = CertifiedKey::from_der(certificates(certificate)?, secret, &crypto());
    pair.map(Arc::new).with_context(|| format!("Cannot use {} with {}", certificate.display(), key.display()))
}
