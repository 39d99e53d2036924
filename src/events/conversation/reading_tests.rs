//! What a reader is told about a conversation: its preview, its first unread record, and each turn's tally.

use chrono::TimeDelta;

use super::{preview::PreviewKind, tests::*, *};

impl Chat {
    fn outputs(self, output: Output) -> Self {
        self.reports(Report::Output(vec![output]))
    }

    fn says(self, text: &str) -> Self {
        self.outputs(Output::Said(text.into()))
    }

    fn calls(self, call: &str, status: ToolStatus) -> Self {
        let tool = Tool { call: call.into(), title: call.into(), kind: ToolKind::Read, status, diff: false };
        self.outputs(Output::Tool { tool, new: status.is_open(), input: None, output: None })
    }

    fn has_spent(self, amount: f64) -> Self {
        self.outputs(Output::Usage(Usage {
            used: 1,
            size: 2,
            cost: Some(Cost { amount, currency: "USD".into() }),
        }))
    }

    fn concludes(self, outcome: Outcome, detail: &str) -> Self {
        self.reports(Report::Finished { outcome, detail: detail.into(), exited: false })
    }

    fn completes_turn(self) -> Self {
        self.concludes(Outcome::Completed, "")
    }

    #[track_caller]
    fn previews(self, kind: PreviewKind, text: &str) -> Self {
        assert_eq!(self.state.preview(), Some(RowPreview { kind, text: text.into() }));
        self
    }

    #[track_caller]
    fn has_unread_from(self, order: Option<Order>) -> Self {
        assert_eq!(self.state.first_unread(), order);
        self
    }

    #[track_caller]
    fn cost(self, amount: Option<f64>) -> Self {
        assert_eq!(self.state.tally.cost.as_ref().map(|cost| cost.amount), amount);
        self
    }
}

fn started() -> Chat {
    created().and(send(A)).ready()
}

#[test]
fn the_preview_follows_the_work_and_ends_on_the_answer() {
    let chat = started()
        .previews(PreviewKind::Working, "")
        .says("I will look. Then")
        .previews(PreviewKind::Reply, "I will look.")
        .calls("slow", ToolStatus::Running)
        .calls("quick", ToolStatus::Running)
        .calls("quick", ToolStatus::Completed)
        .previews(PreviewKind::Tool, "slow")
        .says("\nAll")
        .says(" done")
        .completes_turn()
        .previews(PreviewKind::Reply, "All done");
    let chat =
        chat.and(send(B)).concludes(Outcome::Failed, "Broken").previews(PreviewKind::Failure, "Broken");
    let order = chat.state.records;
    assert_eq!(chat.and(Command::DeleteRecord { order, retitle: None }).state.preview(), None);
}

#[test]
fn a_streaming_reply_changes_the_preview_twice_and_is_cut_after_140_bytes() {
    let mut chat = started();
    let mut previews = vec![chat.state.preview()];
    for _ in 0..100 {
        chat = chat.says("Café. ");
        previews.push(chat.state.preview());
    }
    previews.dedup();
    assert_eq!(previews.len(), 3);

    let kept = "x".repeat(140);
    started().says(&kept).completes_turn().previews(PreviewKind::Reply, &kept);
    started().says(&kept).says("x").completes_turn().previews(PreviewKind::Reply, &format!("{kept}…"));
}

#[test]
fn the_first_unread_record_is_after_what_was_seen_or_written() {
    let see = |through| Command::See { through: Some(through) };
    let chat = started()
        .has_unread_from(None)
        .calls("read", ToolStatus::Running)
        .says("One")
        .has_unread_from(Some(2));
    let chat = chat.and(see(3)).has_unread_from(None).says(" more").has_unread_from(Some(3));
    let chat = chat.outputs(Output::Break).calls("last", ToolStatus::Running).completes_turn();
    let chat = chat.and(see(3)).has_unread_from(Some(4)).when(see(2)).then([]);
    assert!(chat.state.unread);
    let chat = chat.and(see(99)).has_unread_from(None);
    assert!(!chat.state.unread);
    chat.and(send(B)).has_unread_from(None).says("Two").has_unread_from(Some(6));
}

#[test]
fn a_conversation_that_was_never_opened_has_an_unread_record_up_to_200() {
    let with_notices = |chat: Chat, count| {
        chat.reports(Report::Output(vec![Output::Notice(Notice::Info, "Note".into()); count]))
    };
    let chat = with_notices(started(), 199).has_unread_from(Some(2));
    with_notices(chat, 1)
        .has_unread_from(None)
        .and(Command::See { through: Some(50) })
        .has_unread_from(Some(51));
}

#[test]
fn a_turn_costs_the_increase_in_the_sessions_total() {
    let chat = started().has_spent(0.25).has_spent(0.5).completes_turn().cost(Some(0.5));
    let chat = chat.and(send(B)).cost(None).has_spent(0.0).completes_turn().has_spent(0.75).cost(Some(0.25));
    // The agent has started counting again.
    chat.and(send(C)).has_spent(0.125).cost(Some(0.125));

    let imported = created().and(Command::Adopt { session: "session".into(), title: String::new() });
    let ready = Report::Ready { session: "session".into(), resumed: true };
    imported.and(send(A)).reports(ready).has_spent(9.0).cost(None).has_spent(9.5).cost(Some(0.5));
}

#[test]
fn a_reopened_turn_adds_only_the_time_that_it_works() {
    let rested = Report::Rested { outcome: Outcome::Completed, detail: String::new() };
    let chat = started().after(TimeDelta::seconds(5)).completes_turn().after(TimeDelta::hours(1));
    let chat = chat.reports(Report::Reopened).after(TimeDelta::seconds(2)).reports(rested);
    assert_eq!((chat.state.tally.turn, chat.state.tally.milliseconds), (1, 7000));
}
