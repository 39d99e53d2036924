//! Standard output, as JSON for programs or as text for people.

use std::io::{Write, stdout};

use anyhow::Result;
use serde::Serialize;

#[derive(Clone)]
pub struct Output {
    pub json: bool,
}

impl Output {
    /// Prints one result: `value` with `--json`, and otherwise `text`.
    pub fn item(&self, value: &impl Serialize, text: impl AsRef<str>) -> Result<()> {
        let line = if self.json { serde_json::to_string(value)? } else { printable(text.as_ref()) };
        Ok(writeln!(stdout(), "{line}")?)
    }

    /// Prints text at once, without adding a newline. Prints nothing with `--json`.
    pub fn text(&self, text: &str) -> Result<()> {
        if !self.json {
            stdout().write_all(printable(text).as_bytes())?;
        }
        Ok(stdout().flush()?)
    }

    /// Prints a list, as a table or as one JSON line per item. An empty list prints `empty`, or nothing
    /// with `--json`.
    pub fn table<T: Serialize, const N: usize>(
        &self,
        items: &[T],
        empty: &str,
        headings: [&str; N],
        row: impl Fn(&T) -> [String; N],
    ) -> Result<()> {
        if self.json {
            return items.iter().try_for_each(|item| self.item(item, ""));
        } else if items.is_empty() {
            return self.text(&format!("{empty}\n"));
        }
        self.text(&table(headings, items.iter().map(row)))
    }
}

pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = [headings.map(String::from)].into_iter().chain(rows).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let line: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        format!("{}\n", line.trim_end())
    };
    rows.iter().map(line).collect()
}

/// Replaces control characters. Much of the output comes from agents and other devices, which must not be
/// able to send escape sequences to the user's terminal.
pub fn printable(text: &str) -> String {
    text.replace("\r\n", "\n").replace(|c: char| c.is_control() && c != '\n' && c != '\t', "\u{fffd}")
}
