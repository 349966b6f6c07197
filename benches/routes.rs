//! Whether a change of route ever makes a smaller problem slower than a larger one, and how time
//! grows with size. Each series varies one size, on a fresh dictionary and one thread. Prints Markdown rows.

mod inputs;

use std::time::Instant;

use basis_selection::nalgebra::{DMatrix, convert};
use basis_selection::{BasisSelector, Dictionary, Error, Ormp, Scalar, Stop};
use inputs::gaussian;

/// Sizes lie this far apart, so that ten steps make a factor of ten.
const STEPS_PER_DECADE: usize = 10;
const TURNS: usize = 9;

#[derive(Clone, Copy)]
enum Interface {
    Batch,
    Masked,
    Joint,
}

/// Rows, atoms and signals, of which the one that varies is zero; that one's range; and the budget.
type Series = (Interface, [usize; 3], (usize, usize), usize);

const SERIES: [Series; 14] = [
    (Interface::Batch, [16, 0, 1], (16, 100_000), 4),
    (Interface::Batch, [128, 0, 1], (32, 30_000), 12),
    (Interface::Batch, [128, 0, 16], (32, 10_000), 12),
    (Interface::Batch, [64, 0, 500], (32, 10_000), 8),
    (Interface::Batch, [0, 600, 1], (20, 5000), 16),
    (Interface::Batch, [0, 600, 40], (20, 5000), 16),
    (Interface::Batch, [30, 100, 0], (1, 2000), 5),
    (Interface::Batch, [100, 700, 0], (1, 1000), 10),
    (Interface::Batch, [300, 1500, 0], (1, 500), 20),
    (Interface::Masked, [128, 0, 1], (32, 10_000), 12),
    (Interface::Masked, [128, 0, 48], (32, 10_000), 12),
    (Interface::Masked, [100, 400, 0], (1, 200), 8),
    (Interface::Joint, [128, 0, 10], (32, 10_000), 12),
    (Interface::Joint, [100, 700, 0], (1, 200), 10),
];

/// The least time over a few milliseconds, set-up included.
fn time<T: Scalar>(interface: Interface, [rows, atoms, count]: [usize; 3], budget: usize) -> Result<f64, Error> {
    let a = gaussian::<T>(rows, atoms);
    let (mut signals, amplitudes) =
        (gaussian::<T>(rows, count) * convert::<f64, T>(0.05), gaussian::<T>(budget, count));
    for (j, mut signal) in signals.column_iter_mut().enumerate() {
        let first = if matches!(interface, Interface::Joint) { 0 } else { j * budget };
        (0..budget).for_each(|i| signal.axpy(amplitudes[(i, j)], &a.column((first + i) * 7919 % atoms), T::one()));
    }
    let observed = DMatrix::from_fn(rows, count, |row, j| (row * row + 3 * row + j) % 7 < 4);
    let (selector, stop, began) = (Ormp::default(), Stop::Sparsity(budget), Instant::now());
    let mut least = f64::INFINITY;
    while least.is_infinite() || began.elapsed().as_secs_f64() < 0.004 {
        let (matrix, start) = (a.clone(), Instant::now());
        let dict = Dictionary::new(matrix)?;
        let used = match interface {
            Interface::Batch => selector.select_batch(&dict, &signals, stop)?.nonzeros(),
            Interface::Masked => selector.select_masked_batch(&dict, &signals, &observed, stop)?.nonzeros(),
            Interface::Joint => count * selector.select_joint(&dict, &signals, stop)?.support().len(),
        };
        least = least.min(start.elapsed().as_secs_f64());
        assert_eq!(used, count * budget);
    }
    Ok(least)
}

fn measure<T: Scalar>(scalar: &str, (interface, fixed, (low, high), budget): Series) -> Result<(), Error> {
    let steps =
        (0..).map(|step| (low as f64 * 10_f64.powf(f64::from(step) / STEPS_PER_DECADE as f64)).round() as usize);
    let sizes: Vec<usize> = steps.take_while(|&size| size <= high).collect();
    let mut seconds = vec![f64::INFINITY; sizes.len()];
    // In turns, so that a busy spell of the machine does not fall on one size.
    for _ in 0..TURNS {
        for (least, &size) in seconds.iter_mut().zip(&sizes) {
            *least = least.min(time::<T>(interface, fixed.map(|fixed| if fixed == 0 { size } else { fixed }), budget)?);
        }
    }
    let worst = |pairs: &mut dyn Iterator<Item = (usize, usize)>| {
        let ratio = |&(over, under): &(usize, usize)| seconds[over] / seconds[under];
        let (over, under) = pairs.max_by(|a, b| ratio(a).total_cmp(&ratio(b))).expect("a series of over a decade");
        format!("{:.2} ({} / {})", ratio(&(over, under)), sizes[over], sizes[under])
    };
    let pairs = (0..sizes.len()).flat_map(|large| (0..large).map(move |small| (small, large)));
    let inversion = worst(&mut pairs.filter(|&(small, large)| sizes[small] < sizes[large]));
    let growth = worst(&mut (STEPS_PER_DECADE..sizes.len()).map(|large| (large, large - STEPS_PER_DECADE)));
    let [rows, atoms, count] = fixed.map(|fixed| if fixed == 0 { "N".into() } else { fixed.to_string() });
    let name = ["batch", "masked", "joint"][interface as usize];
    println!("| {name} {rows}×{atoms}, {count} signals, k={budget}, {scalar} | {inversion} | {growth} |");
    if std::env::args().any(|argument| argument == "--all") {
        sizes.iter().zip(&seconds).for_each(|(size, seconds)| print!("{size}: {:.1} µs, ", 1e6 * seconds));
        println!();
    }
    Ok(())
}

fn main() -> Result<(), Error> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global().expect("a thread");
    println!(
        "| series in N | smaller N's time / larger N's, at worst | time at 10·N / at N, at worst |\n|---|---|---|"
    );
    for series in SERIES {
        measure::<f64>("f64", series)?;
        measure::<f32>("f32", series)?;
    }
    Ok(())
}
