//! Sparse Bayesian learning.

use super::minimize;
use super::reweighting::Reweighting;
use super::settings::{Settings, setters};
use super::step::Accuracy;
use crate::kernel::Buffer;
use crate::{AnySelector, BasisSelector, Error, Fit, Problem, Request, Scalar};

/// Sparse Bayesian learning, known in MEG and EEG as γ-MAP: FOCUSS with weights that allow for how
/// much the atoms overlap.
///
/// Each atom, or group, has a prior variance γ. A step takes the posterior mean, which is the step of
/// [`RegularizedFocuss`](crate::RegularizedFocuss) with W² = Γ and λ = σ². MacKay's update follows:
///
/// x ← ΓAᴴC⁻¹b, γᵢ ← |xᵢ|²/hᵢ, σ² ← ‖b − Ax‖²/(m − Σhᵢ), for C = AΓAᴴ + σ²I and hᵢ = γᵢ·aᵢᴴC⁻¹aᵢ
///
/// A tolerance e fixes σ² at e²/m. Where a sparse or matrix-free dictionary is too large to factor,
/// h is that of atoms in general position. The answer is a least-squares fit on the atoms that are
/// left, less those that the [`Stop`](crate::Stop) does not need; a penalty counts atoms. Swaps then
/// rejoin any source that was split between neighbours.
///
/// By default there is one start, from equal variances, of up to 1,000 steps. The default search of
/// [`Focuss`](crate::Focuss) takes short runs of this as proposals, and is usually faster.
///
/// ```
/// use basis_selection::nalgebra::Complex;
/// use basis_selection::{BasisSelector, Dictionary, SparseBayes, Stop};
///
/// let dict = Dictionary::<Complex<f64>>::dft(32, 128)?;
/// let signal = dict.column(5)? + dict.column(9)?;
/// assert_eq!(SparseBayes::default().select(&dict, &signal, Stop::Auto)?.support(), [5, 9]);
/// # Ok::<(), basis_selection::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct SparseBayes {
    settings: Settings,
}

setters!(SparseBayes);

impl BasisSelector for SparseBayes {
    fn solve<T: Scalar>(&self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        let (tolerance, steps) = (problem.goal.tolerance, self.settings.max_iterations.unwrap_or(1000));
        let noise = tolerance.map(|tolerance| tolerance.powi(2) / problem.goal.freedom as f64);
        let learning = Learning { noise, steps, settled: 1e-4, faint: 1e-8, non_negative: false };
        minimize::best_refit(&self.settings, problem, tolerance, &mut |state, guess| {
            learning.run(problem, state, guess).map(|settled| state.to_fit(problem, settled))
        })
    }

    fn erased(&self) -> AnySelector {
        AnySelector::new(self.clone())
    }

    fn check(&self, request: &Request) -> Result<(), Error> {
        self.settings.check(request)
    }
}

/// One start.
pub struct Learning {
    /// σ², summed over the snapshots, if it is known.
    pub noise: Option<f64>,
    pub steps: usize,
    /// It ends when a step changes the iterate by less.
    pub settled: f64,
    /// A candidate drops out when its h falls to this share of the mean at the start.
    pub faint: f64,
    pub non_negative: bool,
}

impl Learning {
    /// Leaves √γ as the iterate's magnitudes. False if it did not settle.
    pub fn run<T: Scalar>(
        &self,
        problem: &Problem<T>,
        state: &mut Reweighting<T>,
        guess: Option<&[f64]>,
    ) -> Result<bool, Error> {
        let (Problem { atoms, gram, signals, goal, .. }, freedom) = (*problem, problem.goal.freedom as f64);
        let (mut leverages, mut residual) = (Vec::new(), Buffer::default());
        let faint = self.faint * (freedom / goal.choices as f64).min(1.0);
        state.start(problem, guess, self.noise.unwrap_or(0.1 * goal.norm.powi(2) / freedom));
        state.run((atoms, gram), signals, (Accuracy::Rough, self.steps), |state, _| {
            problem.checkpoint()?;
            let (change, Reweighting { iterate, variances, lambda, step, .. }) = (state.change(), state);
            step.leverages(atoms.rows(), &mut leverages);
            iterate.pool(&mut leverages);
            if self.noise.is_none() {
                let misfit = atoms.residual(signals, &iterate.active, &iterate.x, &mut residual);
                *lambda = misfit.powi(2) / (freedom - leverages.iter().sum::<f64>()).max(T::EPS.sqrt());
            }
            if self.non_negative {
                iterate.discount_negative();
            }
            for (magnitude, &leverage) in iterate.magnitudes.iter_mut().zip(&leverages) {
                *magnitude = if leverage > faint.max(16.0 * T::EPS) { *magnitude / leverage.sqrt() } else { 0.0 };
            }
            iterate.prune(goal.rounding(0, 0.0));
            variances.clear();
            variances.extend(iterate.magnitudes.iter().map(|magnitude| magnitude * magnitude));
            Ok(change < self.settled || variances.is_empty())
        })
    }
}
