//! Converts keys, named as in DOM events, to DevTools key events.

use serde_json::{Value, json};

use super::{Result, bad_request};
use crate::protocol::browser::Modifier::{self, *};

/// Windows virtual key codes, which pages and Chromium's editing commands rely on.
#[rustfmt::skip]
const CODES: [(&str, u32); 31] = [
    ("Backspace", 8), ("Tab", 9), ("Enter", 13), ("Shift", 16), ("Control", 17), ("Alt", 18), ("CapsLock", 20),
    ("Escape", 27), (" ", 32), ("PageUp", 33), ("PageDown", 34), ("End", 35), ("Home", 36), ("ArrowLeft", 37),
    ("ArrowUp", 38), ("ArrowRight", 39), ("ArrowDown", 40), ("Insert", 45), ("Delete", 46), ("Meta", 91),
    (";", 186), ("=", 187), (",", 188), ("-", 189), (".", 190), ("/", 191), ("`", 192), ("[", 219), ("\\", 220),
    ("]", 221), ("'", 222),
];
/// On macOS these shortcuts belong to the menus, which DevTools key events do not reach.
const MAC_COMMANDS: [(&str, &str); 5] =
    [("a", "selectAll"), ("c", "copy"), ("v", "paste"), ("x", "cut"), ("z", "undo")];
const ON_MAC: bool = cfg!(target_os = "macos");

#[derive(Clone)]
pub struct Key {
    pub key: String,
    pub code: String,
    pub modifiers: Vec<Modifier>,
}

/// Builds the modifier bit mask. Cmd and Ctrl both map to the shortcut key of the host's system.
pub fn mask(modifiers: &[Modifier]) -> u8 {
    let bit = |modifier: &Modifier| match modifier {
        Alt => 1,
        Control | Meta if ON_MAC => 4,
        Control | Meta => 2,
        Shift => 8,
        AltGraph => 0,
    };
    modifiers.iter().map(bit).fold(0, |mask, bit| mask | bit)
}

impl Key {
    /// Parses a key as an agent names it, such as `Enter` or `Control+A`.
    pub fn parse(chord: &str) -> Result<Self> {
        let unknown = || {
            bad_request(format!(
                "`{chord:.40}` is not a key. Give one such as Enter, Escape, Tab, ArrowDown, a or Control+A."
            ))
        };
        let last = chord.char_indices().rev().skip(1).find(|(_, c)| *c == '+').map_or(0, |(at, _)| at + 1);
        let modifier = |name: &str| match &*name.trim().to_lowercase() {
            "alt" | "option" => Ok(Alt),
            "control" | "ctrl" => Ok(Control),
            "meta" | "cmd" | "command" => Ok(Meta),
            "shift" => Ok(Shift),
            _ => Err(unknown()),
        };
        let modifiers: Vec<_> = chord[..last].split_terminator('+').map(modifier).collect::<Result<_>>()?;
        let name = match &chord[last..] {
            "Space" | "space" => " ",
            "Esc" | "esc" => "Escape",
            name => CODES
                .iter()
                .find(|(known, _)| known.eq_ignore_ascii_case(name))
                .map_or(name, |(known, _)| known),
        };
        let mut key = Self { key: name.into(), code: String::new(), modifiers };
        match key.character() {
            Some(_) if key.modifiers.contains(&Shift) => key.key = name.to_uppercase(),
            Some(_) if !key.modifiers.is_empty() => key.key = name.to_lowercase(),
            Some(_) => {}
            None if key.windows_code() == 0 => return Err(unknown()),
            None => key.code = name.into(),
        }
        Ok(key)
    }

    pub fn down(&self) -> Value {
        let mut event = self.event("rawKeyDown");
        let shortcut = self.held() & !mask(&[Shift]) != 0;
        if let Some(text) = self.character().or((self.key == "Enter").then_some('\r')).filter(|_| !shortcut) {
            event["type"] = "keyDown".into();
            event["text"] = json!(text);
        } else if ON_MAC && self.held() == mask(&[Meta]) {
            event["commands"] = MAC_COMMANDS
                .iter()
                .filter(|(key, _)| *key == self.key)
                .map(|(_, command)| *command)
                .collect();
        }
        event
    }

    pub fn up(&self) -> Value {
        self.event("keyUp")
    }

    /// Whether both are the same physical key, whichever character it types.
    pub fn is(&self, other: &Self) -> bool {
        if self.code.is_empty() { self.key == other.key } else { self.code == other.code }
    }

    fn event(&self, kind: &str) -> Value {
        json!({"type": kind, "key": self.key, "code": self.code, "modifiers": self.held(), "windowsVirtualKeyCode": self.windows_code()})
    }

    fn character(&self) -> Option<char> {
        self.key.parse().ok()
    }

    /// The modifier mask to send. It leaves out AltGr, which Windows reports as Ctrl and Alt.
    fn held(&self) -> u8 {
        let both = self.modifiers.contains(&Control) && self.modifiers.contains(&Alt);
        let third_level = self
            .character()
            .is_some_and(|it| self.modifiers.contains(&AltGraph) || (both && !it.is_ascii_alphanumeric()));
        mask(&self.modifiers) & if third_level { mask(&[Shift]) } else { u8::MAX }
    }

    /// The virtual key code. A non-Latin letter gets its position's code, so Ctrl+A works on any layout.
    fn windows_code(&self) -> u32 {
        let place =
            self.code.strip_prefix("Key").or(self.code.strip_prefix("Digit")).and_then(|it| it.parse().ok());
        let letter = self.character().filter(char::is_ascii_alphanumeric).or(place);
        let function = self
            .key
            .strip_prefix('F')
            .and_then(|number| number.parse().ok())
            .filter(|it| (1..=24).contains(it));
        let named = CODES.iter().find(|(name, _)| *name == self.key).map(|(_, code)| *code);
        named
            .or(function.map(|number: u32| 111 + number))
            .or(letter.map(|it| it.to_ascii_uppercase().into()))
            .unwrap_or(0)
    }
}
