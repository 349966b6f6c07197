//! Small jobs allocate nothing in proportion to n² or to an absurd budget.
//!
//! This is a program of its own, with one test, because it counts every allocation of the process.

mod mapped;

use basis_selection::nalgebra::DMatrix;
use basis_selection::{BasisSelector, Bmp, Dictionary, Focuss, Mmp, Ormp, RegularizedFocuss, Stop};
use mapped::mapped_bytes;
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

#[test]
fn a_one_sparse_signal_on_4_by_3000_takes_well_under_a_megabyte() {
    let a = DMatrix::from_fn(4, 3000, |row, atom| ((row * row + 1) as f64 * (atom as f64 + 0.3).sqrt()).sin());
    let signals = a.select_columns(&[1234]);
    let selectors: [&dyn BasisSelector; 5] =
        [&Bmp::default(), &Mmp::default(), &Ormp::default(), &Focuss::default(), &RegularizedFocuss::default()];
    for selector in &selectors {
        for stop in [Stop::Tol(1e-9), Stop::Sparsity(usize::MAX)] {
            let dict = Dictionary::new(a.clone()).unwrap();
            HEAP.reset_peak_usage();
            let before = HEAP.current_usage();
            assert_eq!(selector.select(&dict, signals.column(0), stop).unwrap().support(), [1234]);
            assert_eq!(selector.select_batch(&dict, &signals, stop).unwrap().nonzeros(), 1);
            let bytes = HEAP.peak_usage() - before + mapped_bytes();
            assert!(bytes < 400_000, "{selector:?}: {bytes} bytes");
        }
    }
}
