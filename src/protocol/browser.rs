//! Wire types for a workspace's browser: what it shows, who has it, and what they do in it.

use std::fmt;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Failure, wire};
use crate::events::{AskId, ConversationId, HoldId};

/// Characters in one `text` input.
pub const MAX_TEXT: usize = 10_000;

wire! {
    pub struct BrowserState {
        pub phase: BrowserPhase,
        pub holder: Option<Holder>,
        /// Each conversation that has tabs or is waiting, and the tabs that belong to none.
        pub desks: Vec<Desk>,
        /// The sites that agents in this workspace visit without asking.
        pub sites: Vec<String>,
    }

    #[derive(Copy, Default)]
    pub enum BrowserPhase { #[default] Off, Starting, Running }

    pub struct Holder {
        pub hold: HoldId,
        /// The device's name.
        pub name: String,
        /// Whose tabs are being driven.
        pub conversation: Option<ConversationId>,
        /// Whether the hold is this tunnel's.
        pub yours: bool,
    }

    /// The tabs of one conversation.
    pub struct Desk {
        pub conversation: Option<ConversationId>,
        pub tabs: Vec<BrowserTab>,
        /// The tab that is shown and driven.
        pub current: Option<u32>,
        /// The dialog that blocks the current tab. Frames never show it.
        pub dialog: Option<Dialog>,
        /// The HTTP authentication that the current tab waits for.
        pub sign_in: Option<SignInPrompt>,
        /// The file chooser that a holder has opened in the current tab.
        pub chooser: Option<FileChooser>,
        /// The last downloads that a person began, oldest first.
        pub downloads: Vec<BrowserDownload>,
        /// Why something that the holder did in a page had no effect.
        pub problem: Option<BrowserProblem>,
        /// What the agent has asked a hand with.
        pub hand: Option<Hand>,
        /// The agent has a call waiting for a person.
        pub parked: bool,
    }

    pub struct BrowserTab {
        pub id: u32,
        pub url: String,
        pub title: String,
        pub loading: bool,
    }

    pub struct Dialog {
        pub kind: DialogKind,
        pub message: String,
        /// What a prompt suggests.
        pub suggestion: String,
    }

    #[derive(Copy, strum::Display)]
    #[strum(serialize_all = "snake_case")]
    pub enum DialogKind { Alert, Confirm, Prompt }

    pub struct SignInPrompt {
        pub id: Uuid,
        /// Who gets the credentials.
        pub origin: String,
        /// The server's name for what they open.
        pub realm: String,
        pub proxy: bool,
        /// The last credentials were not accepted.
        pub refused: bool,
    }

    pub struct FileChooser {
        pub id: Uuid,
        pub multiple: bool,
        /// It asks for one folder, with all the files in it.
        pub folder: bool,
        /// The kinds of file that the page wants, as in an HTML input.
        pub accept: String,
    }

    pub struct ChosenFile {
        /// For a chooser of a folder, its path, which begins with that folder's name.
        pub name: String,
        pub size: u64,
    }

    #[serde(tag = "type")]
    pub enum BrowserUploadEvent {
        /// The page has the files.
        Done,
    }

    pub struct BrowserDownload {
        pub id: Uuid,
        pub name: String,
        pub state: DownloadState,
    }

    #[serde(tag = "type")]
    pub enum DownloadState {
        Running { received: u64, size: Option<u64> },
        /// `path` is in the workspace.
        Saved { path: String },
        Failed { failure: Failure },
    }

    pub struct BrowserProblem {
        pub id: Uuid,
        pub failure: Failure,
    }

    pub struct Hand {
        pub ask: AskId,
        pub task: String,
    }

    #[serde(tag = "type")]
    pub enum WatchEvent {
        /// Comes first. From now on this tunnel may take the browser.
        Watching,
        /// The next `size` bytes are a JPEG of a page that is `width` by `height` page pixels.
        Frame { tab: u32, width: u32, height: u32, size: usize },
    }

    #[serde(tag = "type")]
    pub enum WatchInput {
        /// One for each frame. At most two frames are sent ahead of these, and each is the newest.
        Seen,
    }

    /// Says that the first `count` inputs on the channel have been dealt with.
    pub struct Handled {
        pub count: u64,
        /// Why the last of them was not applied. The channel goes on.
        pub refused: Option<Failure>,
    }

    #[derive(Copy)]
    pub enum Button { Left, Middle, Right }

    /// `meta` is Cmd, and does what it does on a Mac whatever the host is. With `alt_graph`, as for
    /// AltGr and a Mac's Option, a key types its character and is no shortcut.
    #[derive(Copy)]
    pub enum Modifier { Alt, Control, Meta, Shift, AltGraph }
}

/// What a holder does. Points are in page pixels. `key` and `code` are as in a DOM keyboard event.
#[derive(Clone, Serialize, Deserialize, strum::AsRefStr)]
#[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields = nullable))]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum BrowserInput {
    Move {
        x: f64,
        y: f64,
        modifiers: Option<Vec<Modifier>>,
    },
    /// `clicks` is 2 for the second press of a double click.
    Down {
        x: f64,
        y: f64,
        button: Option<Button>,
        clicks: Option<u8>,
        modifiers: Option<Vec<Modifier>>,
    },
    Up {
        x: f64,
        y: f64,
        button: Option<Button>,
        clicks: Option<u8>,
        modifiers: Option<Vec<Modifier>>,
    },
    Wheel {
        x: f64,
        y: f64,
        dx: f64,
        dy: f64,
    },
    KeyDown {
        key: String,
        code: Option<String>,
        modifiers: Option<Vec<Modifier>>,
    },
    KeyUp {
        key: String,
        code: Option<String>,
        modifiers: Option<Vec<Modifier>>,
    },
    /// Up to 10,000 characters, as from an input method or a paste.
    Text {
        text: String,
    },
    /// An address as typed, in the current tab or a new one. It starts the browser if need be.
    Open {
        url: String,
        new_tab: Option<bool>,
    },
    Back,
    Forward,
    Reload,
    Tab {
        tab: u32,
    },
    CloseTab {
        tab: u32,
    },
    Dialog {
        accept: bool,
        text: Option<String>,
    },
    /// Answers the desk's `sign_in` that has this id.
    SignIn {
        id: Uuid,
        username: String,
        password: String,
    },
    /// Cancels or clears the desk's sign-in, chooser, download or problem that has this id.
    Dismiss {
        id: Uuid,
    },
    /// The size of the page until the hold ends: 200 to 3,840 pixels each way.
    Resize {
        width: u32,
        height: u32,
    },
}

/// Held input is secret, so this shows only its kind.
impl fmt::Debug for BrowserInput {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_ref())
    }
}

#[test]
fn held_input_shows_only_its_kind() {
    assert_eq!(format!("{:?}", BrowserInput::Text { text: "hunter2".into() }), "Text");
}
