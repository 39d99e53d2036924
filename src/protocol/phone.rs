//! Wire types for making the host reachable from a phone.

use super::{admin::Invitation, wire};

wire! {
    /// A way for a phone to reach the host.
    #[derive(Copy)]
    pub enum PhoneWay { Hub, PublicUrl, Tailscale, Lan }

    /// What `phone.set_up` has set up, and `phone.off` would undo.
    pub struct PhoneState {
        /// The address at which Tailscale serves the host.
        pub tailscale: Option<String>,
        /// Whether that address is open to the internet, through Funnel.
        pub public: bool,
        /// The plain HTTP address on the local network.
        pub lan: Option<String>,
    }

    pub struct PhoneInvitation {
        pub via: PhoneWay,
        /// The web client's address for the phone.
        pub address: String,
        /// Whether Funnel opens that address to the internet.
        pub public: bool,
        pub invitation: Invitation,
    }
}
