//! The table of kinds, and the `Kind` enum and `with_machine!` macro that are generated from it.

use serde::{Deserialize, Serialize};

/// Passes the table of kinds to the macro `$callback`, after `$arguments`.
///
/// A line gives the kind's state machine, its number, whether it has one stream or many, and whose log holds
/// it. The number and the order are both stored, so a new kind goes at the end.
macro_rules! each_kind {
    ($callback:ident { $($arguments:tt)* }) => {
        $crate::events::kinds::$callback! {
            $($arguments)*
            access::Access = 0, One, Owner::Host;
            catalogue::Catalogue = 1, One, Owner::Host;
            tunnel::Tunnel = 2, Many, Owner::Host;
            conversation::Conversation = 3, Many, Owner::Host;
            terminal::Terminal = 4, Many, Owner::Host;
            transfer::Transfer = 5, Many, Owner::Host;
            hold::Hold = 6, Many, Owner::Host;
            account::Account = 7, Many, Owner::Hub(HubKind::Account);
            relay::Relay = 8, Many, Owner::Hub(HubKind::Relay);
            retention::Retention = 9, One, Owner::Both;
            schedule::Schedule = 10, Many, Owner::Host;
        }
    };
}

/// The program whose log holds a kind's streams.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    Host,
    Hub(HubKind),
    Both,
}

/// The kinds in a hub's log. The hub matches on this, so it does not compile until it handles a new one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HubKind {
    Account,
    Relay,
}

/// How many streams a kind has.
#[derive(PartialEq)]
pub(super) enum Streams {
    /// A single stream, whose id is nil and whose name is the kind's.
    One,
    Many,
}

macro_rules! define_kinds {
    ($($module:ident::$name:ident = $number:literal, $streams:ident, $owner:expr;)*) => {
        /// A kind of stream, and of the actor that writes it.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[derive(strum::Display, strum::EnumString, strum::FromRepr, strum::VariantArray)]
        #[strum(serialize_all = "snake_case")]
        #[repr(u8)]
        pub enum Kind {
            $($name = $number,)*
        }

        impl Kind {
            pub const fn owner(self) -> Owner {
                match self {
                    $(Self::$name => $owner,)*
                }
            }

            pub(super) fn streams(self) -> Streams {
                match self {
                    $(Self::$name => Streams::$streams,)*
                }
            }
        }
    };
}

macro_rules! match_kind {
    (
        $kind:expr, $machine:ident => $body:expr;
        $($module:ident::$name:ident = $number:literal, $streams:ident, $owner:expr;)*
    ) => {
        match $kind {
            $($crate::events::Kind::$name => {
                type $machine = $crate::events::$module::$name;
                $body
            })*
        }
    };
}

/// Evaluates `$body` with the type name `$machine` bound to the state machine of `$kind`.
macro_rules! with_machine {
    ($kind:expr, $machine:ident => $body:expr) => {
        $crate::events::kinds::each_kind! { match_kind { $kind, $machine => $body; } }
    };
}

use define_kinds;
pub(crate) use {each_kind, match_kind, with_machine};

each_kind! { define_kinds {} }
