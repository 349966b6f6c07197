//! The first atoms, and what a sample of the signals says about their scale.

use super::DictionaryLearner;
use super::atoms::{UnitAtoms, normalize};
use super::data::{Batch, generator};
use super::round::Loaded;
use super::schedule::Schedule;
use super::trainer::{Trainer, judge};
use crate::kernel::vector;
use crate::random::gaussian;
use crate::{Error, Scalar, Stop};

/// The signals from which their variation is measured.
const PROBES: usize = 256;

/// A trainer for some shuffled signals. It starts from the packed atoms that are `given`, or else from
/// the first signals; random atoms fill in where those are zero or run out.
pub fn trainer<T: Scalar>(
    learner: &DictionaryLearner,
    batch: Batch<T>,
    given: Option<&[T]>,
    schedule: Schedule,
) -> Result<Trainer<T>, Error> {
    let (rows, count) = (batch.rows(), learner.atoms);
    let sample = batch.split(learner.round_len().max(2 * count)).0;
    let mut loaded = Loaded::new(sample);
    let mean = level(&mut loaded);
    let ordinary = loaded.samples.chunks(rows).zip(&loaded.norms).filter(|(_, norm)| **norm <= loaded.cap);
    let mut sources =
        given.map_or_else(|| ordinary.map(|(signal, _)| signal).collect(), |atoms| Vec::from_iter(atoms.chunks(rows)));
    sources.resize(count, &[]);

    let mut atoms = UnitAtoms { rows, non_negative: learner.non_negative, entries: vec![T::zero(); rows * count] };
    let mut rng = generator(learner.seed, usize::MAX);
    for (atom, source) in sources.into_iter().enumerate() {
        let mut column = source.to_vec();
        while !atoms.set(atom, &mut column) {
            column = (0..rows).map(|_| gaussian(&mut rng)).collect();
        }
    }

    // The nearest of some random atoms leaves about 0.6 of a signal.
    let (probes, mut variation) = (sample.split(sample.len().saturating_sub(PROBES).max(count)).1, 1.0);
    if probes.len() > 0 {
        let nearest =
            DictionaryLearner { watch: learner.watch.clone(), ..DictionaryLearner::new(count, Stop::Sparsity(1)) };
        let misfit = judge(&nearest, &atoms, probes, 1.0)?.loss::<T>(nearest.stop, atoms.shape());
        variation = (1.6 * misfit).min(1.0);
    }
    let mut trainer = Trainer::new(atoms, schedule, variation);
    // A small mean does no harm, and among few atoms none can be spared.
    let may_be_offset = mean.share > 0.02 && count >= 8 && sample.len() >= 4 * count && !learner.non_negative;
    if may_be_offset && !schedule.has_explored() {
        trainer = with_or_without_offset(learner, trainer, mean, sample)?;
    }
    Ok(trainer)
}

struct Mean<T> {
    direction: Vec<T>,
    /// Its share of the signals' energy.
    share: f64,
}

/// Trims the signals and finds their mean, with which it fills their gaps.
fn level<T: Scalar>(loaded: &mut Loaded<T>) -> Mean<T> {
    let (rows, len) = (loaded.rows, loaded.norms.len());
    let (mut mean, mut counts) = (vec![T::zero(); rows], vec![len; rows]);
    for signal in 0..len {
        let trimming = loaded.trimming(signal);
        vector::scale(&mut loaded.samples[signal * rows..][..rows], trimming);
        vector::add_scaled(&mut mean, T::one(), &loaded.samples[signal * rows..][..rows]);
    }
    let masks = || loaded.observed.iter().flat_map(|observed| observed.as_slice().chunks(rows));
    masks()
        .for_each(|mask| counts.iter_mut().zip(mask).for_each(|(count, &observed)| *count -= usize::from(!observed)));
    mean.iter_mut().zip(counts).for_each(|(sum, count)| *sum = sum.times(1.0 / count.max(1) as f64));
    for (signal, mask) in loaded.samples.chunks_mut(rows).zip(masks()) {
        let seen: f64 = mean.iter().zip(mask).map(|(mean, &observed)| if observed { mean.power() } else { 0.0 }).sum();
        let level = vector::dot(&mean, signal).times(1.0 / seen.max(0.01 * vector::energy(&mean)).max(1e-30));
        signal
            .iter_mut()
            .zip(&mean)
            .zip(mask)
            .filter(|(_, observed)| !**observed)
            .for_each(|((gap, &mean), _)| *gap = level * mean);
    }
    let share = vector::energy(&mean) * len as f64 / vector::energy(&loaded.samples).max(f64::MIN_POSITIVE);
    normalize(&mut mean);
    Mean { direction: mean, share }
}

/// A common mean may be an offset that needs an atom of its own, as in raw image patches, or may come
/// from positive coefficients. The signals look alike either way, so a short run tries each.
fn with_or_without_offset<T: Scalar>(
    learner: &DictionaryLearner,
    without: Trainer<T>,
    mut mean: Mean<T>,
    sample: Batch<T>,
) -> Result<Trainer<T>, Error> {
    let mut with = without.clone();
    with.offset = with.atoms.set(0, &mut mean.direction);
    with.separate_offset();
    let Some(schedule) = without.schedule.for_trial() else {
        return Ok(if mean.share > 0.5 { with } else { without });
    };
    let unrefined = DictionaryLearner { measure: None, ..learner.clone() };
    let loss = |trainer: &Trainer<T>| {
        let mut trial = trainer.clone();
        trial.schedule = schedule;
        while !trial.schedule.has_explored() {
            trial.train(&unrefined, sample)?;
        }
        Ok::<f64, Error>(
            judge(&unrefined, &trial.atoms, sample, trial.variation)?.loss::<T>(learner.stop, trial.atoms.shape()),
        )
    };
    Ok(if loss(&with)? < loss(&without)? { with } else { without })
}
