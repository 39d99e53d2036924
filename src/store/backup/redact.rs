//! Removes personal data from events. It goes by type and not by field, so a text that is added later is
//! covered.
//!
//! A text keeps its length, on which offsets depend. Equal names and keys stay equal within one export,
//! because they are hashed with a secret that is then discarded.

use serde::{
    Deserialize, Deserializer,
    de::{
        IntoDeserializer, Visitor,
        value::{MapAccessDeserializer, MapDeserializer, SeqDeserializer},
    },
    forward_to_deserialize_any,
};
use serde_json::{Error, Value};
use uuid::Uuid;

use crate::{
    events::{CommandId, Digest, Machine, PublicKey, Secret, Time, with_machine},
    protocol::{Code, fresh_secret},
    store::{Recorded, audit::replay::json, codec},
};

/// How many letters of a name's stand-in come from its hash. The rest are padding.
const DISTINCT: usize = 12;

pub struct Redactor(Secret);

/// A value, and the name of the field that it is in.
struct Field<'a> {
    redactor: &'a Redactor,
    name: String,
    value: Value,
}

impl Redactor {
    pub fn new() -> Self {
        Self(fresh_secret())
    }

    pub fn redact(&self, mut recorded: Recorded) -> crate::store::Result<Recorded> {
        recorded.payload = with_machine!(recorded.stream.kind, M => {
            codec::encode(&self.event(&recorded.event::<<M as Machine>::Event>()?)?)?
        });
        recorded.stream.id = self.id(recorded.stream.id);
        recorded.cause.device = recorded.cause.device.map(|device| PublicKey(self.key(&device.0).0));
        recorded.cause.command =
            recorded.cause.command.map(|(id, digest)| (CommandId(self.id(id.0)), self.key(&digest.0)));
        recorded.cause.origin = recorded.cause.origin.map(|id| CommandId(self.id(id.0)));
        Ok(recorded)
    }

    pub(in crate::store) fn event<E: serde::Serialize + for<'de> Deserialize<'de>>(
        &self,
        event: &E,
    ) -> crate::store::Result<E> {
        E::deserialize(Field { redactor: self, name: String::new(), value: json(event)? })
            .map_err(|error| crate::store::Error::Io(format!("an event cannot be redacted: {error}")))
    }

    /// Keys and digests are replaced, since a digest would confirm a guess at what it was made from.
    fn key(&self, bytes: &[u8]) -> Digest {
        Digest::of(&[&self.0.0, bytes])
    }

    /// An id that is made from a path or from an imported prompt is a digest too.
    fn id(&self, id: Uuid) -> Uuid {
        if id.get_version_num() == 5 { Uuid::new_v5(&id, &self.0.0) } else { id }
    }

    fn text(&self, field: &str, text: &str) -> String {
        match field {
            "reason" | "code" if text.parse::<Code>().is_ok() => text.into(),
            // Streamed pieces are short, and counting equal ones would give words away.
            "text" => "x".repeat(text.len()),
            "data" => text.replace(|letter| letter != '=', "A"),
            _ => {
                let letters = self
                    .key(text.as_bytes())
                    .0
                    .into_iter()
                    .take(DISTINCT)
                    .map(|byte| char::from(b'a' + byte % 26));
                letters.chain(std::iter::repeat('x')).take(text.len()).collect()
            }
        }
    }
}

impl<'a> Field<'a> {
    fn entries(self) -> MapDeserializer<'static, impl Iterator<Item = (Self, Self)>, Error> {
        let redactor = self.redactor;
        let fields = if let Value::Object(fields) = self.value { fields } else { Default::default() };
        MapDeserializer::new(fields.into_iter().map(move |(name, value)| {
            (
                Self { redactor, name: String::new(), value: name.clone().into() },
                Self { redactor, name, value },
            )
        }))
    }
}

impl IntoDeserializer<'static, Error> for Field<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl Deserializer<'static> for Field<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Error> {
        let Self { redactor, ref name, .. } = self;
        match self.value {
            Value::String(text) => visitor.visit_string(redactor.text(name, &text)),
            // A number that a person filled into a form.
            Value::Number(_) if matches!(&name[..], "Number" | "Integer") => visitor.visit_u64(0),
            Value::Array(items) => {
                visitor.visit_seq(SeqDeserializer::new(items.into_iter().map(|value| Self {
                    redactor,
                    name: name.clone(),
                    value,
                })))
            }
            Value::Object(_) => visitor.visit_map(self.entries()),
            plain => plain.deserialize_any(visitor),
        }
    }

    /// Ids, keys and times ask for a `str`, where a text asks for a `String`.
    fn deserialize_str<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Error> {
        let text = self.value.as_str().unwrap_or_default();
        match (text.parse::<Uuid>(), text.parse::<Digest>(), text.parse::<Time>()) {
            (Ok(id), ..) => visitor.visit_string(self.redactor.id(id).to_string()),
            (_, Ok(key), _) => visitor.visit_string(self.redactor.key(&key.0).to_string()),
            (.., Ok(_)) => visitor.visit_str(text),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_identifier<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Error> {
        self.value.deserialize_identifier(visitor)
    }

    fn deserialize_option<V: Visitor<'static>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.value.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'static>>(self, _: &str, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'static>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.value {
            Value::String(unit) => visitor.visit_enum(unit.into_deserializer()),
            _ => visitor.visit_enum(MapAccessDeserializer::new(self.entries())),
        }
    }

    forward_to_deserialize_any! {
        <W: Visitor<'static>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char string bytes byte_buf unit unit_struct seq tuple
        tuple_struct map struct ignored_any
    }
}
