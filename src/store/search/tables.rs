//! The index's tables, and the statements that keep them up to date. They hold tokens, and no copy of the text.

use rusqlite::{Connection, OptionalExtension, Result, Row, Statement, params};
use uuid::Uuid;

use super::words;
use crate::events::{
    ConversationId, Revision, WorkspaceId,
    conversation::{Order, Part},
};

/// Raise this when the tables or the tokens change. An index of another version is built again.
const VERSION: u32 = 2;

const SCHEMA: &str = "
    -- Every conversation that changed up to this position of the log is either indexed or marked stale.
    create table reached (origin text not null, position integer not null);
    -- Whether the first build has finished, and whether FTS5 still holds tokens of a conversation that was removed.
    create table flags (built integer not null, hidden_tokens integer not null);
    insert into flags values (0, 0);
    create table workspaces (id blob primary key) without rowid;
    create table conversations (
        number integer primary key,
        id blob not null unique,
        revision integer not null default 0,
        stale integer not null default 1
    );
    create index stale_conversations on conversations (number) where stale;

    -- A record's key is the position of its first event, so that keys sort by age.
    create table records (position integer primary key, conversation integer not null, ord integer not null);
    create unique index records_by_order on records (conversation, ord);
    create virtual table record_tokens using fts5 (tokens, content = '', contentless_delete = 1, tokenize = ascii);

    -- A long record is indexed in pieces instead.
    create table pieces (id integer primary key, record integer not null, part integer not null, chunk integer not null);
    create index pieces_by_record on pieces (record, part, chunk);
    create virtual table piece_tokens using fts5 (tokens, content = '', contentless_delete = 1, tokenize = ascii);";

/// A conversation that has changed since `revision`, up to which it is indexed.
#[derive(Clone, Copy)]
pub struct Stale {
    pub number: i64,
    pub id: ConversationId,
    pub revision: Revision,
}

/// New content for one record, or for a piece of it.
pub struct Entry {
    pub conversation: i64,
    pub workspace: WorkspaceId,
    pub order: Order,
    /// The position of the first event that changed the record since it was last indexed.
    pub position: u64,
    pub content: Content,
}

pub enum Content {
    Whole(String),
    Piece(Piece, String),
    Deleted,
}

#[derive(Clone, Copy)]
pub struct Piece {
    pub part: Part,
    pub chunk: u64,
}

/// What one transaction writes.
#[derive(Default)]
pub struct Batch {
    pub entries: Vec<Entry>,
    /// The conversations that are now indexed up to a revision.
    pub finished: Vec<(i64, Revision)>,
    pub deleted: Vec<ConversationId>,
    pub bytes: usize,
    /// Whether this batch ends an update.
    pub is_last: bool,
}

pub fn create(database: &Connection) -> Result<()> {
    database.execute_batch(SCHEMA)
}

fn origin(epoch: Uuid) -> String {
    format!("{VERSION} {epoch}")
}

/// The position that the index has reached, or `None` if it is of another log or another version.
pub fn position(database: &Connection, epoch: Uuid) -> Result<Option<u64>> {
    let read = |row: &Row| Ok((row.get::<_, String>(0)? == origin(epoch)).then_some(unsigned(row, 1)?));
    Ok(database.query_row("select origin, position from reached", [], read).optional()?.unwrap_or(Some(0)))
}

/// Records which conversations have changed up to a position.
pub fn advance(database: &Connection, epoch: Uuid, position: u64, changed: &[ConversationId]) -> Result<()> {
    let mut mark = database
        .prepare("insert into conversations (id) values (?1) on conflict (id) do update set stale = 1")?;
    for id in changed {
        mark.execute([id.0.as_bytes()])?;
    }
    database.execute("delete from reached", [])?;
    database
        .execute("insert into reached values (?1, ?2)", params![origin(epoch), position.cast_signed()])?;
    Ok(())
}

pub fn mark_all_stale(database: &Connection) -> Result<()> {
    database.execute_batch("update conversations set stale = 1")
}

pub fn is_built(database: &Connection) -> Result<bool> {
    database.query_row("select built from flags", [], |row| row.get(0))
}

/// Whether the file may hold tokens of these conversations, hidden ones included.
pub fn may_have_tokens(database: &Connection, conversations: &[ConversationId]) -> Result<bool> {
    let mut records = database
        .prepare("select 1 from records join conversations on number = conversation where id = ?1")?;
    for id in conversations {
        if records.exists([id.0.as_bytes()])? {
            return Ok(true);
        }
    }
    database.query_row("select hidden_tokens from flags", [], |row| row.get(0))
}

pub fn stale(database: &Connection) -> Result<Vec<Stale>> {
    let mut select =
        database.prepare("select number, id, revision from conversations where stale order by number")?;
    let read = |row: &Row| {
        Ok(Stale { number: row.get(0)?, id: ConversationId(uuid(row, 1)?), revision: unsigned(row, 2)? })
    };
    select.query_map([], read)?.collect()
}

pub fn workspaces(database: &Connection) -> Result<Vec<WorkspaceId>> {
    database
        .prepare("select id from workspaces")?
        .query_map([], |row| uuid(row, 0).map(WorkspaceId))?
        .collect()
}

pub fn write(database: &Connection, batch: &Batch) -> Result<()> {
    let mut rows = Rows::prepare(database)?;
    let mut texts = Vec::new();
    for entry in &batch.entries {
        texts.extend(rows.replace(entry)?.map(|(key, text)| (key, text, entry.workspace)));
    }
    // FTS5 writes out what it has buffered whenever a key is lower than the last, or another statement runs.
    texts.sort_by_key(|(key, ..)| *key);
    let mut add_record = database.prepare("insert into record_tokens (rowid, tokens) values (?1, ?2)")?;
    let mut add_piece = database.prepare("insert into piece_tokens (rowid, tokens) values (?1, ?2)")?;
    for (key, text, workspace) in texts {
        let tokens = words::tokens(text, workspace);
        match key {
            TextKey::Record(position) => add_record.execute(params![position, tokens])?,
            TextKey::Piece(id) => add_piece.execute(params![id, tokens])?,
        };
    }

    let mut finish =
        database.prepare("update conversations set revision = ?2, stale = 0 where number = ?1")?;
    for (number, revision) in &batch.finished {
        finish.execute([*number, revision.cast_signed()])?;
    }
    for id in &batch.deleted {
        reset(database, *id)?;
        database.execute("delete from conversations where id = ?1", [id.0.as_bytes()])?;
    }
    if batch.is_last {
        database.execute("update flags set built = 1", [])?;
    }
    Ok(())
}

/// Removes a conversation's records, so that the next search indexes what is left of it.
pub fn reset(database: &Connection, id: ConversationId) -> Result<()> {
    let records = "select position from records join conversations on number = conversation where id = ?1";
    for statement in [
        format!("update flags set hidden_tokens = 1 where exists ({records})"),
        format!(
            "delete from piece_tokens where rowid in (select id from pieces where record in ({records}))"
        ),
        format!("delete from pieces where record in ({records})"),
        format!("delete from record_tokens where rowid in ({records})"),
        format!("delete from records where position in ({records})"),
        "update conversations set revision = 0, stale = 1 where id = ?1".into(),
    ] {
        database.execute(&statement, [id.0.as_bytes()])?;
    }
    Ok(())
}

/// Drops the tokens of deleted rows, which FTS5 otherwise only hides. The first pass may merely finish a merge that
/// began before the deletion. The second does nothing unless that left such tokens.
pub fn drop_deleted_tokens(database: &Connection) -> Result<()> {
    for table in ["record_tokens", "piece_tokens"].repeat(2) {
        database.execute(&format!("insert into {table} ({table}) values ('optimize')"), [])?;
    }
    database.execute_batch("update flags set hidden_tokens = 0")
}

pub fn unsigned(row: &Row, column: usize) -> Result<u64> {
    row.get(column).map(i64::cast_unsigned)
}

pub fn uuid(row: &Row, column: usize) -> Result<Uuid> {
    row.get(column).map(Uuid::from_bytes)
}

/// The row that takes a text's tokens.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum TextKey {
    Record(i64),
    Piece(i64),
}

/// The statements that run for each entry.
struct Rows<'a> {
    add_workspace: Statement<'a>,
    find_record: Statement<'a>,
    add_record: Statement<'a>,
    add_piece: Statement<'a>,
    remove_tokens: Statement<'a>,
    remove_pieces: [Statement<'a>; 2],
}

impl<'a> Rows<'a> {
    fn prepare(database: &'a Connection) -> Result<Self> {
        let pieces = "from pieces where record = ?1 and (?2 is null or part = ?2 and chunk >= ?3)";
        Ok(Self {
            add_workspace: database.prepare("insert or ignore into workspaces values (?1)")?,
            find_record: database
                .prepare("select position from records where conversation = ?1 and ord = ?2")?,
            add_record: database.prepare("insert into records values (?1, ?2, ?3)")?,
            add_piece: database.prepare("insert into pieces (record, part, chunk) values (?1, ?2, ?3)")?,
            remove_tokens: database.prepare("delete from record_tokens where rowid = ?1")?,
            remove_pieces: [
                database.prepare(&format!("delete from piece_tokens where rowid in (select id {pieces})"))?,
                database.prepare(&format!("delete {pieces}"))?,
            ],
        })
    }

    /// Removes the tokens that an entry replaces, and returns its text with the key for the new ones. A piece also
    /// replaces the later pieces of its part, since the text may have become shorter.
    fn replace<'e>(&mut self, entry: &'e Entry) -> Result<Option<(TextKey, &'e str)>> {
        let order = entry.order.cast_signed();
        let known: Option<i64> =
            self.find_record.query_row([entry.conversation, order], |row| row.get(0)).optional()?;
        let position = known.unwrap_or(entry.position.cast_signed());
        let (part, chunk) = match entry.content {
            Content::Piece(Piece { part, chunk }, _) => (Some(part as i64), chunk.cast_signed()),
            Content::Whole(_) | Content::Deleted => (None, 0),
        };
        if known.is_some() {
            self.remove_tokens.execute([position])?;
            for statement in &mut self.remove_pieces {
                statement.execute(params![position, part, chunk])?;
            }
        } else {
            self.add_workspace.execute([entry.workspace.0.as_bytes()])?;
            self.add_record.execute([position, entry.conversation, order])?;
        }
        Ok(match &entry.content {
            Content::Whole(text) => Some((TextKey::Record(position), text)),
            Content::Piece(_, text) => {
                Some((TextKey::Piece(self.add_piece.insert(params![position, part, chunk])?), text))
            }
            Content::Deleted => None,
        })
    }
}
