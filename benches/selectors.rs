//! Criterion benchmarks of each interface on prepared dictionaries, for comparing revisions.

mod inputs;

use basis_selection::nalgebra::{Complex, DMatrix};
use basis_selection::{BasisSelector, Bmp, Dictionary, DictionaryLearner, Focuss, Mmp, Ormp, Scalar, Stop};
use criterion::{Criterion, Throughput};
use inputs::gaussian;

const BATCH: usize = 512;

fn interfaces<T: Scalar>(criterion: &mut Criterion, scalar: &str) {
    let selectors: [(&str, &dyn BasisSelector); 3] =
        [("bmp", &Bmp::default()), ("mmp", &Mmp::default()), ("ormp", &Ormp::default())];
    for (rows, atoms, budget) in [(20, 30, 7), (64, 256, 8), (256, 1024, 32)] {
        let (dict, signals) = (Dictionary::new(gaussian::<T>(rows, atoms)).unwrap(), gaussian::<T>(rows, BATCH));
        let (stop, observed) =
            (Stop::Sparsity(budget), DMatrix::from_fn(rows, BATCH, |row, column| (row + column) % 3 != 0));
        let mut group = criterion.benchmark_group(format!("{scalar}/{rows}x{atoms}"));
        for (name, selector) in &selectors {
            assert_eq!(selector.select_batch(&dict, &signals, stop).unwrap().nonzeros(), budget * BATCH);
            group.throughput(Throughput::Elements(1));
            group.bench_function(format!("{name}/single"), |b| {
                b.iter(|| selector.select(&dict, signals.column(0), stop).unwrap())
            });
            group.throughput(Throughput::Elements(BATCH as u64));
            group.bench_function(format!("{name}/batch"), |b| {
                b.iter(|| selector.select_batch(&dict, &signals, stop).unwrap())
            });
        }
        let ormp = Ormp::default();
        group.bench_function("ormp/masked", |b| {
            b.iter(|| ormp.select_masked_batch(&dict, &signals, &observed, stop).unwrap())
        });
        group.throughput(Throughput::Elements(1));
        group.bench_function("ormp/joint", |b| {
            b.iter(|| ormp.select_joint(&dict, &signals.columns(0, 16), stop).unwrap())
        });
        group.bench_function("focuss/single", |b| {
            b.iter(|| Focuss::default().select(&dict, signals.column(0), stop).unwrap())
        });
    }
    let (learner, signals) = (DictionaryLearner::new(256, Stop::Sparsity(8)).max_passes(2), gaussian::<T>(64, 8192));
    criterion.bench_function(&format!("{scalar}/64x256/learn"), |b| b.iter(|| learner.fit(&signals).unwrap()));
}

fn main() {
    let brief = std::time::Duration::from_millis(500);
    let mut criterion =
        Criterion::default().sample_size(10).warm_up_time(brief).measurement_time(2 * brief).configure_from_args();
    interfaces::<f32>(&mut criterion, "f32");
    interfaces::<f64>(&mut criterion, "f64");
    interfaces::<Complex<f64>>(&mut criterion, "c64");
    criterion.final_summary();
}
