use crate::events::{Digest, PublicKey};
use uuid::Uuid;

use super::*;
use crate::events::testing::{Scenario, given};

const HOST: PublicKey = PublicKey([1; 32]);
const PASSKEY: Digest = Digest([1; 32]);
const SECRET: Digest = Digest([2; 32]);
const OTHER: Digest = Digest([3; 32]);
const SESSION: SessionId = SessionId(Uuid::from_u128(1));

fn owner() -> Scenario<Account> {
    given([Command::Create { method: Method::Passkey, name: "Owner".into() }])
}

fn sign_in(id: SessionId) -> Command {
    Command::SignIn { id, digest: SECRET, device: "Phone".into(), method: Method::Passkey }
}

fn add_passkey(link: Digest, id: Digest) -> Command {
    Command::AddPasskey { link: Some(link), id, device: "Phone".into(), credential: "{}".into() }
}

fn enroll(digest: Digest) -> Command {
    Command::Enroll { host: HOST, name: "desk".into(), digest }
}

#[test]
fn a_sign_in_lasts_30_days_or_until_it_is_ended() {
    let signed_in = owner().and(sign_in(SESSION));
    let last = Time::default() + SESSION_LIFE;
    assert!(signed_in.state.session(SECRET, last - TimeDelta::seconds(1)).is_some());
    assert!(
        signed_in.state.session(SECRET, last).or(signed_in.state.session(OTHER, Time::default())).is_none()
    );
    assert!(signed_in.and(Command::SignOut { id: SESSION }).state.session(SECRET, Time::default()).is_none());
}

#[test]
fn the_oldest_sign_in_makes_room() {
    let full =
        (1..=MAX_SESSIONS as u128).fold(owner(), |it, id| it.and(sign_in(SessionId(Uuid::from_u128(id)))));
    assert_eq!(full.and(sign_in(SessionId::default())).events()[0], Event::SignedOut { id: SESSION });
}

#[test]
fn a_link_works_once_for_ten_minutes_and_ends_with_its_maker() {
    let linked =
        || owner().and(sign_in(SESSION)).and(Command::MakeLink { digest: SECRET, by: Some(SESSION) });
    for spoilt in [
        linked().and(add_passkey(SECRET, PASSKEY)),
        linked().after(LINK_LIFE),
        linked().and(Command::SignOut { id: SESSION }),
    ] {
        spoilt.when(add_passkey(SECRET, OTHER)).then_rejected(Rejection::LinkInvalid);
    }
}

#[test]
fn one_set_up_link_voids_the_others_and_the_last_passkey_stays() {
    owner()
        .and(Command::MakeLink { digest: SECRET, by: None })
        .and(Command::MakeLink { digest: OTHER, by: None })
        .and(add_passkey(OTHER, PASSKEY))
        .when(add_passkey(SECRET, OTHER))
        .then_rejected(Rejection::LinkInvalid)
        .when(Command::RemovePasskey { id: PASSKEY })
        .then_rejected(Rejection::LastPasskey);
}

#[test]
fn a_revoked_credential_stays_revoked_when_its_host_enrolls_again() {
    let revoked = owner().and(enroll(SECRET)).and(Command::Revoke { host: HOST });
    let again = revoked.when(Command::Enable { host: HOST, enabled: true }).then_rejected(Rejection::Revoked);
    let account = again.and(enroll(OTHER)).state;
    assert_eq!(account.check_credential(HOST, SECRET), Err(Rejection::Revoked));
    assert_eq!(account.check_credential(HOST, OTHER), Ok(()));
    assert_eq!(account.check_credential(PublicKey([2; 32]), OTHER), Err(Rejection::NoSuchMachine));
}
