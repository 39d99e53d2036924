//! What is read back from a disk or a file may be anything, even with a checksum that fits.

use serde_json::{Value as Json, json};

use super::*;
use crate::{
    events::{Digest, Kind, Machine, Named, Stored, Time, testing::scratch, with_machine},
    fuzz::{Fuzz, Input, each, lines},
    store::{backup::export::Export, log::envelope::Envelope},
};

/// A length is believed up to the codec's limit of 128 MiB.
const DECODING: usize = 132 << 20;

/// The bytes of each line of a golden file, and the first word of what they stand for.
fn golden(file: &str) -> Vec<(Vec<u8>, String)> {
    let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(file));
    let line = |line: &str| {
        let mut words = line.split([' ', '(']);
        Some((hex::decode(words.next()?).ok()?, words.next()?.to_owned()))
    };
    text.unwrap().lines().filter_map(line).collect()
}

fn golden_events<M: Machine>() -> Vec<M::Event> {
    let ours =
        |(bytes, name): (Vec<u8>, _)| codec::decode(&bytes).ok().filter(|it: &M::Event| it.name() == name);
    golden("events.txt").into_iter().filter_map(ours).filter(|event| !M::erases(event)).collect()
}

fn kinds() -> impl Iterator<Item = Kind> {
    <Kind as strum::VariantArray>::VARIANTS.iter().copied()
}

/// What decodes must come back the same. Bytes are compared, since a number that is none equals nothing.
fn decode<T: Stored>(bytes: &[u8]) -> Option<T> {
    let value: T = codec::decode(bytes).ok()?;
    let bytes = codec::encode(&value).unwrap();
    assert_eq!(codec::encode(&codec::decode::<T>(&bytes).unwrap()).unwrap(), bytes);
    Some(value)
}

/// A turn with records of each sort, left running.
fn turn() -> Vec<Command> {
    let report = |report| Command::Report { launch: 3, report };
    let tool = |status, new| {
        let tool =
            Tool { call: "1".into(), title: "ls".into(), kind: ToolKind::Execute, status, diff: false };
        let write = |text: &str| Some(Write::Append(text.into()));
        Output::Tool { tool, new, input: write("ls"), output: write("café") }
    };
    let (id, by, extras) = Default::default();
    vec![
        Command::Create {
            workspace: Default::default(),
            agent: "agent".into(),
            choices: Choices::new(),
            parent: None,
        },
        Command::Send { id, by, text: "Go".into(), extras, now: false },
        report(Report::Ready { session: "session".into(), resumed: false }),
        report(Report::Output(vec![
            tool(ToolStatus::Running, true),
            Output::Said("🧭".into()),
            Output::Said("é".into()),
            tool(ToolStatus::Completed, false),
            Output::Thought("So".into()),
        ])),
    ]
}

fn turn_events() -> Vec<Event> {
    let mut chat = crate::events::testing::given::<Conversation>([]);
    let mut events = Vec::new();
    for command in turn() {
        chat = chat.and(command);
        events.extend_from_slice(chat.events());
    }
    events
}

#[test]
fn keys_and_the_names_of_streams() {
    let stream = StreamId::from(ID);
    let key = Table::Pieces.at(stream).number(3).number(300).as_ref().to_vec();
    Fuzz { cases: 5000, memory: 1 << 20, samples: each([key, stream.to_string().into(), "access".into()]) }
        .run(|input| {
            let key = &input[0];
            let name = String::from_utf8_lossy(&input[0]);
            let _ = (keys::first_number(key), keys::last_number(key));
            let keyed =
                keys::stream_of(key).map(|it| assert_eq!(Table::Pieces.at(it).as_ref()[1..], key[1..18]));
            let named = StreamId::beginning_with(&name).map(|(first, last)| assert!(first <= last));
            if let Ok(stream) = name.parse::<StreamId>() {
                assert_eq!(stream.to_string().parse().ok(), Some(stream));
            }
            keyed.is_ok() || named.is_ok()
        });
}

#[test]
fn envelopes() {
    let sealed = golden("events.txt").into_iter().filter(|(_, name)| name == "Envelope");
    Fuzz { cases: 5000, memory: DECODING, samples: each(sealed.map(|(bytes, _)| bytes)) }.run(|input| {
        let body = input[0].get(4..).unwrap_or_default();
        let summed = [&crc32fast::hash(body).to_be_bytes(), body].concat();
        assert!(summed == input[0] || Envelope::unseal(&input[0]).is_err());
        Envelope::unseal(&summed)
            .map(|it| assert_eq!(Envelope::unseal(&it.seal().unwrap()).unwrap(), it))
            .is_ok()
    });
}

#[test]
fn blocks() {
    let mut framer = log::block::Framer::for_journal();
    for (event, number) in turn_events().iter().zip(1..) {
        let payload = codec::encode(event).unwrap();
        let (time, cause) = Default::default();
        framer
            .push(&Recorded { position: number, stream: ID.into(), revision: number, time, cause, payload })
            .unwrap();
    }
    let frame = framer.finish().unwrap().remove(0);
    Fuzz { cases: 2000, memory: DECODING, samples: each([frame.body]) }.run(|input| {
        let block = log::block::Block::decode(frame.header, &input[0]);
        block.map(|block| assert!(block.events().count() as u64 <= frame.header.count)).is_ok()
    });
}

#[test]
fn snapshots() {
    for kind in kinds() {
        let stream = StreamId { kind, id: ID.0 };
        with_machine!(kind, M => {
            let (_, fold) = Fold::<M>::new(stream).commit(&golden_events::<M>(), Time::default(), Cause::default()).unwrap();
            let samples = each([codec::encode(&fold.state).unwrap(), Snapshot::of(&fold).unwrap().to_bytes().unwrap()]);
            Fuzz { cases: 300, memory: DECODING, samples }.run(|input| {
                let snapshot = Snapshot::from_bytes(&input[0]);
                let state = decode::<M>(snapshot.as_ref().map_or(&input[0], |it| &it.state));
                assert!(snapshot.is_none() || state.as_ref() == Some(&fold.state), "a changed state was taken");
                state.is_some()
            });
        });
    }
}

/// Events that no host would write in that order are still folded, shown and recovered from.
fn fold_any<M: Projected>(sample: &[M::Event], cases: u64) {
    let samples = vec![sample.iter().map(|event| codec::encode(event).unwrap()).collect()];
    Fuzz { cases, memory: DECODING, samples }.run(|input: &Input| {
        let events: Vec<M::Event> = input.iter().filter_map(|bytes| decode(bytes)).collect();
        let fold = Fold::<M>::new(StreamId { kind: M::KIND, id: ID.0 });
        let (_, Fold { state, revision, .. }) =
            fold.commit(&events, Time::default(), Cause::default()).unwrap();
        let _ = (audit::states::present(&state), state.caption());
        state.recovery().map(|command| decide(&state, command, Stamp { revision, ..Stamp::default() }));
        events.len() == input.len()
    });
}

#[test]
fn events() {
    kinds().for_each(|kind| with_machine!(kind, M => fold_any::<M>(&golden_events::<M>(), 100)));
    fold_any::<Conversation>(&turn_events(), 500);
}

/// The file that `log export` writes of one stream. Its first line is fixed, and its last is removed as for
/// editing.
async fn exported<M: Projected>(events: &[M::Event]) -> Input {
    let dir = scratch();
    let cause = Cause { command: Some(Default::default()), ..Cause::default() };
    let store = Store::open(dir.path(), 0).unwrap();
    let fold = Fold::<M>::new(StreamId { kind: M::KIND, id: ID.0 });
    store.append(fold.commit(events, Time::default(), cause).unwrap().0).await.unwrap();
    let mut file = export(&store).await;
    let header =
        json!({"daymark_log": 1, "version": "1", "epoch": ID, "time": Time::default(), "redacted": false});
    file[0] = header.to_string().into();
    file
}

async fn export(store: &Store) -> Input {
    let mut export = Export::new(store, false, None).await.unwrap();
    let mut file = Vec::new();
    while let Some(piece) = export.next().await.unwrap() {
        file.extend(piece);
    }
    let mut file = lines(str::from_utf8(&file).unwrap());
    file.pop();
    file
}

fn sealed(mut file: Input) -> Input {
    let events = file.len() - 1;
    let sha256 = Digest::of(&[&file.concat()]);
    file.push(
        json!({"end": {"events": events, "position": events, "sha256": sha256, "faults": []}})
            .to_string()
            .into(),
    );
    file
}

/// As a person would who had moved or removed lines.
fn renumbered(file: &Input) -> Input {
    let line = |(number, line): (usize, &Vec<u8>)| match serde_json::from_slice::<Json>(line) {
        Ok(mut event) if event.get("position").is_some() => {
            (event["position"], event["revision"]) = (number.into(), number.into());
            event.to_string().into()
        }
        _ => line.clone(),
    };
    file.iter().enumerate().map(line).collect()
}

/// A file that is taken gives a log that verifies, exports as many events, and can be read and carried on.
async fn import(file: &Input) -> anyhow::Result<()> {
    let dir = scratch();
    let name = "export.jsonl";
    std::fs::write(dir.path().join(name), file.join(&b'\n')).unwrap();
    let mut log = Offline::open(dir.path()).unwrap();
    let imported = log.import(crate::store::ExportFile::open(&dir.path().join(name))?, drop)?;
    let store = Store::start(log, 0).unwrap();
    let report = store.verify(drop).await.unwrap();
    assert_eq!((report.faults, report.events), (vec![], imported.events));
    assert_eq!(export(&store).await.len() as u64, 1 + imported.events);
    let read = store.read(|view| {
        let transcript = view.transcript(ID);
        let _ = (transcript.page(None, None, 100, None), transcript.page(None, Some(0), 100, None));
        let _ = (transcript.updates(0), transcript.slice(2, Revision::MAX, Part::Text, 1));
        Ok(())
    });
    read.await.expect("reading does not panic");
    let Fold { state, revision, .. } = Fold::<Conversation>::load(&store, ID.into()).await.unwrap();
    for command in turn().into_iter().chain([Command::Restore]) {
        let _ = decide(&state, command, Stamp { revision, ..Stamp::default() });
    }
    Ok(())
}

#[test]
fn exports() {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let turn = runtime.block_on(exported::<Conversation>(&turn_events()));
    let mut samples = [vec![sealed(turn.clone()); 2], vec![turn; 6]].concat();
    samples.extend(
        kinds().map(|kind| with_machine!(kind, M => runtime.block_on(exported::<M>(&golden_events::<M>())))),
    );
    let taken = |file: &Input| runtime.block_on(import(file)).is_ok();
    Fuzz { cases: 40, memory: 64 << 20, samples }.run(|file| taken(file) || taken(&renumbered(file)));
}

#[tokio::test]
async fn no_order_or_offset_in_an_edited_export_overflows() {
    let file = exported::<Conversation>(&turn_events()).await;
    let mut edits = 0;
    for (place, line) in file.iter().enumerate() {
        for (field, number) in [("order", 0), ("order", u64::MAX), ("offset", u64::MAX)] {
            let mut edited = file.clone();
            let mut event = serde_json::from_slice::<Json>(line).unwrap();
            let Some(value) = event.pointer_mut(&format!("/data/{field}")) else { continue };
            *value = number.into();
            edited[place] = event.to_string().into();
            import(&edited).await.unwrap();
            edits += 1;
        }
    }
    assert!(edits > 20);
}

#[test]
fn a_stream_whose_id_is_all_zeros_has_a_name_that_reads_back() {
    let stream = StreamId::from(ConversationId::default());
    assert_eq!(stream.to_string().parse().ok(), Some(stream));
}
