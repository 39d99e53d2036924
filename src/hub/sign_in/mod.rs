//! The three ways to prove who one is. Each leads to accounts of its own.

mod email;
mod github;
mod passkeys;

use super::{Hub, Result, accounts::account_of};
use crate::{
    events::account::{Command, Method},
    protocol::{Code, Failure, hub::SignIn},
};
pub use {email::Email, github::Github, passkeys::Passkeys};

impl Hub {
    /// Whether `identity` has an account, or may have one because `allowed` has its name, its domain or `*`.
    async fn check_welcome(&self, method: Method, identity: &str, name: &str, allowed: &[String]) -> Result {
        let domain = name.rsplit_once('@').map(|(_, domain)| format!("*@{domain}"));
        let matches = |entry: &String| {
            ["*", name].into_iter().chain(domain.as_deref()).any(|it| it.eq_ignore_ascii_case(entry.trim()))
        };
        if allowed.iter().any(matches) || self.account(account_of(method, identity)).await?.is_some() {
            return Ok(());
        }
        Err(Code::SignUpClosed
            .because(format!("{name} has no account on this hub, and its config does not allow one.")))
    }

    async fn welcome(&self, method: Method, identity: &str, name: String, device: String) -> Result<SignIn> {
        let account = account_of(method, identity);
        self.tell(account, Command::Create { method, name }).await?;
        self.sign_in(account, method, device).await
    }
}

fn failed(why: impl ToString) -> Failure {
    Code::SignInFailed.because(why)
}
