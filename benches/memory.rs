//! Peak memory and time as jobs grow, set-up included, on one thread. Prints Markdown rows.

mod inputs;
#[path = "../tests/memory/mapped.rs"]
mod mapped;

use std::time::Instant;

use basis_selection::nalgebra::Complex;
use basis_selection::{BasisSelector, Bmp, Dictionary, DictionaryLearner, Error, Focuss, Mmp, Ormp, Stop};
use inputs::gaussian;
use mapped::mapped_bytes;
use peak_alloc::PeakAlloc;

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

/// Runs `work` on a fresh thread, which has no scratch memory yet, and prints what it took.
fn measure<D: Send, R: Send>(
    name: &str,
    set_up: impl FnOnce() -> Result<D, Error> + Send,
    work: impl FnOnce(&mut D) -> Result<R, Error> + Send,
) -> Result<(), Error> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().expect("a thread");
    HEAP.reset_peak_usage();
    let (before, start) = (HEAP.current_usage(), Instant::now());
    let mut owner_of_tables = pool.install(set_up)?;
    let result = pool.install(|| work(&mut owner_of_tables))?;
    let (seconds, peak) = (start.elapsed().as_secs_f64(), HEAP.peak_usage() + mapped_bytes());
    let with_result = HEAP.current_usage();
    drop(result);
    let output = with_result - HEAP.current_usage();
    let megabytes = |bytes: usize| bytes as f64 / 1e6;
    println!("| {name} | {seconds:.3} | {:.2} | {:.2} |", megabytes(output), megabytes(peak - before - output));
    drop(pool);
    // The thread frees its scratch memory as it ends.
    std::thread::sleep(std::time::Duration::from_millis(50));
    Ok(())
}

fn main() -> Result<(), Error> {
    println!("| job | seconds | result, MB | all else, MB |\n|---|---|---|---|");
    let pursuits: [(&str, &dyn BasisSelector); 3] =
        [("BMP", &Bmp::default()), ("MMP", &Mmp::default()), ("ORMP", &Ormp::default())];
    for (name, selector) in &pursuits {
        let (a, signal) = (gaussian::<f64>(1024, 8192), gaussian(1024, 1));
        let name = format!("{name}, one signal, 1024×8192 (67 MB), k=64");
        measure(&name, || Dictionary::new(a), |dict| selector.select(dict, signal.column(0), Stop::Sparsity(64)))?;
    }
    for (atoms, count) in [(256, 20_000), (256, 200_000), (2560, 20_000), (25_600, 200), (256_000, 200)] {
        let (a, signals) = (gaussian::<f64>(64, atoms), gaussian(64, count));
        let name = format!("ORMP, {count} signals, 64×{atoms}, k=8");
        measure(&name, || Dictionary::new(a), |dict| Ormp::default().select_batch(dict, &signals, Stop::Sparsity(8)))?;
    }
    for (atoms, count) in [(256, 20), (256, 200), (2560, 20)] {
        let (a, signals) = (gaussian::<f64>(64, atoms), gaussian(64, count));
        let name = format!("FOCUSS, {count} signals, 64×{atoms}, k=8");
        measure(
            &name,
            || Dictionary::new(a),
            |dict| Focuss::default().select_batch(dict, &signals, Stop::Sparsity(8)),
        )?;
    }

    let dft = || Dictionary::<Complex<f64>>::dft(65_536, 262_144);
    let tones =
        [1000, 50_001, 123_456, 200_003].iter().map(|&atom| dft()?.column(atom)).collect::<Result<Vec<_>, _>>()?;
    let signal = tones[1..].iter().fold(tones[0].clone(), |sum, tone| sum + tone);
    measure("MMP, 65,536×262,144 DFT with its set-up, k=4", dft, |dict| {
        Mmp::default().select(dict, &signal, Stop::Sparsity(4))
    })?;

    let batch = gaussian::<f64>(64, 10_000);
    for batches in [40, 400] {
        let stream = || Ok(DictionaryLearner::new(256, Stop::Sparsity(8)).stream());
        measure(&format!("streaming {} signals, 64×256, k=8", batches * batch.ncols()), stream, |stream| {
            (0..batches).try_for_each(|_| stream.feed(&batch))?;
            stream.dictionary()
        })?;
    }
    Ok(())
}
