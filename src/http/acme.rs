//! Gets and renews a certificate by ACME (RFC 8555). The authority checks the name with the TLS-ALPN-01
//! challenge (RFC 8737) on the HTTPS port itself, so no other port has to be open.

use std::{pin::Pin, sync::Arc, time::Duration};

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use chrono::{DateTime, TimeDelta, Utc};
use http_body_util::{BodyExt, Limited};
use instant_acme::{
    Account, AccountCredentials, AuthorizationStatus, BodyWrapper, BytesResponse, ChallengeType, HttpClient,
    Identifier, NewAccount, NewOrder, Order, OrderStatus, RetryPolicy,
};
use parking_lot::Mutex;
use rcgen::{CertificateParams, CustomExtension, KeyPair};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::{ClientHello, ResolvesServerCert},
    sign::CertifiedKey,
};
use serde::{Deserialize, Serialize};
use tokio::time::sleep;
use url::Url;

use crate::{
    drivers::net::{Net, REQUEST_TIMEOUT, crypto},
    store::folder::{DataDir, Kept},
};

const CHALLENGE_PROTOCOL: &[u8] = b"acme-tls/1";
/// The first and the longest pause after a failure. It doubles, which keeps a hub whose name does not point
/// at it yet within Let's Encrypt's five failed checks an hour.
const BACKOFF: [Duration; 2] = [Duration::from_secs(120), Duration::from_secs(3600)];
/// Timers stop while a machine is suspended, so the wall clock is read at least this often.
const CLOCK_EVERY: Duration = Duration::from_secs(3600);
const POLLING: RetryPolicy = RetryPolicy::new().timeout(Duration::from_secs(120));
const MAX_RESPONSE: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
struct StoredAccount {
    directory: Url,
    credentials: AccountCredentials,
}

impl Kept for StoredAccount {
    const FILE: &str = "keys/acme.json";
}

/// A certificate chain and its key, in PEM form.
#[derive(Serialize, Deserialize)]
struct StoredCertificate {
    domain: String,
    directory: Url,
    chain: String,
    key: String,
}

impl Kept for StoredCertificate {
    const FILE: &str = "keys/certificate.json";
}

#[derive(Clone, Debug)]
struct Certificate {
    key: Arc<CertifiedKey>,
    lifetime: TimeDelta,
    expires: DateTime<Utc>,
}

/// The certificates that the server presents.
#[derive(Debug, Default)]
struct Presented {
    issued: Mutex<Option<Certificate>>,
    challenge: Mutex<Option<Arc<CertifiedKey>>>,
}

pub struct Acme {
    domain: String,
    directory: Url,
    net: Net,
    data: DataDir,
    presented: Arc<Presented>,
}

impl ResolvesServerCert for Presented {
    fn resolve(&self, hello: ClientHello) -> Option<Arc<CertifiedKey>> {
        if hello.alpn().is_some_and(|offered| offered.eq([CHALLENGE_PROTOCOL])) {
            self.challenge.lock().clone()
        } else {
            self.issued.lock().as_ref().map(|issued| issued.key.clone())
        }
    }
}

impl Acme {
    /// Starts with the stored certificate, if it is for this name and from this authority.
    pub fn new(domain: String, directory: Url, net: Net, data: DataDir) -> Self {
        let stored =
            load::<StoredCertificate>(&data).filter(|it| it.domain == domain && it.directory == directory);
        let issued = Mutex::new(stored.and_then(|stored| stored.parse().ok()));
        Self {
            domain,
            directory,
            net,
            data,
            presented: Arc::new(Presented { issued, ..Presented::default() }),
        }
    }

    pub fn has_certificate(&self) -> bool {
        self.presented.issued.lock().as_ref().is_some_and(|issued| issued.expires > Utc::now())
    }

    pub fn server_config(&self) -> Result<ServerConfig> {
        let mut config = super::tls::server_config(self.presented.clone())?;
        config.alpn_protocols.push(CHALLENGE_PROTOCOL.into());
        Ok(config)
    }

    /// Gets a certificate if there is none, and a new one whenever a third of its lifetime is left. The server
    /// must be running.
    pub async fn keep_renewed(self) {
        let domain = &self.domain;
        let mut backoff = BACKOFF[0];
        loop {
            while let Some(left) = self.time_until_renewal() {
                sleep(left.min(CLOCK_EVERY)).await;
            }
            let obtained = self.obtain().await;
            self.presented.challenge.lock().take();
            match obtained {
                Ok(Certificate { lifetime, expires, .. }) => {
                    tracing::info!("got a certificate for {domain}, which is valid until {expires}");
                    backoff = BACKOFF[0];
                    // On a clock that is far ahead, every new certificate would seem to be due at once.
                    sleep((lifetime / 3).to_std().unwrap_or(BACKOFF[1])).await;
                }
                Err(error) => {
                    let minutes = backoff.as_secs() / 60;
                    tracing::error!(
                        "no certificate for {domain}: {error:#}. The next try is in {minutes} minutes."
                    );
                    sleep(backoff).await;
                    backoff = BACKOFF[1].min(2 * backoff);
                }
            }
        }
    }

    fn time_until_renewal(&self) -> Option<Duration> {
        let Certificate { lifetime, expires, .. } = self.presented.issued.lock().clone()?;
        (expires - lifetime / 3 - Utc::now()).to_std().ok()
    }

    async fn obtain(&self) -> Result<Certificate> {
        let mut order =
            self.order().await.with_context(|| format!("Cannot order one from {}", self.directory))?;
        self.prove_control(&mut order).await.with_context(|| {
            format!("Check that {} points at this machine, and that its port 443 is open", self.domain)
        })?;
        let key = order.finalize().await?;
        let chain = order.poll_certificate(&POLLING).await?;
        let stored =
            StoredCertificate { domain: self.domain.clone(), directory: self.directory.clone(), chain, key };
        let certificate = stored.parse()?;
        if let Err(error) = self.keep(stored).await {
            tracing::error!("the new certificate is in use, but only until the hub stops: {error:#}");
        }
        *self.presented.issued.lock() = Some(certificate.clone());
        Ok(certificate)
    }

    async fn order(&self) -> Result<Order> {
        let names = [Identifier::Dns(self.domain.clone())];
        let order = NewOrder::new(&names);
        let builder = || {
            let client = self.net.http(&self.directory, REQUEST_TIMEOUT)?;
            anyhow::Ok(Account::builder_with_http(Box::new(Client(client))))
        };
        if let Some(stored) = load::<StoredAccount>(&self.data).filter(|it| it.directory == self.directory) {
            match builder()?.from_credentials(stored.credentials).await?.new_order(&order).await {
                Err(instant_acme::Error::Api(problem)) if is_about_the_account(problem.r#type.as_deref()) => {
                }
                ordered => return Ok(ordered?),
            }
        }
        let new = NewAccount { contact: &[], terms_of_service_agreed: true, only_return_existing: false };
        let (account, credentials) = builder()?.create(&new, self.directory.to_string(), None).await?;
        self.keep(StoredAccount { directory: self.directory.clone(), credentials }).await?;
        Ok(account.new_order(&order).await?)
    }

    async fn prove_control(&self, order: &mut Order) -> Result<()> {
        let mut authorizations = order.authorizations();
        while let Some(authorization) = authorizations.next().await {
            let mut authorization = authorization?;
            if authorization.status == AuthorizationStatus::Pending {
                let challenge = authorization.challenge(ChallengeType::TlsAlpn01);
                let mut challenge =
                    challenge.context("The authority does not offer the TLS-ALPN-01 challenge")?;
                let proof =
                    challenge_certificate(&self.domain, challenge.key_authorization().digest().as_ref())?;
                *self.presented.challenge.lock() = Some(proof);
                challenge.set_ready().await?;
            }
        }
        if order.poll_ready(&POLLING).await? == OrderStatus::Ready {
            return Ok(());
        }
        // The order only says that it is invalid. The challenge has the reason.
        let mut authorizations = order.authorizations();
        while let Some(authorization) = authorizations.next().await {
            let mut authorization = authorization?;
            if let Some(problem) =
                authorization.refresh().await?.challenges.iter().find_map(|it| it.error.as_ref())
            {
                bail!("{problem}");
            }
        }
        bail!("The authority refused the order")
    }

    async fn keep(&self, value: impl Kept + Send + 'static) -> Result<()> {
        let data = self.data.clone();
        tokio::task::spawn_blocking(move || data.keep(&value)).await?
    }
}

/// Reads a stored value. One that is damaged counts as missing, because the authority gives a new one.
fn load<T: Kept>(data: &DataDir) -> Option<T> {
    data.load().inspect_err(|error| tracing::warn!("{error:#}")).ok().flatten()
}

/// Whether a refusal means that the authority has forgotten or deactivated the account.
fn is_about_the_account(problem: Option<&str>) -> bool {
    let kind = problem.and_then(|it| it.strip_prefix("urn:ietf:params:acme:error:"));
    matches!(kind, Some("accountDoesNotExist" | "unauthorized"))
}

fn challenge_certificate(domain: &str, digest: &[u8]) -> Result<Arc<CertifiedKey>> {
    let key = KeyPair::generate()?;
    let mut params = CertificateParams::new([domain.to_owned()])?;
    params.custom_extensions.push(CustomExtension::new_acme_identifier(digest));
    let certificate = params.self_signed(&key)?.der().clone();
    // `CertifiedKey::from_der` would refuse the challenge's extension, which is marked critical.
    let signer = crypto().key_provider.load_private_key(PrivateKeyDer::Pkcs8(key.serialize_der().into()))?;
    Ok(Arc::new(CertifiedKey::new(vec![certificate], signer)))
}

impl StoredCertificate {
    fn parse(&self) -> Result<Certificate> {
        let chain: Vec<_> =
            CertificateDer::pem_slice_iter(self.chain.as_bytes()).collect::<Result<_, _>>()?;
        let key =
            CertifiedKey::from_der(chain, PrivateKeyDer::from_pem_slice(self.key.as_bytes())?, &crypto())?;
        let validity = x509_parser::parse_x509_certificate(key.end_entity_cert()?)?.1.validity().clone();
        let [begins, expires] = [validity.not_before, validity.not_after]
            .map(|time| DateTime::from_timestamp(time.timestamp(), 0));
        let (begins, expires) = begins.zip(expires).context("The certificate's dates are out of range")?;
        Ok(Certificate { key: Arc::new(key), lifetime: expires - begins, expires })
    }
}

/// Sends the ACME library's requests through the program's own client, which knows `ca_file` and the proxy.
struct Client(reqwest::Client);

impl HttpClient for Client {
    fn request(
        &self,
        request: http::Request<BodyWrapper<Bytes>>,
    ) -> Pin<Box<dyn Future<Output = Result<BytesResponse, instant_acme::Error>> + Send>> {
        let client = self.0.clone();
        Box::pin(async move {
            let (head, body) = request.into_parts();
            let Ok(body) = body.collect().await;
            let request = client.request(head.method, head.uri.to_string()).headers(head.headers);
            let response = request.body(body.to_bytes()).send().await;
            let response = response.map_err(|error| instant_acme::Error::Other(error.into()))?;
            Ok(http::Response::from(response).map(|body| Limited::new(body, MAX_RESPONSE)).into())
        })
    }
}
