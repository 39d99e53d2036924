//! The actions that an agent can take in the browser, and the input events that perform them in a page.

use serde_json::json;
use thirtyfour::cdp::domains::input::InsertText;

use super::{
    Result, bad_request,
    keys::Key,
    tab::{SIZE, Tab},
};

pub enum Action {
    Open {
        address: String,
        new_tab: bool,
    },
    Look {
        tab: Option<u32>,
        offset: usize,
    },
    Click {
        element: String,
        double: bool,
    },
    Type {
        element: String,
        text: String,
        submit: bool,
    },
    Select {
        element: String,
        options: Vec<String>,
    },
    Press {
        chord: String,
    },
    /// Scrolls by a number of screens, at an element or else in the middle of the page.
    Scroll {
        element: Option<String>,
        screens: (f64, f64),
    },
    Back,
    Screenshot,
    Close {
        tab: Option<u32>,
    },
}

pub(super) async fn operate(tab: &Tab, action: Action) -> Result {
    let mouse = |event| tab.session.run("Input.dispatchMouseEvent", event);
    match action {
        Action::Click { element, double } => {
            let (x, y) = tab.point_at(&element).await?;
            mouse(json!({"type": "mouseMoved", "x": x, "y": y})).await?;
            for count in 1..=1 + u8::from(double) {
                let event =
                    |kind| json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": count});
                // Sent together, so that no button stays down if the call ends here.
                tab.session.post("Input.dispatchMouseEvent", event("mousePressed"));
                mouse(event("mouseReleased")).await?;
            }
            Ok(())
        }
        Action::Type { element, text, submit } => {
            if tab.find(&element).await?.1.call("fill", json!({"element": element, "text": text})).await? {
                match text.is_empty() {
                    true => press(tab, "Delete").await?,
                    false => tab.session.send(InsertText { text }).await.map(drop)?,
                }
            }
            if submit { press(tab, "Enter").await } else { Ok(()) }
        }
        Action::Select { element, options } => {
            tab.find(&element).await?.1.call("select", json!({"element": element, "options": options})).await
        }
        Action::Press { chord } => press(tab, &chord).await,
        Action::Scroll { element, screens } => {
            let (width, height) = (f64::from(SIZE.0), f64::from(SIZE.1));
            let (x, y) = if let Some(element) = element {
                tab.point_at(&element).await?
            } else {
                (width / 2.0, height / 2.0)
            };
            mouse(json!({"type": "mouseWheel", "x": x, "y": y, "deltaX": screens.0 * width, "deltaY": screens.1 * height})).await
        }
        _ => tab.step(-1).await?.then_some(()).ok_or_else(|| bad_request("This tab has no earlier page.")),
    }
}

async fn press(tab: &Tab, chord: &str) -> Result {
    let key = Key::parse(chord)?;
    tab.session.post("Input.dispatchKeyEvent", key.down());
    tab.session.run("Input.dispatchKeyEvent", key.up()).await
}

pub(super) async fn answer_dialog(tab: &Tab, action: Action) -> Result {
    match action {
        Action::Click { element, .. } if element == "ok" || element == "cancel" => {
            tab.answer(element == "ok", None).await
        }
        Action::Type { element, text, .. } if element == "answer" => tab.answer(true, Some(text)).await,
        _ => Err(bad_request("A dialog blocks the page. Click `ok` or `cancel`, or type into `answer`.")),
    }
}
