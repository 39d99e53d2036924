//! Approvals: a program without a browser shows a code, and a signed-in person approves it. That enrolls a
//! host or signs in a command line.

use std::{sync::Arc, time::Duration};

use tokio::{sync::SetOnce, time::timeout};

use super::{
    Hub, Result,
    peers::{Claim, Place},
    pending::{LIFE, Pending, as_typed, code},
    routes::{ForAnyone, ForMember, Member},
};
use crate::{
    events::{
        account::{Command, MAX_NAME, Method},
        label,
    },
    protocol::{
        Code,
        hub::{calls::*, *},
    },
};

/// The alphabet of a code. Without vowels it spells no word, and has no letter that looks like a digit.
const LETTERS: &[u8] = b"BCDFGHJKLMNPQRSTVWXZ";
/// How long a claim waits for the answer. It is shorter than the request timeout of proxies.
const CLAIM_TIME: Duration = Duration::from_secs(20);

pub type Approvals = Pending<Arc<Asked>>;

pub struct Asked {
    code: String,
    about: Approval,
    /// Locked while an answer is being processed, so that only one answer takes effect.
    answering: tokio::sync::Mutex<()>,
    /// Holds `None` if the request was refused.
    answer: SetOnce<Option<Approved>>,
    _claim: Claim,
}

impl Hub {
    fn asked(&self, typed: &str) -> Result<Arc<Asked>> {
        let code = as_typed(typed);
        let found =
            self.approvals.find(|it| (it.code == code && !it.answer.initialized()).then(|| it.clone()));
        found.ok_or_else(|| {
            Code::WrongCode.because("No one is waiting with that code. It works once, for 10 minutes.")
        })
    }
}

impl ForAnyone for ApprovalBegin {
    async fn answer(self, hub: &Hub, _: Option<&str>) -> Result<ApprovalCode> {
        let code = code(LETTERS, 8);
        let about = Approval { name: label(&self.name, MAX_NAME), host: self.host };
        let shown = format!("{}-{}", &code[..4], &code[4..]);
        let _claim = hub.peers.claim(Place::code(&code)).await;
        let request = Asked { code, about, answering: Default::default(), answer: SetOnce::new(), _claim };
        let flow = hub.approvals.begin(hub, Arc::new(request)).await?;
        Ok(ApprovalCode {
            flow,
            url: format!("{}#approve={shown}", hub.url),
            code: shown,
            expires: chrono::Utc::now() + LIFE,
        })
    }
}

impl ForAnyone for ApprovalClaim {
    fn elsewhere(&self, hub: &Hub) -> Option<Place> {
        hub.approvals.elsewhere(self.flow)
    }

    async fn answer(self, hub: &Hub, _: Option<&str>) -> Result<Option<Approved>> {
        let asked = hub.approvals.with(self.flow, |asked| asked.clone())?;
        match timeout(CLAIM_TIME, asked.answer.wait()).await {
            Ok(None) => Err(Code::RequestDenied.because("It was refused in the browser.")),
            answer => Ok(answer.ok().cloned().flatten()),
        }
    }
}

impl ForMember for ApprovalShow {
    const GUESSES: bool = true;

    fn elsewhere(&self, hub: &Hub) -> Option<Place> {
        hub.asked(&self.code).is_err().then(|| Place::code(&as_typed(&self.code)))
    }

    async fn answer(self, hub: &Hub, _: Member) -> Result<Approval> {
        Ok(hub.asked(&self.code)?.about.clone())
    }
}

impl ForMember for ApprovalAnswer {
    const GUESSES: bool = true;

    fn elsewhere(&self, hub: &Hub) -> Option<Place> {
        hub.asked(&self.code).is_err().then(|| Place::code(&as_typed(&self.code)))
    }

    async fn answer(self, hub: &Hub, Member { account, .. }: Member) -> Result {
        let asked = hub.asked(&self.code)?;
        let _answer_guard = asked.answering.lock().await;
        let token = match hub.asked(&self.code)?.about.clone() {
            _ if !self.approve => None,
            Approval { name, host: Some(host) } => {
                let token = Token::new(account.id.0);
                hub.tell(account.id, Command::Enroll { host, name, digest: token.digest() }).await?;
                Some(token)
            }
            Approval { name, host: None } => {
                Some(hub.sign_in(account.id, Method::Approval, name).await?.token)
            }
        };
        let _ = asked
            .answer
            .set(token.map(|token| Approved { token, account: account.state.borrow().name.clone() }));
        Ok(())
    }
}
