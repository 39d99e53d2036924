//! The three ways to sign in: passkeys, GitHub and e-mail. Each has its own accounts.

mod email;
mod github;
mod passkeys;

use super::{
    Hub, Result,
    accounts::{account_of, not_listed},
};
use crate::{
    events::account::{Command, Method},
    protocol::{Code, Failure, hub::SignIn},
};
pub use {email::Email, github::Github, passkeys::Passkeys};

impl Hub {
    /// Checks that `identity` may have an account. A GitHub user who has changed their login may still be
    /// listed under the old login, which their account has.
    async fn check_allowed(&self, method: Method, identity: &str, name: &str) -> Result {
        if self.allows(method, name)
            || self.account(account_of(method, identity)).await?.is_some_and(|it| self.is_open(&it))
        {
            return Ok(());
        }
        Err(not_listed(name))
    }

    /// Signs in, after creating the account if it does not exist.
    async fn create_and_sign_in(
        &self,
        method: Method,
        identity: &str,
        name: String,
        device: String,
    ) -> Result<SignIn> {
        let account = account_of(method, identity);
        self.execute(account, Command::Create { method, name: name.clone() }).await?;
        if self.allows(method, &name) {
            self.execute(account, Command::Rename { name }).await?;
        }
        self.sign_in(account, method, device).await
    }
}

fn failed(why: impl ToString) -> Failure {
    Code::SignInFailed.because(why)
}
