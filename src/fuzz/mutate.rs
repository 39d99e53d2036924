//! Makes an input from a sample, by changing the order of its pieces, their bytes or their JSON.

use fastrand::Rng;
use serde_json::{Value, json};

use super::Input;

/// Lengths and counts as bincode writes them, broken text, and what ends or escapes something.
const TOKENS: [&[u8]; 16] = [
    b"\xfd\xff\xff\xff\xff\xff\xff\xff\xff",
    b"\xfd\xff\xff\xff\xff\xff\xff\xff\x7f",
    b"\xfc\xff\xff\xff\x03",
    b"\xfb\xff\xff",
    b"\xff",
    b"\0",
    b"\x01",
    "é".as_bytes(),
    "🧭".as_bytes(),
    b"\xf0\x9f",
    br"\ud83e",
    b"\"",
    b"\\",
    b" ",
    b"\x1b",
    b"99999999999999999999",
];
/// A piece or a value of this length is not grown further.
const LONG: usize = 16 << 10;

pub struct Mutator<'a> {
    random: Rng,
    samples: &'a [Input],
}

impl<'a> Mutator<'a> {
    pub fn new(seed: u64, samples: &'a [Input]) -> Self {
        Self { random: Rng::with_seed(seed), samples }
    }

    pub fn input(mut self) -> Input {
        let mut input = self.pick(self.samples).clone();
        for _ in 0..*self.pick(&[1, 1, 1, 2, 2, 3, 8]) {
            let [at, other] = [(); 2].map(|()| self.random.usize(..input.len()));
            match self.random.u8(..16) {
                0 if input.len() > 1 => drop(input.remove(at)),
                1 => input.insert(at, self.piece().into()),
                2 => input.swap(at, other),
                3..6 => self.bytes(&mut input[at]),
                _ => match serde_json::from_slice(&input[at]) {
                    Ok(mut value @ Value::Object(_)) => {
                        let may_grow = input[at].len() < LONG;
                        self.json(&mut value, may_grow);
                        input[at] = value.to_string().into();
                    }
                    _ => self.bytes(&mut input[at]),
                },
            }
        }
        input
    }

    fn bytes(&mut self, piece: &mut Vec<u8>) {
        let start = self.random.usize(..=piece.len());
        let reach = *self.pick(&[0, 1, 1, 1, 2, 4, 8, 32]);
        let range = start..piece.len().min(start + reach);
        let replacement: Vec<u8> = match self.random.u8(..10) {
            0 => return piece.truncate(start),
            1 => Vec::new(),
            2 if piece.len() < LONG => piece[range.clone()].repeat(self.random.usize(2..300)),
            3 => {
                let other = self.piece();
                other.iter().skip(self.random.usize(..=other.len())).take(32).copied().collect()
            }
            4..7 => piece[range.clone()].iter().map(|byte| byte ^ (1 << self.random.u8(..8))).collect(),
            _ => self.pick(&TOKENS).to_vec(),
        };
        piece.splice(range, replacement);
    }

    /// Usually keeps a value's type, so that the input gets past the parser to the code that trusts it.
    fn json(&mut self, root: &mut Value, may_grow: bool) {
        let value = self.node(root);
        *value = match (value.take(), self.random.u8(..6)) {
            (Value::Number(_), 2..) => {
                (*self.pick(&[0, 1, 2, 3, 0xffff, 1 << 32, (1 << 53) - 1, u64::MAX])).into()
            }
            (Value::String(text), 2) if may_grow => text.repeat(self.random.usize(..200)).into(),
            (Value::String(_), 3) => {
                self.pick(&["é", "🧭", "\"", "\u{1}", " "]).repeat(self.random.usize(..3000)).into()
            }
            (Value::String(_), 4) => {
                (*self.pick(&["", "+262142-12-31T23:59:59Z", "2016-12-31T23:59:60.9999Z"])).into()
            }
            (Value::Array(items), 2..) if may_grow => {
                items.iter().cycle().take(self.random.usize(..200)).cloned().collect()
            }
            (Value::Object(mut fields), 2..) if !fields.is_empty() => {
                let key = self.random.choice(fields.keys()).cloned().unwrap_or_default();
                fields.remove(&key);
                fields.into()
            }
            (_, 0) => {
                self.pick(&[json!(null), json!(true), json!(-1), json!(1e308), json!([]), json!({})]).clone()
            }
            _ => {
                let mut other = serde_json::from_slice(self.piece()).unwrap_or_default();
                self.node(&mut other).take()
            }
        };
    }

    /// Prefers nested values, so that the fields around a payload do not take most of the cases.
    fn node<'v>(&mut self, value: &'v mut Value) -> &'v mut Value {
        if !is_nested(value) || self.random.u8(..12) == 0 {
            return value;
        }
        let mut children: Vec<_> = match value {
            Value::Object(fields) => fields.values_mut().collect(),
            items => items.as_array_mut().into_iter().flatten().collect(),
        };
        if children.iter().any(|child| is_nested(child)) && self.random.u8(..3) > 0 {
            children.retain(|child| is_nested(child));
        }
        let child = children.swap_remove(self.random.usize(..children.len()));
        self.node(child)
    }

    fn piece(&mut self) -> &'a [u8] {
        let sample = self.pick(self.samples);
        self.pick::<Vec<u8>>(sample)
    }

    fn pick<'t, T>(&mut self, among: &'t [T]) -> &'t T {
        &among[self.random.usize(..among.len())]
    }
}

fn is_nested(value: &Value) -> bool {
    value.as_array().is_some_and(|it| !it.is_empty()) || value.as_object().is_some_and(|it| !it.is_empty())
}
