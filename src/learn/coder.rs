//! The coding half of a round.

use nalgebra::DMatrix;

use super::DictionaryLearner;
use super::atoms::has_negative;
use super::data::quantile;
use super::refinement::Refined;
use super::round::Loaded;
use crate::engine::{self, Job};
use crate::plan::Profile;
use crate::signal::Signals;
use crate::{AnySelector, BasisSelector, Code, Codes, Dictionary, Error, Fit, Mmp, Ormp, Problem, Scalar};

/// While exploring, an atom must explain this many times a sample's mean square, at first and at last.
const HOT: f64 = 4.0;
const COLD: f64 = 0.2;
/// However few the samples, an atom that explains this share of a signal pays.
const HIGHEST_SHARE: f64 = 0.3;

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
        let code = |selector: AnySelector, learner: &DictionaryLearner, signals, observed| {
            let selector = learner.watch.as_ref().map_or(selector.clone(), |watch| selector.watched(watch));
            engine::batch(&Job { least_share, ..Job::new(selector, dict, learner.stop) }, signals, observed)
        };
        let (rows, len) = (loaded.rows, loaded.norms.len());
        let codes = code(selector, learner, Signals::packed(&loaded.samples, len), loaded.observed.as_ref())?;

        if !learner.non_negative {
            return Ok(Self { codes, redone: None });
        } else if learner.coder.is_some() {
            let refusal =
                "learning is non-negative, but the coder gave a negative coefficient; make it `non_negative` too";
            return if codes.iter().any(is_negative) {
                Err(Error::Unsupported(refusal))
            } else {
                Ok(Self { codes, redone: None })
            };
        }

        // ORMP is fast, and most of its codes need no constraint. Those that end poorly began with a wrong pick.
        let poor = 1.3 * quantile(codes.iter().map(|code| code.residual_norm()), 0.1);
        let is_poor = |code: Code<T>| code.support().len() == learner.stop.parts().1 && code.residual_norm() > poor;
        let is_doubtful = |&(_, code): &(usize, Code<T>)| is_negative(code) || is_poor(code);
        let doubtful: Vec<usize> = codes.iter().enumerate().filter(is_doubtful).map(|(signal, _)| signal).collect();
        let samples: Vec<&[T]> = doubtful.iter().map(|signal| &loaded.samples[signal * rows..][..rows]).collect();
        let signals = DMatrix::from_vec(rows, doubtful.len(), samples.concat());
        let observed = loaded.observed.as_ref().map(|observed| observed.select_columns(&doubtful));
        let redone = code(Pruned.erased(), &learner.at(1.0), Signals::of(&signals), observed.as_ref())?;
        Ok(Self { codes, redone: Some((doubtful, redone)) })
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

fn is_negative<T: Scalar>(code: Code<T>) -> bool {
    has_negative(code.coefficients())
}

/// Non-negative MMP that goes well past its budget and then drops the atoms that are missed least.
/// Among similar atoms, the first pick is often one that only lies between the true ones.
#[derive(Clone, Copy, Debug)]
struct Pruned;

impl BasisSelector for Pruned {
    fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        let (pursuit, mut generous) = (Mmp::default().non_negative(), *problem);
        generous.goal.budget = problem.goal.budget.saturating_mul(3);
        let mut fit = pursuit.solve(&generous)?;
        if fit.support.len() > problem.goal.budget {
            problem.refit(&fit.support.clone(), fit.termination, &mut fit);
        }
        if has_negative(&fit.coefficients) { pursuit.solve(problem) } else { Ok(fit) }
    }

    fn erased(&self) -> AnySelector {
        AnySelector::new(*self)
    }

    fn profile(&self) -> Profile {
        Mmp::default().non_negative().profile()
    }
}
