use super::{tests::*, *};

const BEFORE: TurnSnapshot = TurnSnapshot::Taken(Digest([1; 32]));

fn end(files: u64) -> EndSnapshot {
    let figures = Figures { files, ..Figures::default() };
    EndSnapshot { snapshot: TurnSnapshot::Taken(Digest([2; 32])), figures, late: false }
}

fn begin_undo() -> Command {
    let span = SnapshotSpan { before: Digest([2; 32]), after: Digest([1; 32]) };
    let id = CommandId::default();
    Command::BeginUndo {
        undo: Undo { id, number: 0, span, files: 1, turns: (1, 1), prompts: vec![1], redo: false },
    }
}

fn snapshotted() -> Chat {
    running().and(Command::RecordStart { turn: 1, snapshot: BEFORE })
}

#[test]
fn the_next_turn_waits_for_a_late_snapshot() {
    snapshotted()
        .finishes(Outcome::Completed)
        .then_runs(None, &[(B, None)])
        .when(Command::RecordEnd { turn: 1, end: end(1) })
        .then_has(Event::EndSnapshotTaken { prompt: Some(1), end: end(1), shared: false })
        .then_runs(Some(B), &[])
        .when(Command::RecordStart { turn: 1, snapshot: BEFORE })
        .then([]);
}

#[test]
fn a_steering_message_joins_its_turn_and_shows_that_turns_changes() {
    let finished = Report::Finished { outcome: Outcome::Completed, detail: String::new(), exited: false };
    let chat = created()
        .and(send(A))
        .reports(Report::Steerable)
        .ready()
        .and(Command::RecordStart { turn: 1, snapshot: BEFORE })
        .and(send(B))
        .and(Command::SendNow { id: B, stop: false })
        .reports(Report::Steered { taken: true })
        .reports(Report::Snapshotted { report: Box::new(finished), turn: 1, end: end(1) })
        .then_has(Event::EndSnapshotTaken { prompt: Some(2), end: end(1), shared: false });
    assert_eq!(chat.state.history.number, 1);
}

#[test]
fn an_undo_and_a_turn_exclude_each_other() {
    running().when(begin_undo()).then_rejected(Rejection::Busy);
    created()
        .and(begin_undo())
        .and(send(A))
        .ready()
        .then_runs(None, &[(A, None)])
        .when(Command::EndUndo { number: 1, applied: true, text: "Undone.".into() })
        .then_runs(Some(A), &[]);
}

#[test]
fn a_restored_log_finishes_no_snapshot_and_no_undo() {
    assert_eq!(snapshotted().and(Command::Restore).state.recovery().map(drop), None);
    let undoing = created().and(begin_undo());
    assert!(undoing.state.recovery().is_some());
    undoing.when(Command::Restore).then_has(Event::UndoEnded { applied: false });
}
