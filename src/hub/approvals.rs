//! Approvals: a program without a browser shows a code, and a signed-in person approves it. That enrolls a
//! host or signs in a command line.

use std::{sync::Arc, time::Duration};

use tokio::{sync::SetOnce, time::timeout};

use super::{
    Hub, Result,
    accounts::Member,
    peers::{ClusterAddress, FlowClaim},
    pending::{LIFETIME, Pending, code, normalize_code},
    routes::{ForAnyone, ForMember},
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
const CLAIM_TIMEOUT: Duration = Duration::from_secs(20);

pub type Approvals = Pending<Arc<PendingApproval>>;

pub struct PendingApproval {
    code: String,
    about: Approval,
    /// Locked while an answer is being processed, so that only one answer takes effect.
    answering: tokio::sync::Mutex<()>,
    /// Holds `None` if the request was refused.
    answer: SetOnce<Option<Approved>>,
    _claim: FlowClaim,
}

impl Hub {
    fn pending_approval(&self, typed: &str) -> Result<Arc<PendingApproval>> {
        let code = normalize_code(typed);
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
        let _claim = FlowClaim(hub.peers.claim(ClusterAddress::code(&code)).await);
        let request =
            PendingApproval { code, about, answering: Default::default(), answer: SetOnce::new(), _claim };
        let flow = hub.approvals.begin(hub, Arc::new(request)).await?;
        Ok(ApprovalCode {
            flow,
            url: format!("{}#approve={shown}", hub.url),
            code: shown,
            expires: chrono::Utc::now() + LIFETIME,
        })
    }
}

impl ForAnyone for ApprovalClaim {
    fn forward_to(&self, hub: &Hub) -> Option<ClusterAddress> {
        hub.approvals.forward_to(self.flow)
    }

    async fn answer(self, hub: &Hub, _: Option<&str>) -> Result<Option<Approved>> {
        let pending_approval = hub.approvals.with(self.flow, |pending_approval| pending_approval.clone())?;
        match timeout(CLAIM_TIMEOUT, pending_approval.answer.wait()).await {
            Ok(None) => Err(Code::RequestDenied.because("It was refused in the browser.")),
            answer => Ok(answer.ok().cloned().flatten()),
        }
    }
}

impl ForMember for ApprovalShow {
    const TAKES_CODE: bool = true;

    fn forward_to(&self, hub: &Hub) -> Option<ClusterAddress> {
        hub.pending_approval(&self.code).is_err().then(|| ClusterAddress::code(&normalize_code(&self.code)))
    }

    async fn answer(self, hub: &Hub, _: Member) -> Result<Approval> {
        Ok(hub.pending_approval(&self.code)?.about.clone())
    }
}

impl ForMember for ApprovalAnswer {
    const TAKES_CODE: bool = true;

    fn forward_to(&self, hub: &Hub) -> Option<ClusterAddress> {
        hub.pending_approval(&self.code).is_err().then(|| ClusterAddress::code(&normalize_code(&self.code)))
    }

    async fn answer(self, hub: &Hub, Member { account, .. }: Member) -> Result {
        let pending_approval = hub.pending_approval(&self.code)?;
        let _answer_guard = pending_approval.answering.lock().await;
        let token = match hub.pending_approval(&self.code)?.about.clone() {
            _ if !self.approve => None,
            Approval { name, host: Some(host) } => {
                let token = Token::new(account.id.0);
                hub.execute(account.id, Command::Enroll { host, name, digest: token.digest() }).await?;
                Some(token)
            }
            Approval { name, host: None } => {
                Some(hub.sign_in(account.id, Method::Approval, name).await?.token)
            }
        };
        let _ = pending_approval
            .answer
            .set(token.map(|token| Approved { token, account: account.state.borrow().name.clone() }));
        Ok(())
    }
}
