//! The index against a plain ordered map.

use std::collections::BTreeMap;

use sled::IVec;

use super::{folder::chat, *};
use crate::store::projections::{
    index::Index,
    layer::{Direction, Span},
};

type Model = BTreeMap<IVec, IVec>;

fn random_prefix(random: &mut fastrand::Rng) -> keys::Key {
    [Table::Pieces, Table::Receipts][random.usize(..2)].at(chat(random.u128(..4)))
}

fn compare(index: &Index, model: &Model, random: &mut fastrand::Rng) {
    for _ in 0..20 {
        let [a, b] = [(); 2].map(|()| IVec::from(random_prefix(random).number(random.u64(..300)).as_ref()));
        assert_eq!(index.get(&a).unwrap().as_ref(), model.get(&a));
        let span = Span { start: a.clone().min(b.clone()), end: a.max(b) };
        for direction in [Direction::Forward, Direction::Backward] {
            let expected = direction.next(&mut model.range(span.start.clone()..span.end.clone()));
            assert_eq!(index.seek(&span, direction).unwrap(), expected.map(|(k, v)| (k.clone(), v.clone())));
        }
    }
}

#[test]
fn the_index_and_its_snapshots_read_as_an_ordered_map_through_checkpoints_and_restarts() {
    for seed in 0..4 {
        let folder = Folder::new();
        std::fs::create_dir(folder.path().join("index")).unwrap();
        let mut random = fastrand::Rng::with_seed(seed);
        let mut index = Index::new(folder.path(), Uuid::nil());
        let mut model = Model::new();
        let mut snapshot = (index.clone(), model.clone());
        for position in 1..150 {
            for _ in 0..random.usize(..100) {
                let key = random_prefix(&mut random).number(random.u64(..300));
                let value = (random.u8(..5) > 0).then(|| vec![random.u8(..); random.usize(..400)]);
                match &value {
                    Some(value) => model.insert(key.as_ref().into(), value[..].into()),
                    None => model.remove(key.as_ref()),
                };
                index.apply([Change::Row((key, value))], position);
            }
            match random.u8(..20) {
                choice @ 0..4 => {
                    let prefix = if choice == 0 { Table::Pieces.key() } else { random_prefix(&mut random) };
                    model.retain(|key, _| !key.starts_with(prefix.as_ref()));
                    index.apply([Change::Clear(prefix)], position);
                }
                4..8 => index.freeze(),
                8..12 => index.thaw(index.write_frozen().unwrap()),
                12 => snapshot = (index.clone(), model.clone()),
                13 => {
                    index.checkpoint().unwrap();
                    let copy = folder.copy();
                    compare(&Index::open(copy.path()).unwrap().unwrap(), &model, &mut random);
                }
                _ => {}
            }
            compare(&index, &model, &mut random);
            compare(&snapshot.0, &snapshot.1, &mut random);
        }
    }
}
