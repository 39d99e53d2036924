//! Tracks an agent's model, mode and other settings, sent as config options or as ACP's older menus.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::schema::{ConfigOption, Item, Menu, SessionState};
use crate::events::{conversation::*, label};

const MAX_SETTINGS: usize = 16;
const MAX_CHOICES: usize = 2000;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    offered: Vec<Setting>,
    current: Choices,
    /// The agent has `modes` and `models` instead of config options.
    menus: bool,
}

impl Settings {
    pub fn apply_state(&mut self, state: SessionState) {
        if let Some(options) = state.config_options.filter(|options| !options.is_empty()) {
            self.replace(options);
        } else if state.models.is_some() || state.modes.is_some() {
            let option = |id: &str, name: &str, menu: Option<Menu>| {
                let name = super::schema::Text(name.into());
                let category = Some(id.into());
                menu.map(|it| ConfigOption {
                    id: id.into(),
                    name,
                    category,
                    current_value: it.current.into(),
                    options: it.available,
                })
            };
            self.replace(
                [option("model", "Model", state.models), option("mode", "Mode", state.modes)]
                    .into_iter()
                    .flatten(),
            );
            self.menus = true;
        }
    }

    pub fn replace(&mut self, options: impl IntoIterator<Item = ConfigOption>) {
        *self = Self::default();
        for option in options.into_iter().take(MAX_SETTINGS) {
            // Only a choice among values can be shown.
            let Value::String(current) = option.current_value else { continue };
            let kind = option.category.and_then(|kind| kind.parse().ok()).unwrap_or(SettingKind::Other);
            let id = option.id;
            let name = label(&option.name, MAX_TITLE);
            self.current.insert(id.clone(), current);
            self.offered.push(Setting { id, name, kind, choices: choices(option.options) });
        }
        // The model goes first, because the valid values of other settings can depend on it.
        self.offered.sort_by_key(|setting| setting.kind != SettingKind::Model);
    }

    pub fn ids(&self) -> Vec<String> {
        self.offered.iter().map(|setting| setting.id.clone()).collect()
    }

    pub fn set(&mut self, setting: &str, value: &str) {
        self.current.entry(setting.into()).and_modify(|current| *current = value.into());
    }

    pub fn set_mode(&mut self, mode: &str) {
        if let Some(id) = self.offered.iter().find(|it| it.kind == SettingKind::Mode).map(|it| it.id.clone())
        {
            self.set(&id, mode);
        }
    }

    /// Builds the request that changes a setting. Returns `None` if the value is current or not offered.
    pub fn request(&self, session: &str, setting: &str, value: &str) -> Option<(&'static str, Value)> {
        let offered = self.offered.iter().find(|offered| offered.id == setting)?;
        let possible = offered.choices.iter().any(|choice| choice.value == value);
        (possible && self.current.get(setting)? != value).then(|| match (self.menus, offered.kind) {
            (true, SettingKind::Model) => {
                ("session/set_model", json!({"sessionId": session, "modelId": value}))
            }
            (true, _) => ("session/set_mode", json!({"sessionId": session, "modeId": value})),
            (false, _) => (
                "session/set_config_option",
                json!({"sessionId": session, "configId": setting, "value": value}),
            ),
        })
    }

    pub fn output(&self) -> Option<Output> {
        (!self.offered.is_empty())
            .then(|| Output::Settings { settings: self.offered.clone(), choices: self.current.clone() })
    }
}

/// Converts items to choices, flattening groups.
pub fn choices(items: Vec<Item>) -> Vec<Choice> {
    let flat =
        items.into_iter().flat_map(|item| if item.options.is_empty() { vec![item] } else { item.options });
    let choice = |item: Item| Choice {
        name: label(item.name.as_deref().unwrap_or(&item.value), MAX_TITLE),
        description: label(&item.description.unwrap_or_default(), 2 * MAX_TITLE),
        value: item.value,
    };
    flat.take(MAX_CHOICES).map(choice).collect()
}
