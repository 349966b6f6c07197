//! The choice of the prior: its exponent from coefficients, or p and λ from signals.

use nalgebra::{DMatrix, Dim, Matrix, RawStorage};
use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::LearningData;
use crate::error::require;
use crate::kernel::Real;
use crate::kernel::scaling::{make_safe, shifted};
use crate::random::Generator;
use crate::{BasisSelector, Dictionary, Error, Lp, RegularizedFocuss, Scalar, Signal, Stop};

/// The density exp(−(|x|/scale)ᵖ)/Z of one coefficient: equation 2 of Kreutz-Delgado and Rao.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prior {
    /// 1 is Laplacian, and less is sparser. Coefficients that are denser still get about 1.
    pub p: f64,
    /// In the units of the coefficients.
    pub scale: f64,
}

impl Prior {
    /// The maximum-likelihood estimate, with p between 0.05 and 1, the most that [`Lp`] takes. Complex coefficients are taken
    /// to have a uniform phase. Exact zeros, to which no density applies, are left out.
    ///
    /// ```
    /// use basis_selection::Prior;
    ///
    /// // The quantiles of an exponential distribution.
    /// let coefficients: Vec<f64> = (0..1000).map(|i| -3.0 * ((i as f64 + 0.5) / 1000.0).ln()).collect();
    /// let prior = Prior::estimate(&coefficients)?;
    /// assert!((prior.p - 1.0).abs() < 0.02 && (prior.scale - 3.0).abs() < 0.1);
    /// # Ok::<(), basis_selection::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a coefficient is NaN or infinite, or if fewer than two are non-zero.
    pub fn estimate<T: Scalar>(coefficients: impl Signal<T>) -> Result<Self, Error> {
        let mut logarithms = Vec::new();
        for (row, x) in coefficients.samples().iter().enumerate() {
            let (re, im) = (x.real().wide().abs(), x.imaginary().wide().abs());
            if !x.is_finite() {
                return Err(Error::NotFinite { what: "coefficients", row, column: 0 });
            } else if re.max(im) > 0.0 {
                logarithms.push(re.max(im).ln() + 0.5 * (re.min(im) / re.max(im)).powi(2).ln_1p());
            }
        }
        require(logarithms.len() >= 2, "the number of non-zero coefficients", logarithms.len(), "at least 2")?;
        Ok(Self::most_likely(&logarithms, T::PARTS as f64))
    }

    /// For each p the best scale has a closed form, which leaves a search over p alone.
    fn most_likely(logarithms: &[f64], dimensions: f64) -> Self {
        let top = logarithms.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let log_scale = |p: f64| {
            let mean =
                logarithms.iter().map(|logarithm| (p * (logarithm - top)).exp()).sum::<f64>() / logarithms.len() as f64;
            (p * mean / dimensions).ln() / p
        };
        let cost = |p: f64| dimensions * (log_scale(p) + 1.0 / p) + libm::lgamma(1.0 + dimensions / p);
        let (mut low, mut high) = (0.05, 1.0);
        for _ in 0..20 {
            let middle = (low + high) / 2.0;
            *(if cost(middle * 1.0001) < cost(middle / 1.0001) { &mut low } else { &mut high }) = middle;
        }
        let p = (low + high) / 2.0;
        Self { p, scale: (log_scale(p) + top).exp().min(f64::MAX) }
    }
}

/// The parameters of [`RegularizedFocuss::map`]`(Lp(p), lambda)` that suit some signals.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Regularization {
    /// The exponent of [`Lp`].
    pub p: f64,
    /// The λ of equation 3.
    pub lambda: f64,
    /// The norm of the error in the hidden samples over the norm of those samples.
    pub prediction_error: f64,
}

impl Regularization {
    /// Chooses by cross-validation, with no knowledge of the noise or of the true coefficients.
    ///
    /// A random eighth of the samples of up to 128 `held_out` signals is hidden. The choice is the p
    /// of 1, 0.75, 0.5 and 0.25, and the λ, whose MAP estimates from the other samples predict the
    /// hidden ones best.
    ///
    /// ```
    /// use basis_selection::nalgebra::DMatrix;
    /// use basis_selection::{BasisSelector, Dictionary, Lp, Regularization, RegularizedFocuss, Stop};
    ///
    /// let dict = Dictionary::<f64>::dct(16, 24)?;
    /// let jitter = DMatrix::from_fn(16, 24, |t, j| 0.05 * ((t * t * 7 + j * j * 3) as f64).sin());
    /// let signals = dict.to_matrix() + jitter;
    /// let choice = Regularization::choose(&dict, &signals)?;
    ///
    /// let selector = RegularizedFocuss::map(Lp(choice.p), choice.lambda);
    /// assert!(selector.select(&dict, signals.column(9), Stop::Tol(0.0))?.support().contains(&9));
    /// # Ok::<(), basis_selection::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the signals do not fit the dictionary, have one sample each, hold a NaN or an infinity, or
    /// are all zero.
    pub fn choose<T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>>(
        dict: &Dictionary<T>,
        held_out: &Matrix<T, R, C, S>,
    ) -> Result<Self, Error> {
        let (data, rows) = (LearningData::from(held_out), dict.signal_len());
        let signals = data.signals;
        dict.require_samples("signals", signals.shape())?;
        require(rows >= 2, "the length of a signal", rows, "at least 2")?;
        let (mut columns, mut rng) = (data.entries("signals")?, Generator::seed_from_u64(0));
        if columns.is_empty() {
            return Err(Error::NothingToLearn { signals: signals.count() });
        }
        columns.shuffle(&mut rng);
        columns.truncate(128);
        let mut signals = DMatrix::from_fn(rows, columns.len(), |row, j| signals.get(row, columns[j].column));
        let scaled = make_safe(signals.as_mut_slice()).unwrap_or_default();
        let mut observed = DMatrix::from_fn(rows, columns.len(), |row, _| row >= rows.div_ceil(8));
        observed.as_mut_slice().chunks_mut(rows).for_each(|mask| mask.shuffle(&mut rng));

        let mut best = Self { p: 1.0, lambda: 0.0, prediction_error: f64::INFINITY };
        for p in [1.0, 0.75, 0.5, 0.25] {
            // λ is about the (2 − p)th power of the smallest coefficient that survives.
            let (mut threshold, mut least, mut rises) = (scaled.norm / (columns.len() as f64).sqrt(), f64::INFINITY, 0);
            for _ in 0..24 {
                threshold /= 1.6;
                let error = prediction_error(dict, &signals, &observed, p, threshold.powf(2.0 - p))?;
                if error < best.prediction_error {
                    let lambda = shifted(threshold, scaled.shift).powf(2.0 - p).min(f64::MAX);
                    best = Self { p, lambda, prediction_error: error };
                }
                rises = if error > least && least < 0.98 { rises + 1 } else { 0 };
                least = least.min(error);
                if rises == 2 {
                    break;
                }
            }
        }
        Ok(best)
    }
}

fn prediction_error<T: Scalar>(
    dict: &Dictionary<T>,
    signals: &DMatrix<T>,
    observed: &DMatrix<bool>,
    p: f64,
    lambda: f64,
) -> Result<f64, Error> {
    let selector = RegularizedFocuss::map(Lp(p), lambda).max_iterations(30);
    let predicted = selector.select_masked_batch(dict, signals, observed, Stop::Tol(0.0))?.reconstruct(dict)?;
    let hidden = signals.iter().zip(&predicted).zip(observed).filter(|(_, observed)| !**observed);
    let (error, total) =
        hidden.fold((0.0, 0.0), |(error, total), ((&y, &guess), _)| (error + (y - guess).power(), total + y.power()));
    Ok((error / total.max(f64::MIN_POSITIVE)).sqrt().min(f64::MAX))
}
