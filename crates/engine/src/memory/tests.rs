use std::ops::Range;
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::UndoLog;
use super::allocation::*;

const SIZE: usize = 3 * CHUNK + 100;

fn written_bytes(allocation: &Allocation) -> Vec<bool> {
    let piece = |(chunk, piece): (usize, Range<usize>)| match allocation.state(chunk) {
        PARTIAL => allocation.shadow(piece).iter().map(|bits| bits == 0).collect(),
        state => {
            assert!(allocation.shadow(piece.clone()).is_zero());
            vec![state == WRITTEN; piece.len()]
        }
    };
    allocation.chunks_in(0..allocation.size()).flat_map(piece).collect()
}

fn offset() -> impl Strategy<Value = usize> {
    prop_oneof![0..=SIZE, (0..4usize).prop_map(|chunk| chunk * CHUNK), Just(SIZE)]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn marks_copies_and_undoing_agree_with_a_flag_for_each_byte(
        steps in prop::collection::vec((0..4, offset(), offset(), offset()), 1..12),
    ) {
        let allocation = Arc::new(Allocation::new(SIZE).unwrap());
        let mut model = vec![false; SIZE];
        for (action, a, b, target) in steps {
            let range = a.min(b)..a.max(b);
            match action {
                0 => (allocation.mark_written(range.clone()), model[range].fill(true)).0,
                1 => (allocation.mark_uninit(range.clone()), model[range].fill(false)).0,
                2 => {
                    let size = range.len().min(SIZE - target);
                    allocation.copy_from(target, &allocation, range.start, size);
                    model.copy_within(range.start..range.start + size, target);
                }
                _ => {
                    let undo = UndoLog::new(allocation.clone());
                    undo.save(range.clone());
                    allocation.mark_written(range);
                    undo.restore();
                }
            }
            prop_assert!(written_bytes(&allocation) == model);
        }
    }
}

#[test]
fn host_writes_are_told_from_the_bytes_left_alone() {
    for size in [SIZE, 32 << 20] {
        let allocation = Allocation::new(size).unwrap();
        allocation.expose_to_host(0..size);
        allocation.data(0..CHUNK).fill(0);
        allocation.absorb_host_writes(0..size);
        assert!(allocation.is_written(0..CHUNK));
        assert_eq!(allocation.uninit_run(size - 1, 0..size).end, size);
        assert!(!allocation.is_written(size - 1..size));
    }
}

#[test]
fn a_last_word_left_alone_stays_uninit() {
    let allocation = Allocation::new(400).unwrap();
    allocation.expose_to_host(0..400);
    allocation.data(0..396).fill(7);
    allocation.absorb_host_writes(0..400);
    assert_eq!(allocation.uninit_run(398, 0..400), 396..400);
}
