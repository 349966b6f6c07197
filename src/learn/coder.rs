//! The coding half of a round.

use nalgebra::DMatrix;

use super::DictionaryLearner;
use super::non_negative::{Pruned, is_negative, second_codes};
use super::refinement::Refined;
use super::round::Loaded;
use crate::engine::{self, Job};
use crate::signal::Signals;
use crate::{AnySelector, BasisSelector, Code, Codes, Dictionary, Error, Ormp, Scalar};

/// While exploring, an atom must explain this many times a sample's mean square, at first and at last.
const HOT: f64 = 4.0;
const COLD: f64 = 0.2;
/// However few the samples, an atom that explains this share of a signal pays.
const HIGHEST_SHARE: f64 = 0.3;
const SIGNED_CODER: &str =
    "learning is non-negative, but the coder gave a negative coefficient; make it `non_negative` too";

/// The codes of a round's signals.
pub struct Coded<T> {
    codes: Codes<T>,
    /// In non-negative learning, the signals that were coded a second time, and those codes.
    redone: Option<(Vec<usize>, Codes<T>)>,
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
        let least_share =
            variation * heat.map_or(0.0, |heat| (COLD * (HOT / COLD).powf(heat) / rank).min(HIGHEST_SHARE));
        let code = |selector: AnySelector, learner: &DictionaryLearner, signals: Signals<T>, observed: Option<&_>| {
            let selector = learner.watch.as_ref().map_or(selector.clone(), |watch| selector.watched(watch));
            engine::batch(&Job { least_share, ..Job::new(selector, dict, learner.stop) }, signals, observed)
        };
        let (rows, len) = (loaded.rows, loaded.norms.len());
        let codes = code(selector, learner, Signals::packed(&loaded.samples, len), loaded.observed.as_ref())?;

        let recode = |which: &[usize]| {
            let samples: Vec<&[T]> = which.iter().map(|signal| &loaded.samples[signal * rows..][..rows]).collect();
            let signals = DMatrix::from_vec(rows, which.len(), samples.concat());
            let observed = loaded.observed.as_ref().map(|observed| observed.select_columns(which));
            code(Pruned.erased(), &learner.at(1.0), Signals::of(&signals), observed.as_ref())
        };
        let redone = match (learner.non_negative, &learner.coder) {
            (true, None) => Some(second_codes(&codes, learner.stop.parts().1, &recode)?),
            (true, Some(_)) if codes.iter().any(is_negative) => return Err(Error::Unsupported(SIGNED_CODER)),
            _ => None,
        };
        Ok(Self { codes, redone })
    }

    pub fn each(&self) -> Vec<Code<'_, T>> {
        let mut codes: Vec<Code<T>> = self.codes.iter().collect();
        for (&signal, new) in self.redone.iter().flat_map(|(signals, codes)| signals.iter().zip(codes)) {
            if is_negative(codes[signal]) || new.residual_norm() < codes[signal].residual_norm() {
                codes[signal] = new;
            }
        }
        codes
    }
}
