//! `kill -9` of the host.

use std::{collections::HashSet, time::Duration};

use futures_util::future::join_all;
use rustix::process::Signal;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::rig::*;

#[tokio::test]
async fn with_no_new_host_in_time_the_agent_ends_and_its_turn_reads_interrupted() {
    let mut rig = Rig::start("agent_claim_seconds = 1");
    let chat = rig.chat().await;
    chat.send("setsid detached\ndaemon orphaned\nrun touch never").await;
    chat.send("say Behind").await;
    chat.ask().await;
    let family = [rig.read("work/detached"), rig.read("work/orphaned"), rig.read("agent/starts")]
        .map(|pid| pid.trim().parse().unwrap());
    assert!(family.into_iter().all(is_alive));

    rig.stop(Signal::KILL);
    eventually("the agent and its descendants have ended", || !family.into_iter().any(is_alive)).await;
    rig.serve();
    let chat = chat.on(rig.controller().await);
    chat.until(|chat| chat["state"] == "interrupted").await;
    assert_eq!(rig.field(&["chat", "list"], "state"), "interrupted");
    assert_eq!(rig.field(&["chat", "queue", &chat.id], "state"), "blocked");
    assert_eq!(rig.cli(&["chat", "asks"]), Vec::<Value>::new());
    assert_eq!(chat.summary().await[1..], ["tool: cancelled", "notice: interrupted"]);
    assert_eq!((rig.prompts().len(), rig.starts().len()), (1, 1));
}

/// A client that retries each unacknowledged message under the same id.
#[derive(Default)]
pub struct Sender {
    pub acknowledged: Vec<String>,
    unanswered: Option<(Uuid, String)>,
}

impl Sender {
    pub async fn send(&mut self, chat: &Chat) -> Result<(), daymark::Error> {
        let (id, text) = self.unanswered.get_or_insert_with(|| {
            let id = Uuid::new_v4();
            // One in eight is large enough to be a blob.
            (id, format!("say {id}{}", " ".repeat(if id.as_bytes()[0] < 32 { 20_000 } else { 0 })))
        });
        chat.host.change::<Value>(*id, "chat.send", chat.with(json!({"text": text}))).await?;
        self.acknowledged.extend(self.unanswered.take().map(|(_, text)| text));
        Ok(())
    }
}

#[tokio::test]
async fn kills_at_random_moments_lose_and_repeat_nothing() {
    let mut rig = Rig::start("");
    let mut random = fastrand::Rng::with_seed(2);
    let chats = [rig.chat().await, rig.chat().await, rig.chat().await];
    let mut senders: [Sender; 6] = Default::default();

    for round in 0..16 {
        let host = rig.controller().await;
        let delivered = rig.read("agent/prompts.jsonl").len();
        let sending = join_all(senders.iter_mut().zip(chats.iter().cycle()).map(async |(sender, chat)| {
            let chat = chat.on(host.clone());
            let mut pace = fastrand::Rng::with_seed(round);
            let _ = chat.call("chat.resume", json!({})).await;
            for _ in 0..20 {
                sender.send(&chat).await?;
                tokio::time::sleep(Duration::from_millis(pace.u64(..40))).await;
            }
            Ok::<_, daymark::Error>(())
        }));
        let killing = async {
            // Half the kills fall while agents start, and half while turns run.
            if round % 2 == 1 {
                eventually("a turn has run", || rig.read("agent/prompts.jsonl").len() > delivered).await;
            }
            tokio::time::sleep(Duration::from_micros(random.u64(..150_000))).await;
            rig.stop(Signal::KILL);
        };
        tokio::join!(sending, killing);
        rig.cli(&["log", "verify"]);
        rig.serve();
    }

    let host = rig.controller().await;
    for (sender, chat) in senders.iter_mut().zip(chats.iter().cycle()) {
        sender.send(&chat.on(host.clone())).await.unwrap();
    }
    for (index, chat) in chats.iter().enumerate() {
        rig.cli(&["chat", "wait", &chat.id]);
        let mut present = rig.cli(&["chat", "show", &chat.id]);
        present.retain(|record| record["kind"] == "user");
        let mut present = pluck(&[present, rig.cli(&["chat", "queue", &chat.id])].concat(), "text");
        let mut acknowledged = [&senders[index].acknowledged[..], &senders[index + 3].acknowledged].concat();
        present.sort();
        acknowledged.sort();
        assert!(
            present == acknowledged,
            "{} are there and {} were acknowledged",
            present.len(),
            acknowledged.len()
        );
    }
    let delivered = pluck(&rig.prompts(), "text");
    assert!(delivered.len() >= 8);
    assert_eq!(
        delivered.iter().collect::<HashSet<_>>().len(),
        delivered.len(),
        "none reached the agent twice"
    );
    rig.cli(&["log", "verify"]);
}
