//! The coding half of a round.

use std::sync::Arc;

use rayon::prelude::*;

use super::DictionaryLearner;
use super::round::Round;
use crate::dictionary::Atoms;
use crate::engine::{self, Job};
use crate::focuss::{Accuracy, Iterate, Step};
use crate::kernel::scaling::shifted;
use crate::kernel::{refill, vector};
use crate::signal::Signals;
use crate::{AnySelector, Dictionary, DiversityMeasure, Error, Scalar};

#[derive(Clone, Debug)]
pub enum Coder {
    Selector(AnySelector),
    Focuss(Arc<dyn DiversityMeasure>),
}

/// FOCUSS's penalty at the end of annealing, in units of a signal's root mean square.
const COLD: f64 = 0.1;
/// Weighted steps for a signal that has no earlier coefficients.
const STEPS_FROM_NOTHING: usize = 4;

/// Codes the round's signals, under a penalty for the share `variation` of their energy.
///
/// `memory` holds, for the FOCUSS coder, each signal's magnitudes from
/// its last visit, over its root mean square; all zeros if there was none.
pub fn code<T: Scalar>(
    learner: &DictionaryLearner,
    dict: &Dictionary<T>,
    heat: Option<f64>,
    variation: f64,
    round: &mut Round<T>,
    memory: &mut [f32],
) -> Result<(), Error> {
    let annealed = |hot: f64, cold: f64| heat.map(|heat| cold * (hot / cold).powf(heat));
    match &learner.coder {
        Coder::Selector(method) => {
            let stop = learner.stop.scaled(shifted(1.0, -round.shift).min(f64::MAX));
            let least_share = variation * (annealed(4.0, 0.2).unwrap_or(0.0) / dict.signal_len() as f64).min(0.3);
            let job = Job { least_share, ..Job::new(method.clone(), dict, stop) };
            let codes = engine::batch(&job, Signals::packed(&round.residuals, round.len()), None)?;
            round.explain(dict, codes.iter().map(|code| (code.support(), code.coefficients())));
        }
        Coder::Focuss(measure) => {
            let (rows, count) = dict.shape();
            let coder = WarmFocuss {
                measure: &**measure,
                penalty: annealed(1.0, COLD).unwrap_or(COLD),
                lambda: learner.lambda,
                shift: round.shift,
                variation,
            };
            let signals = round.residuals.par_chunks(rows).zip(memory.par_chunks_mut(count));
            let codes: Vec<Iterate<T>> = signals
                .map_init(Step::default, |step, (signal, memory)| coder.code(dict, signal, memory, step))
                .collect();
            round.explain(dict, codes.iter().map(|code| (&code.active[..], &code.x[..])));
        }
    }
    Ok(())
}

struct WarmFocuss<'a> {
    measure: &'a dyn DiversityMeasure,
    penalty: f64,
    lambda: Option<f64>,
    shift: i32,
    variation: f64,
}

impl WarmFocuss<'_> {
    fn code<T: Scalar>(
        &self,
        dict: &Dictionary<T>,
        signal: &[T],
        memory: &mut [f32],
        step: &mut Step<T>,
    ) -> Iterate<T> {
        let typical = (self.variation * vector::energy(signal) / signal.len() as f64).sqrt();
        let mut iterate = Iterate::default();
        if typical == 0.0 {
            return iterate;
        }
        iterate.active.extend(0..memory.len());
        let (mut magnitudes, mut factor) = (Vec::new(), Vec::new());
        // A measure without a degree has a scale of its own, and must see the caller's magnitudes.
        let unit = if self.measure.degree().is_some() { 1.0 } else { shifted(typical, self.shift) };
        for _ in 0..if memory.iter().all(|&magnitude| magnitude == 0.0) { STEPS_FROM_NOTHING } else { 1 } {
            // Smoothing keeps every atom within reach while the dictionary moves. The last entry is
            // a typical magnitude, to which the weights are referred.
            magnitudes.clear();
            magnitudes
                .extend(memory.iter().map(|&x| unit * (f64::from(x).powi(2) + self.penalty.powi(2) / 4.0).sqrt()));
            magnitudes.push(unit);
            refill(&mut factor, magnitudes.len(), 0.0);
            self.measure.gradient_factor(&magnitudes, &mut factor);
            self.measure.make_positive(&magnitudes, &mut factor);
            let reference = factor.pop().unwrap_or(1.0);
            factor.iter_mut().for_each(|factor| {
                *factor = Some(reference / *factor).filter(|&ratio| ratio > 0.0).unwrap_or(0.0).min(1e8)
            });
            let ridge = self.lambda.map_or(self.penalty, |lambda| {
                let to_caller =
                    self.measure.degree().map_or(0.0, |p| (p - 2.0) * (typical.log2() + f64::from(self.shift)));
                self.penalty / COLD * reference / 2.0 * (lambda.log2() + to_caller).exp2()
            });
            step.solve((Atoms::whole(dict.store()), None), signal, &factor, ridge, Accuracy::Rough, &mut iterate);
            memory.iter_mut().zip(&iterate.magnitudes).for_each(|(memory, x)| *memory = (x / typical) as f32);
        }
        // Entries under the smoothing only keep their atoms within reach; they are not uses.
        iterate.prune(0.25 * self.penalty * typical);
        iterate
    }
}
