//! Signing in with a code that is sent by e-mail.

use std::time::Duration;

use anyhow::Context;
use lettre::{
    Address, AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{Mailbox, header::ContentType},
    transport::smtp::extension::ClientId,
};
use url::Url;
use uuid::Uuid;

use super::{Hub, Result, account_of, failed};
use crate::{
    config::hub::EmailConfig,
    events::account::Method,
    hub::{
        peers::ClusterAddress,
        pending::{Pending, code, normalize_code},
        routes::ForAnyone,
    },
    protocol::{
        Code,
        hub::{calls::*, *},
    },
};

const TRIES: u8 = 5;
const SEND_TIMEOUT: Duration = Duration::from_secs(20);

pub struct Email {
    mailer: Option<(AsyncSmtpTransport<Tokio1Executor>, Mailbox)>,
    sent: Pending<Sent>,
}

struct Sent {
    address: String,
    code: String,
    tries: u8,
}

impl Email {
    pub fn new(config: Option<&EmailConfig>, hub: &Url) -> anyhow::Result<Self> {
        let mailer = |EmailConfig { smtp, from, .. }: &EmailConfig| {
            let server = AsyncSmtpTransport::<Tokio1Executor>::from_url(smtp)
                .context("hub.email.smtp should read like smtps://NAME:PASSWORD@mail.example")?;
            let name = hub.domain().map_or_else(ClientId::default, |name| ClientId::Domain(name.into()));
            anyhow::Ok((
                server.hello_name(name).build(),
                from.parse().context("hub.email.from is not an e-mail address")?,
            ))
        };
        Ok(Self { mailer: config.map(mailer).transpose()?, sent: Pending::default() })
    }
}

impl ForAnyone for EmailBegin {
    async fn answer(self, hub: &Hub, _: Option<&str>) -> Result<CodeSent> {
        let (server, from) =
            hub.email.mailer.as_ref().ok_or_else(|| failed("This hub is not set up to send e-mail."))?;
        let address = self.address.trim().to_lowercase();
        let to: Address = address
            .parse()
            .map_err(|why| Code::BadRequest.because(format!("That is not an e-mail address: {why}.")))?;
        hub.check_allowed(Method::Email, &address, &address).await?;
        hub.limits.mail(account_of(Method::Email, &address))?;

        let code = code(b"0123456789", 8);
        let message = Message::builder()
            .from(from.clone())
            .to(to.into())
            .message_id(Some(format!("<{}@{}>", Uuid::new_v4(), from.email.domain())))
            .subject("Your Daymark sign-in code")
            .header(ContentType::TEXT_PLAIN)
            .body(format!(
                "Your code is {code}\n\nIt signs you in for 30 days at\n{}\n\nIt works for 10 minutes. If you did not ask for it, ignore it.\n",
                hub.url
            ))
            .map_err(failed)?;
        let sent = tokio::time::timeout(SEND_TIMEOUT, server.send(message)).await;
        if let Err(why) =
            sent.map_err(|late| late.to_string()).and_then(|sent| sent.map_err(|why| why.to_string()))
        {
            tracing::warn!("a sign-in code was not sent: {why}");
            return Err(failed("The hub's mail server did not take the message. The hub's log says why."));
        }
        Ok(CodeSent { flow: hub.email.sent.begin(hub, Sent { address, code, tries: 0 }).await? })
    }
}

impl ForAnyone for EmailFinish {
    fn forward_to(&self, hub: &Hub) -> Option<ClusterAddress> {
        hub.email.sent.forward_to(self.flow)
    }

    async fn answer(self, hub: &Hub, _: Option<&str>) -> Result<SignIn> {
        let (right, tries) = hub.email.sent.with(self.flow, |sent| {
            sent.tries += 1;
            (normalize_code(&self.code) == sent.code, sent.tries)
        })?;
        if !right && tries < TRIES {
            return Err(Code::WrongCode.because("That is not the code that was sent."));
        }
        let Sent { address, .. } = hub.email.sent.take(self.flow)?;
        if !right {
            return Err(
                Code::Expired.because(format!("The code was wrong {TRIES} times. Ask for a new one."))
            );
        }
        hub.create_and_sign_in(Method::Email, &address, address.clone(), self.device).await
    }
}
