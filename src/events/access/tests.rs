use crate::events::{Digest, PublicKey};
use chrono::TimeDelta;
use uuid::Uuid;

use super::*;
use crate::events::{
    WorkspaceId,
    testing::{Scenario, given},
};

const OWNER: DeviceId = PublicKey([1; 32]);
const PHONE: DeviceId = PublicKey([2; 32]);
const TABLET: DeviceId = PublicKey([3; 32]);

fn id(number: u8) -> InvitationId {
    InvitationId(Uuid::from_u128(number.into()))
}

fn read_only() -> Grant {
    Grant { scopes: [Scope::Read].into(), workspaces: None }
}

fn invite(number: u8, grant: Grant, by: DeviceId) -> Command {
    Command::Invite { id: id(number), digest: Digest([number; 32]), grant, by }
}

fn redeem(number: u8, device: DeviceId) -> Command {
    Command::Redeem { digest: Digest([number; 32]), device, name: "Phone".into(), replace_grant: false }
}

fn invited(grant: Grant) -> Scenario<Access> {
    given([Command::AdmitOwner { device: OWNER, name: "Desk".into() }, invite(1, grant, OWNER)])
}

#[test]
fn an_invitation_works_once() {
    invited(read_only())
        .when(redeem(1, PHONE))
        .then([Event::DevicePaired {
            device: PHONE,
            name: "Phone".into(),
            grant: read_only(),
            invitation: id(1),
        }])
        .when(redeem(1, TABLET))
        .then_rejected(Rejection::InvitationUsed);
}

#[test]
fn an_invitation_lasts_ten_minutes() {
    invited(read_only()).after(INVITATION_LIFE - TimeDelta::milliseconds(1)).and(redeem(1, PHONE));
    invited(read_only())
        .after(INVITATION_LIFE)
        .when(redeem(1, PHONE))
        .then_rejected(Rejection::InvitationExpired);
}

#[test]
fn a_guessed_or_withdrawn_secret_admits_no_one() {
    invited(read_only())
        .when(redeem(9, PHONE))
        .then_rejected(Rejection::NoSuchInvitation)
        .and(Command::VoidInvitation { id: id(1) })
        .when(redeem(1, PHONE))
        .then_rejected(Rejection::InvitationVoided);
}

#[test]
fn a_paired_device_gets_in_with_a_spent_link() {
    invited(read_only()).and(redeem(1, PHONE)).when(redeem(1, PHONE)).then([]);
}

#[test]
fn a_link_widens_a_grant_but_never_narrows_it() {
    let widened = invited(read_only())
        .and(redeem(1, PHONE))
        .and(invite(2, Grant::everything(), OWNER))
        .and(redeem(2, PHONE));
    assert_eq!(widened.state.devices[&PHONE].grant, Grant::everything());
    widened.and(invite(3, read_only(), OWNER)).when(redeem(3, PHONE)).then([]);
}

fn grant(scopes: &[Scope], workspaces: &[u128]) -> Grant {
    let workspaces = workspaces.iter().map(|&number| WorkspaceId(Uuid::from_u128(number))).collect();
    Grant { scopes: scopes.iter().copied().collect(), workspaces: Some(workspaces) }
}

#[test]
fn a_link_adds_its_workspaces_or_its_scopes_to_a_grant() {
    use Scope::{Agent, Read};
    for (offered, combined) in [
        (grant(&[Read], &[2]), grant(&[Read], &[1, 2])),
        (grant(&[Agent], &[1]), grant(&[Read, Agent], &[1])),
    ] {
        invited(grant(&[Read], &[1]))
            .and(redeem(1, PHONE))
            .and(invite(2, offered, OWNER))
            .when(redeem(2, PHONE))
            .then([
                Event::InvitationUsed { id: id(2), device: PHONE },
                Event::GrantChanged { device: PHONE, grant: combined },
            ])
            .when(redeem(2, TABLET))
            .then_rejected(Rejection::InvitationUsed);
    }
}

#[test]
fn a_link_that_cannot_be_combined_replaces_a_grant_only_on_request() {
    let offered = grant(&[Scope::Read, Scope::Agent], &[1]);
    invited(read_only())
        .and(redeem(1, PHONE))
        .and(invite(2, offered.clone(), OWNER))
        .when(redeem(2, PHONE))
        .then([])
        .when(Command::Redeem {
            digest: Digest([2; 32]),
            device: PHONE,
            name: String::new(),
            replace_grant: true,
        })
        .then([
            Event::InvitationUsed { id: id(2), device: PHONE },
            Event::GrantChanged { device: PHONE, grant: offered },
        ]);
}

#[test]
fn a_device_that_loses_access_has_its_invitations_voided() {
    let admin = || invited(Grant::everything()).and(redeem(1, PHONE)).and(invite(2, read_only(), PHONE));
    admin()
        .when(Command::Revoke { device: PHONE })
        .then([Event::InvitationVoided { id: id(2) }, Event::DeviceRevoked { device: PHONE }]);
    admin()
        .and(Command::ChangeGrant { device: PHONE, grant: read_only() })
        .when(redeem(2, TABLET))
        .then_rejected(Rejection::InvitationVoided);
}

#[test]
fn the_owner_cannot_be_locked_out() {
    invited(read_only())
        .when(Command::Revoke { device: OWNER })
        .then_rejected(Rejection::IsOwner)
        .when(Command::ChangeGrant { device: OWNER, grant: read_only() })
        .then_rejected(Rejection::IsOwner);
}
