//! Asks, which are an agent's requests for a person's decision, and the effect of each answer.

use super::*;
use crate::events::AskId;

/// An ask past this many is cancelled at once.
const MAX_OPEN_ASKS: usize = 32;
/// The key under which the host's own tools find the note that came with an answer.
const NOTE: &str = "note";
/// The option with which the owner reports having finished helping in the browser.
pub const DONE: &str = "done";

impl Draft<Conversation> {
    pub(super) fn open_ask(&mut self, ask: Ask, detail: String, mark: Option<AskMark>) {
        let id = ask.id;
        self.emit(Event::AskOpened { ask, detail });
        if let Some(mark) = mark {
            self.emit(Event::AskMarked { id, mark });
        }
        if self.asks.len() > MAX_OPEN_ASKS || self.turn.as_ref().is_some_and(|turn| turn.stopping.is_some()) {
            self.cancel_ask(id);
        }
    }

    pub(super) fn cancel_ask(&mut self, id: AskId) {
        if self.asks.iter().any(|open| open.ask.id == id) {
            self.emit(Event::AskClosed {
                id,
                verdict: Verdict::Cancelled,
                option: None,
                values: Values::new(),
            });
        }
    }

    pub(super) fn cancel_asks(&mut self) {
        self.cancel_asks_where(|_| true);
    }

    pub(super) fn cancel_asks_where(&mut self, which: impl Fn(&OpenAsk) -> bool) {
        while let Some(open) = self.asks.iter().find(|open| which(open)) {
            self.cancel_ask(open.ask.id);
        }
    }

    /// The first answer wins. No agent accepts a note or an edit with an answer, so those are sent as its
    /// next message, and the original of an edit is rejected.
    pub(super) fn answer(&mut self, id: AskId, answer: Answer) -> Result<(), Rejection> {
        let OpenAsk { ask, mark, .. } =
            self.asks.iter().find(|open| open.ask.id == id).ok_or(Rejection::AskClosed)?.clone();
        let option = ask.option_for(&answer)?;
        let verdict = match (ask.kind, option.is_some_and(|option| option.effect.allows())) {
            (AskKind::Permission | AskKind::Site, true) => Verdict::Allowed,
            (AskKind::Permission, false) if answer.edit.is_some() => Verdict::Edited,
            (AskKind::Permission | AskKind::Site, false) => Verdict::Denied,
            (AskKind::Question | AskKind::Hand, true) => Verdict::Answered,
            (AskKind::Question | AskKind::Hand, false) => Verdict::Declined,
        };
        if let AskKind::Hand | AskKind::Site = ask.kind {
            return self.answer_tool(&ask, verdict, option.map(|option| option.id.clone()), answer);
        }
        let values = if verdict == Verdict::Answered { ask.fill(&answer)? } else { Values::new() };
        let summary = ask.summarise(&answer, &values);

        self.emit(Event::AskClosed { id, verdict, option: option.map(|option| option.id.clone()), values });
        if verdict != Verdict::Allowed {
            self.add_record(Head::Answer { title: label(&ask.title, MAX_TITLE), verdict }, &summary);
        }
        match ask.instruction(&answer, mark) {
            Some(text) => {
                let refused = !matches!(verdict, Verdict::Allowed | Verdict::Answered);
                self.send(answer.message, answer.by, text, Extras::default(), refused)
            }
            None => Ok(()),
        }
    }

    /// Answers an ask from one of the host's own tools, which puts the note in its result. If the turn is
    /// over, the answer is sent as a message instead.
    fn answer_tool(
        &mut self,
        ask: &Ask,
        verdict: Verdict,
        option: Option<String>,
        answer: Answer,
    ) -> Result<(), Rejection> {
        let note = answer.note.unwrap_or_default().trim().to_owned();
        if note.len() > MAX_PROMPT {
            return Err(Rejection::PromptTooLarge(note.len()));
        }
        let values = Values::from_iter((!note.is_empty()).then(|| (NOTE.into(), Value::Text(note.clone()))));
        self.emit(Event::AskClosed { id: ask.id, verdict, option, values });
        if verdict != Verdict::Allowed {
            self.add_record(Head::Answer { title: label(&ask.title, MAX_TITLE), verdict }, &note);
        }
        if self.turn.is_some() {
            return Ok(());
        }
        let said = if verdict == Verdict::Answered {
            "I have finished in the browser. Look at the page, and go on."
        } else {
            "I will not do that in the browser."
        };
        self.send(
            answer.message,
            answer.by,
            format!("{said}\n\n{note}").trim_end().into(),
            Extras::default(),
            false,
        )
    }
}

impl Ask {
    pub fn hand(id: AskId, task: &str) -> Self {
        let options = [(DONE, "Done", Effect::AllowOnce), ("refuse", "Refuse", Effect::RejectOnce)];
        Self::own(id, AskKind::Hand, task.trim().lines().next().unwrap_or_default(), options)
    }

    pub fn site(id: AskId, site: &str) -> Self {
        Self::own(
            id,
            AskKind::Site,
            site,
            [("allow", "Allow", Effect::AllowAlways), ("refuse", "Refuse", Effect::RejectOnce)],
        )
    }

    fn own(id: AskId, kind: AskKind, title: &str, options: [(&str, &str, Effect); 2]) -> Self {
        let options =
            options.map(|(id, name, effect)| AskOption { id: id.into(), name: name.into(), effect }).into();
        Self { id, kind, title: label(title, 300), diff: false, options, fields: Vec::new() }
    }

    /// Finds the chosen option by its id or its effect. A note or an edit alone means a rejection, even if
    /// the agent offered no such option.
    fn option_for(&self, answer: &Answer) -> Result<Option<&AskOption>, Rejection> {
        let with = |effect: Effect| self.options.iter().find(|option| option.effect == effect);
        let unknown = || {
            let ids: Vec<_> = self.options.iter().map(|option| option.id.as_str()).collect();
            Rejection::BadAnswer(format!("Choose one of this ask's options: {}.", ids.join(", ")))
        };
        let option = match &answer.option {
            Some(name) => {
                let by_id = self.options.iter().find(|option| option.id == *name);
                let by_effect = || self.options.iter().find(|option| option.effect.to_string() == *name);
                Some(by_id.or_else(by_effect).ok_or_else(unknown)?)
            }
            None if !answer.fields.is_empty() && self.kind == AskKind::Question => with(Effect::AllowOnce),
            None if answer.note.is_some() || answer.edit.is_some() => with(Effect::RejectOnce),
            None => return Err(unknown()),
        };
        match (&answer.edit, self.kind) {
            (None, _) => Ok(option),
            (Some(_), AskKind::Question | AskKind::Hand | AskKind::Site) => {
                Err(Rejection::BadAnswer("Only a permission can be edited.".into()))
            }
            (Some(edit), _) if edit.trim().is_empty() => Err(Rejection::Empty),
            (Some(_), _) => Ok(with(Effect::RejectOnce)),
        }
    }

    fn fill(&self, answer: &Answer) -> Result<Values, Rejection> {
        if let Some(key) = answer.fields.keys().find(|key| self.fields.iter().all(|field| field.key != **key))
        {
            let keys: Vec<_> = self.fields.iter().map(|field| field.key.as_str()).collect();
            let key = label(key, MAX_TITLE);
            let keys = keys.join(", ");
            return Err(Rejection::BadAnswer(format!("This form has no field `{key}`. It has: {keys}.")));
        }
        let mut values = Values::new();
        for field in &self.fields {
            let bad = |problem: String| Rejection::BadAnswer(format!("The field `{}` {problem}.", field.key));
            match answer.fields.get(&field.key).filter(|typed| !typed.is_empty()) {
                Some(typed) => drop(values.insert(field.key.clone(), field.parse(typed).map_err(bad)?)),
                None if field.required => return Err(bad("is required".into())),
                None => {}
            }
        }
        Ok(values)
    }

    fn summarise(&self, answer: &Answer, values: &Values) -> String {
        let filled = self.fields.iter().filter(|field| values.contains_key(&field.key));
        let line =
            |field: &Field| Some(format!("{}: {}", field.title, answer.fields.get(&field.key)?.join(", ")));
        filled.filter_map(line).collect::<Vec<_>>().join("\n")
    }

    fn instruction(&self, answer: &Answer, mark: Option<AskMark>) -> Option<String> {
        let edit = answer.edit.as_ref().map(|edit| {
            let verb = match mark {
                Some(AskMark::Plan) => "Follow",
                _ if self.diff => "Apply",
                _ => "Run",
            };
            format!("I rejected that. {verb} this edited version instead:\n\n{}", fenced(edit, ""))
        });
        let note = answer.note.clone().filter(|note| !note.trim().is_empty());
        [edit, note].into_iter().flatten().reduce(|edit, note| format!("{edit}\n\n{note}"))
    }
}

impl Field {
    fn parse(&self, typed: &[String]) -> Result<Value, String> {
        let choice = |text: &String| {
            let known = self.choices.iter().find(|choice| choice.value == *text);
            let known = known.or_else(|| self.choices.iter().find(|choice| choice.name == *text));
            known.map(|choice| choice.value.clone()).ok_or_else(|| {
                let values: Vec<_> = self.choices.iter().map(|choice| choice.value.as_str()).collect();
                format!("takes one of: {}", values.join(", "))
            })
        };
        match (self.kind, typed) {
            (FieldKind::AnyOf, _) => typed.iter().map(choice).collect::<Result<_, _>>().map(Value::List),
            (FieldKind::OneOf, [text]) => choice(text).map(Value::Text),
            (FieldKind::Text, [text]) if text.len() > MAX_PROMPT => Err("takes at most 1 MiB".into()),
            (FieldKind::Text, [text]) => Ok(Value::Text(text.clone())),
            (FieldKind::Number, [text]) => {
                let number = text.trim().parse().ok().filter(|number: &f64| number.is_finite());
                number.map(Value::Number).ok_or("takes a number".into())
            }
            (FieldKind::Integer, [text]) => {
                text.trim().parse().map(Value::Integer).or(Err("takes a whole number".into()))
            }
            (FieldKind::Boolean, [text]) => {
                text.trim().parse().map(Value::Boolean).or(Err("takes true or false".into()))
            }
            _ => Err("takes a single value".into()),
        }
    }
}

/// Appends the answer's note, if it has one, to a tool's result.
pub fn with_note(said: String, values: &Values) -> String {
    if let Some(Value::Text(note)) = values.get(NOTE) { format!("{said} Their note: {note}") } else { said }
}

/// A Markdown code block, whose fence is longer than any run of backticks inside.
pub fn fenced(text: &str, language: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end_matches('\n'))
}
