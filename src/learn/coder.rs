//! The coding half of a round.

use nalgebra::DMatrix;

use super::DictionaryLearner;
use super::refinement::Refined;
use super::round::Loaded;
use crate::engine::{self, Job};
use crate::kernel::Real;
use crate::signal::Signals;
use crate::{AnySelector, BasisSelector, Code, Codes, Dictionary, Error, Mmp, Ormp, Scalar};

/// While exploring, an atom must explain this many times a sample's mean square, at first and at last.
const HOT: f64 = 4.0;
const COLD: f64 = 0.2;
/// However few the samples, an atom that explains this share of a signal pays.
const HIGHEST_SHARE: f64 = 0.3;

/// The codes of a round's signals.
pub struct Coded<T> {
    codes: Codes<T>,
    /// Non-negative codes in place of those that have a negative coefficient.
    redone: Option<Codes<T>>,
}

impl<T: Scalar> Coded<T> {
    /// Codes the signals, under a penalty that rises with `heat`, for the share `variation` of their energy.
    pub fn new(
        learner: &DictionaryLearner,
        dict: &Dictionary<T>,
        loaded: &Loaded<T>,
        heat: Option<f64>,
        variation: f64,
    ) -> Result<Self, Error> {
        let mut selector = learner.coder.clone().unwrap_or_else(|| Ormp::default().erased());
        let mut heat = heat;
        if let Some(measure) = &learner.measure {
            let (measure, heat) = (measure.clone(), *heat.get_or_insert(0.0));
            selector = Refined { coder: selector, measure, lambda: learner.lambda, heat, variation }.erased();
        }
        let rank = dict.signal_len().min(dict.atom_count()) as f64;
        let (hot, cold) = (HOT, COLD);
        let penalty = heat.map_or(0.0, |heat| cold * (hot / cold).powf(heat));
        let least_share = variation * (penalty / rank).min(HIGHEST_SHARE);
        let code = |selector: AnySelector, learner: &DictionaryLearner, signals, observed| {
            let selector = learner.watch.as_ref().map_or(selector.clone(), |watch| selector.watched(watch));
            engine::batch(&Job { least_share, ..Job::new(selector, dict, learner.stop) }, signals, observed)
        };
        let (rows, len) = (loaded.rows, loaded.norms.len());
        let codes = code(selector, learner, Signals::packed(&loaded.samples, len), loaded.observed.as_ref())?;

        // ORMP is the faster and the better at similar atoms, and most of its codes need no constraint.
        let negative: Vec<usize> =
            (0..len).filter(|&j| learner.non_negative && codes.get(j).is_some_and(is_negative)).collect();
        if negative.is_empty() {
            return Ok(Self { codes, redone: None });
        } else if learner.coder.is_some() || learner.measure.is_some() {
            return Err(Error::Unsupported(
                "learning is non-negative, but the coder gave a negative coefficient; make it `non_negative` too",
            ));
        }
        let samples: Vec<&[T]> = negative.iter().map(|signal| &loaded.samples[signal * rows..][..rows]).collect();
        let signals = DMatrix::from_vec(rows, negative.len(), samples.concat());
        let observed = loaded.observed.as_ref().map(|observed| observed.select_columns(&negative));
        let selector = Mmp::default().non_negative().erased();
        let redone = code(selector, &learner.at(1.0), Signals::of(&signals), observed.as_ref())?;
        Ok(Self { codes, redone: Some(redone) })
    }

    pub fn each(&self) -> Vec<Code<'_, T>> {
        let mut redone = self.redone.iter().flat_map(Codes::iter);
        let mend = |code| if self.redone.is_some() && is_negative(code) { redone.next().unwrap_or(code) } else { code };
        self.codes.iter().map(mend).collect()
    }
}

fn is_negative<T: Scalar>(code: Code<T>) -> bool {
    code.coefficients().iter().any(|x| x.real().wide() < 0.0)
}
