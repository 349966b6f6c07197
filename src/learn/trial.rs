//! Whether a common mean is an offset that needs an atom of its own, or only comes from positive
//! coefficients. The signals look alike either way, so a short run tries each.

use super::DictionaryLearner;
use super::coder::Coder;
use super::offset::Offset;
use super::round::Round;
use super::trainer::Trainer;
use crate::signal::Signals;
use crate::{Error, Scalar, Stop};

/// Tells a trainer that has not begun whether to set an atom apart for the mean of the `columns`.
pub fn settle_offset<T: Scalar>(
    learner: &DictionaryLearner,
    trainer: &mut Trainer<T>,
    signals: Signals<T>,
    columns: &[usize],
) -> Result<(), Error> {
    let Some(schedule) = trainer.schedule.for_trial() else { return Ok(()) };
    let mut round = Round::default();
    round.load(signals, columns.iter().copied());
    if Offset::of(&round, learner.atoms).is_none() {
        return Ok(());
    }
    let quick = match learner.coder {
        Coder::Selector(_) => learner.clone(),
        Coder::Focuss(_) => DictionaryLearner::new(learner.atoms, Stop::Sparsity(2.max(signals.rows() / 5))),
    };
    let mut cost = |spares_an_atom: bool| {
        let mut trial = Trainer::new(trainer.atoms.clone(), schedule);
        trial.spares_an_atom = Some(spares_an_atom);
        loop {
            let is_last = schedule.has_explored(trial.rounds);
            round.load(signals, columns.iter().copied());
            trial.train(&quick, &mut round, &mut [])?;
            // Under a budget the first factor decides, and under a tolerance the second.
            if is_last {
                break Ok::<f64, Error>(round.unexplained * round.uses() as f64);
            }
        }
    };
    trainer.spares_an_atom = Some(cost(true)? < cost(false)?);
    Ok(())
}
