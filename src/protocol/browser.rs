//! Wire types for a workspace's browser: its tabs, who controls it, and their input.

use std::fmt;

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Failure, wire};
use crate::events::{AskId, ConversationId, HoldId};

/// The maximum number of characters in one `text` input.
pub const MAX_TEXT: usize = 10_000;

wire! {
    pub struct BrowserState {
        pub phase: BrowserPhase,
        pub holder: Option<Holder>,
        /// One entry for each conversation that has tabs or is waiting, and one for tabs without a
        /// conversation.
        pub desks: Vec<Desk>,
        /// The sites that agents in this workspace visit without asking.
        pub sites: Vec<String>,
    }

    #[derive(Copy, Default)]
    pub enum BrowserPhase { #[default] Off, Starting, Running }

    /// The device that has taken control of the browser.
    pub struct Holder {
        pub hold: HoldId,
        /// The device's name.
        pub name: String,
        /// The conversation whose tabs the holder controls.
        pub conversation: Option<ConversationId>,
        /// Whether the hold belongs to the tunnel that received this state.
        pub yours: bool,
    }

    /// The tabs of one conversation, with their pending prompts and downloads.
    pub struct Desk {
        pub conversation: Option<ConversationId>,
        pub tabs: Vec<BrowserTab>,
        /// The tab that is shown and receives input.
        pub current: Option<u32>,
        /// The dialog that blocks the current tab. Frames never show it.
        pub dialog: Option<Dialog>,
        /// The HTTP authentication that the current tab waits for.
        pub sign_in: Option<SignInPrompt>,
        /// The file chooser that a holder has opened in the current tab.
        pub chooser: Option<FileChooser>,
        /// The latest downloads that a person started, oldest first.
        pub downloads: Vec<BrowserDownload>,
        /// Why something that the holder did in a page had no effect.
        pub problem: Option<BrowserProblem>,
        /// The agent's open request for a person's help.
        pub hand: Option<Hand>,
        /// Whether one of the agent's tool calls is waiting for a person.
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
        /// The default text of a `prompt` dialog.
        pub suggestion: String,
    }

    #[derive(Copy, strum::Display)]
    #[strum(serialize_all = "snake_case")]
    pub enum DialogKind { Alert, Confirm, Prompt }

    pub struct SignInPrompt {
        pub id: Uuid,
        /// The origin that will receive the credentials.
        pub origin: String,
        /// The server's name for the protected area.
        pub realm: String,
        pub proxy: bool,
        /// Whether the last credentials were rejected.
        pub refused: bool,
    }

    pub struct FileChooser {
        pub id: Uuid,
        pub multiple: bool,
        /// Whether the page asks for one folder, with all the files in it.
        pub folder: bool,
        /// The file types that the page accepts, as in the `accept` attribute of an HTML input.
        pub accept: String,
    }

    pub struct ChosenFile {
        /// The file's name. When a folder is chosen, the file's path, starting with that folder's name.
        pub name: String,
        pub size: u64,
    }

    #[serde(tag = "type")]
    pub enum BrowserUploadEvent {
        /// The page has received the files.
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

    /// An agent's request that a person do something in the browser.
    pub struct Hand {
        pub ask: AskId,
        pub task: String,
    }

    #[serde(tag = "type")]
    pub enum WatchEvent {
        /// The first event. From now on this tunnel may take control of the browser.
        Watching,
        /// The next `size` bytes are a JPEG of a page that is `width` by `height` page pixels.
        Frame { tab: u32, width: u32, height: u32, size: usize },
    }

    #[serde(tag = "type")]
    pub enum WatchInput {
        /// Acknowledges one frame. The host keeps at most two frames unacknowledged, and always sends the
        /// newest.
        Seen,
    }

    /// A rectangle, in page pixels.
    #[derive(Copy)]
    pub struct Area {
        pub x: f64,
        pub y: f64,
        pub width: f64,
        pub height: f64,
    }

    /// Acknowledges the first `count` inputs on the channel.
    pub struct Handled {
        pub count: u64,
        /// Why the last of those inputs was not applied. The channel stays open.
        pub refused: Option<Failure>,
    }

    #[derive(Copy)]
    pub enum Button { Left, Middle, Right }

    /// `meta` is Cmd, and behaves as on a Mac on every host. `alt_graph` is AltGr or a Mac's Option: with
    /// it, a key types its character instead of acting as a shortcut.
    #[derive(Copy)]
    pub enum Modifier { Alt, Control, Meta, Shift, AltGraph }
}

/// Input from the holder. Coordinates are in page pixels. `key` and `code` are as in a DOM keyboard event.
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
    /// Opens an address, as typed, in the current tab or a new one. Starts the browser if it is not running.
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
    /// Sets the size of the page until the hold ends: 200 to 3,840 pixels each way.
    Resize {
        width: u32,
        height: u32,
    },
}

/// A holder's input can contain passwords, so this prints only the variant's name.
impl fmt::Debug for BrowserInput {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.as_ref())
    }
}

#[test]
fn debug_output_shows_only_the_kind_of_input() {
    assert_eq!(format!("{:?}", BrowserInput::Text { text: "hunter2".into() }), "Text");
}
