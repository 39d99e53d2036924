//! Finds the turn that added or removed a line of a diff.
//!
//! An added line is followed back from the latest turn, and a removed one forward from the earliest, until a
//! turn's patch changes it. Where the file was edited between two turns, the line is found again by its text.

use super::{Answer, Call, Result, TurnService, failures::internal};
use crate::{
    drivers::{
        checkpoints::{Change, Changes, Entry, Saved},
        git::{Hunk, describe_line, find_line},
    },
    protocol::{git::DiffLine, methods::*, turns::TurnInfo},
};

impl Answer<TurnService> for TurnOrigin {
    async fn answer(self, call: &Call, service: &TurnService) -> Result<Option<TurnInfo>> {
        let Self { conversation, turns, path, line } = self;
        let selection = service.select(call, conversation, turns).await?;
        let is_single = turns.first.is_some() && turns.first == turns.last;
        let mut steps = Vec::new();
        for turn in &selection.turns {
            let is_undone = turn.changes.as_ref().is_some_and(|changes| changes.undone.is_some());
            steps.extend(turn.span().filter(|_| is_single || !is_undone).map(|span| (turn.number, span)));
        }
        if !line.removed {
            steps.reverse();
        }
        let (numbers, spans): (Vec<_>, Vec<_>) = steps.into_iter().unzip();

        let saved = service.checkpoints.open(selection.workspace, conversation).await?;
        let mut trace = Trace { saved: &saved, path, line, found: None };
        for (number, changes) in numbers.into_iter().zip(saved.changes(&spans).await?) {
            if trace.is_changed_by(changes).await? {
                let list = TurnList { conversation, after: Some(number - 1), order: None, limit: Some(1) };
                return Ok(list.answer(call, service).await?.turns.pop());
            }
        }
        Ok(None)
    }
}

struct Trace<'a> {
    saved: &'a Saved,
    path: String,
    line: DiffLine,
    /// The version of the file that the line has been followed to, and its index there.
    found: Option<(Entry, usize)>,
}

impl Trace<'_> {
    /// Whether this turn added or removed the line. If it did not, the line is followed through the turn.
    async fn is_changed_by(&mut self, mut changes: Changes) -> Result<bool> {
        let removed = self.line.removed;
        // The version on the side that the trace comes from, and the one on the far side of the turn.
        let sides = |Change { old, new }: Change| if removed { (old, new) } else { (new, old) };
        let Some((Some(near), far)) = changes.get(&self.path).cloned().map(sides) else { return Ok(false) };
        let Some(index) = self.locate(&near).await? else { return Ok(false) };
        let far_path = match far {
            Some(_) => Some(self.path.clone()),
            None => self.other_name(&changes).await?,
        };
        let Some(far_path) = far_path else { return Ok(true) };

        changes.retain(|path, _| *path == self.path || *path == far_path);
        let patch = self.saved.patch(&changes).await?;
        let Some(index) = Hunk::follow_line(&patch, index, !removed) else { return Ok(true) };
        self.found = changes.remove(&far_path).and_then(|change| sides(change).1).map(|far| (far, index));
        self.path = far_path;
        Ok(false)
    }

    async fn locate(&mut self, version: &Entry) -> Result<Option<usize>> {
        match self.found.take() {
            Some((known, index)) if known.id == version.id => return Ok(Some(index)),
            Some((known, index)) => {
                let content = self.saved.content(&known).await?;
                let removed = self.line.removed;
                let describe = tokio::task::spawn_blocking(move || describe_line(&content, index, removed));
                if let Some(line) = describe.await.map_err(internal)? {
                    self.line = line;
                }
            }
            None => {}
        }
        let content = self.saved.content(version).await?;
        let line = self.line.clone();
        tokio::task::spawn_blocking(move || find_line(&content, &line)).await.map_err(internal)
    }

    /// The file's name on the far side of a turn that renamed it.
    async fn other_name(&self, changes: &Changes) -> Result<Option<String>> {
        let files = self.saved.files(changes).await?;
        let mut renames = files.into_iter().filter_map(|file| Some((file.from?, file.path)));
        Ok(renames.find_map(|(from, to)| match self.line.removed {
            true => (from == self.path).then_some(to),
            false => (to == self.path).then_some(from),
        }))
    }
}
