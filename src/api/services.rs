//! The services that handlers can ask for. The host builds them at start-up.
//!
//! A handler names one service by its type, as in `impl Answer<TerminalService> for TerminalOpen`, and
//! the dispatcher passes it that service alone. Each type can therefore appear in the table only once.

use super::{
    BrowserService, ChatService, CommandService, DeletionService, DeviceService, Exports, ForkService,
    ImportService, InspectService, ListService, PhoneService, PortService, PushService, Reader, Receipts,
    RecentReplies, Saves, ScheduleService, SignInService, StatusService, StopService, TerminalService,
    TransferService, TurnService, UplinkHandle, WorkspaceService,
};
use crate::{
    drivers::workspaces::Workspaces,
    store::{Store, search::Search},
};

macro_rules! services {
    ($($field:ident: $type:ty,)*) => {
        pub struct Services {
            $(pub $field: $type,)*
        }

        $(impl AsRef<$type> for Services {
            fn as_ref(&self) -> &$type {
                &self.$field
            }
        })*
    };
}

services! {
    browser: BrowserService,
    catalogue: WorkspaceService,
    chat: ChatService,
    commands: CommandService,
    deletions: DeletionService,
    devices: DeviceService,
    exports: Exports,
    forks: ForkService,
    imports: ImportService,
    inspect: InspectService,
    list: ListService,
    log: Reader,
    phone: std::sync::Arc<PhoneService>,
    ports: PortService,
    push: PushService,
    receipts: Receipts,
    recent_replies: RecentReplies,
    saves: Saves,
    schedules: ScheduleService,
    search: Search,
    sign_in: SignInService,
    status: StatusService,
    stop: StopService,
    store: Store,
    terminals: TerminalService,
    transfers: TransferService,
    turns: TurnService,
    uplink: UplinkHandle,
    workspaces: Workspaces,
}

/// For handlers that need nothing beyond their `Call`.
impl AsRef<()> for Services {
    fn as_ref(&self) -> &() {
        &()
    }
}
