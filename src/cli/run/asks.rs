//! Shows a turn's asks, and takes their answers from the terminal if there is one. Any device may answer first.

use std::{
    collections::BTreeMap,
    convert::Infallible,
    fs::File,
    io::{IsTerminal, Read, Write, stderr, stdin},
    os::fd::AsFd,
    time::Duration,
};

use anyhow::Result;
use rustix::termios::{QueueSelector, tcflush, tcgetpgrp};

use super::progress::{ASKING, report};
use crate::{
    cli::{chat::describe_ask, output::printable},
    client::{Controller, Feed},
    events::{
        AskId, ConversationId,
        conversation::{AskKind, AskOption, Field, FieldKind},
    },
    protocol::{Code, chat::PendingAsk, methods::*},
};

/// How often the terminal is checked for a line. A blocked read could not be given up when another device
/// answers, and macOS cannot poll `/dev/tty`.
const KEYBOARD_POLL: Duration = Duration::from_millis(50);

/// Handles the oldest open ask, then the next, until the connection fails.
pub async fn serve(host: &Controller, conversation: ConversationId) -> Result<Infallible> {
    let mut feed = host.follow(AskWatch { conversation: Some(conversation) }).await?;
    let mut open = Vec::new();
    loop {
        let Some(ask) = open.into_iter().next() else {
            open = feed.expect().await?;
            continue;
        };
        open = tokio::select! {
            rest = until_closed(&mut feed, ask.id) => rest?,
            Err(error) = present(host, ask) => return Err(error),
        };
        report("The ask is closed.");
    }
}

/// Returns the asks that are open once `id` no longer is.
async fn until_closed(feed: &mut Feed<Vec<PendingAsk>>, id: AskId) -> Result<Vec<PendingAsk>> {
    loop {
        let open = feed.expect().await?;
        if open.iter().all(|ask| ask.id != id) {
            return Ok(open);
        }
    }
}

/// Returns once the terminal has answered, or cannot.
async fn present(host: &Controller, mut ask: PendingAsk) -> Result<()> {
    let conversation = ask.conversation;
    if ask.cut {
        match host.ask(AskGet { conversation, ask: ask.id }).await {
            Err(error) if !error.is_transient() => return Ok(()),
            whole => ask = whole?,
        }
    }
    let _asking = ASKING.lock().await;
    let Some(mut keyboard) = Keyboard::open() else {
        report(&format!("Waiting for an answer from any device.\n{}", describe_ask(&ask)));
        return Ok(());
    };
    keyboard.print(&format!("\n{}: {}\n", ask.kind, ask.title));
    if ask.detail != ask.title {
        ask.detail.lines().for_each(|line| keyboard.print(&format!("    {line}\n")));
    }
    while let Some(answer) = read_answer(&mut keyboard, &ask).await {
        match host.ask(answer).await {
            Err(error) if error.0.code == Code::BadRequest => keyboard.print(&format!("{error}\n")),
            Err(error) if error.0.code != Code::AskClosed => return Err(error.into()),
            _ => break,
        }
    }
    Ok(())
}

async fn read_answer(keyboard: &mut Keyboard, ask: &PendingAsk) -> Option<AskAnswer> {
    for (option, number) in ask.options.iter().zip(1..) {
        keyboard.print(&format!("  {number}. {}\n", option.name));
    }
    let option = loop {
        let typed = keyboard.read_line("Choose a number, or answer from another device: ").await?;
        if let Some(option) = find_option(&ask.options, &typed) {
            break option;
        }
    };
    let mut fields = BTreeMap::new();
    for field in ask.fields.iter().filter(|_| ask.kind == AskKind::Question && option.effect.allows()) {
        fields.insert(field.key.clone(), read_field(keyboard, field).await?);
    }
    let option = Some(option.id.clone());
    Some(AskAnswer {
        conversation: ask.conversation,
        ask: ask.id,
        option,
        note: None,
        edit: None,
        fields: Some(fields),
    })
}

/// Finds an option by its number, its id or its effect. `y` and `n` allow and deny once.
fn find_option<'a>(options: &'a [AskOption], typed: &str) -> Option<&'a AskOption> {
    let effect = match typed.to_lowercase().as_str() {
        "y" | "yes" => "allow_once",
        "n" | "no" => "reject_once",
        _ => typed,
    };
    let named = || {
        options.iter().find(|it| it.id == typed).or(options.iter().find(|it| it.effect.to_string() == effect))
    };
    numbered(options, typed).or_else(named)
}

async fn read_field(keyboard: &mut Keyboard, field: &Field) -> Option<Vec<String>> {
    keyboard.print(&format!("{}\n", format!("{} {}", field.title, field.description).trim_end()));
    for (choice, number) in field.choices.iter().zip(1..) {
        keyboard.print(&format!("  {number}. {}\n", choice.name));
    }
    let takes = match field.kind {
        FieldKind::Text => "Text",
        FieldKind::Number | FieldKind::Integer | FieldKind::OneOf => "A number",
        FieldKind::AnyOf => "Numbers, with commas between them",
        FieldKind::Boolean => "true or false",
    };
    let typed =
        keyboard.read_line(&format!("{takes}{}: ", if field.required { "" } else { " (optional)" })).await?;
    let parts = if field.kind == FieldKind::AnyOf {
        typed.split(',').map(str::trim).collect()
    } else {
        vec![&*typed]
    };
    let value =
        |part: &str| numbered(&field.choices, part).map_or(part.into(), |choice| choice.value.clone());
    Some(parts.into_iter().filter(|part| !part.is_empty()).map(value).collect())
}

/// The item whose number, counting from 1, was typed.
fn numbered<'a, T>(items: &'a [T], typed: &str) -> Option<&'a T> {
    items.get(typed.parse::<usize>().ok()?.checked_sub(1)?)
}

/// The terminal at which a person sees this command's standard error.
struct Keyboard(File);

impl Keyboard {
    /// Returns `None` in a script whose standard error is redirected, and in a background job, which reading
    /// would suspend.
    fn open() -> Option<Self> {
        let input = if stdin().is_terminal() {
            File::from(stdin().as_fd().try_clone_to_owned().ok()?)
        } else {
            File::open("/dev/tty").ok()?
        };
        let in_background = tcgetpgrp(&input).is_ok_and(|group| group != rustix::process::getpgrp());
        if in_background || !stderr().is_terminal() {
            return None;
        }
        // What was typed before the ask appeared is not an answer to it.
        tcflush(&input, QueueSelector::IFlush).ok()?;
        Some(Self(input))
    }

    fn print(&self, text: &str) {
        let _ = stderr().write_all(printable(text).as_bytes());
    }

    /// Returns `None` once the terminal has closed.
    async fn read_line(&mut self, prompt: &str) -> Option<String> {
        self.print(prompt);
        // A terminal counts only whole lines as waiting, and gives one line to each read.
        while rustix::io::ioctl_fionread(&self.0).ok()? == 0 {
            tokio::time::sleep(KEYBOARD_POLL).await;
        }
        let mut line = [0; 4096];
        let length = self.0.read(&mut line).ok()?;
        Some(String::from_utf8_lossy(&line[..length]).trim().into())
    }
}
