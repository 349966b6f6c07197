//! Learning from a set of signals, pass by pass.

use std::ops::ControlFlow;

use nalgebra::DMatrix;
use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::DictionaryLearner;
use super::coder::Coder;
use super::round::{Round, normalize};
use super::schedule::Schedule;
use super::trainer::Trainer;
use super::trial::settle_offset;
use crate::kernel::scaling::{make_safe, shifted};
use crate::limits::check_size;
use crate::random::{Generator, gaussian};
use crate::signal::Signals;
use crate::stop::Target;
use crate::{Dictionary, Error, Scalar};

/// Where learning stands after a pass over the signals.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// The number of passes so far.
    pub pass: usize,
    /// ‖Y − AX‖²/‖Y‖² as the signals were coded during this pass, over those that need an atom.
    /// It leaves out the penalty, which changes from pass to pass.
    pub objective: f64,
    /// The mean size of a support. Under a tolerance, this is what falls.
    pub atoms_per_signal: f64,
}

/// Why learning stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LearningEnd {
    /// Three passes lowered neither the objective nor the atoms per signal by 0.2%.
    Converged,
    /// The passes are spent.
    PassLimit,
    /// The progress callback asked for it.
    Interrupted,
}

/// A learned dictionary and how it came about.
#[derive(Clone, Debug)]
pub struct Learned<T: Scalar> {
    dictionary: Dictionary<T>,
    history: Vec<Progress>,
    end: LearningEnd,
}

impl<T: Scalar> Learned<T> {
    /// The atoms, each of unit norm.
    pub fn dictionary(&self) -> &Dictionary<T> {
        &self.dictionary
    }

    /// One entry per pass.
    pub fn history(&self) -> &[Progress] {
        &self.history
    }

    /// Why learning stopped.
    pub fn end(&self) -> LearningEnd {
        self.end
    }
}

/// The progress callback.
pub type Watcher<'a> = &'a mut dyn FnMut(&Progress) -> ControlFlow<()>;

/// The columns whose norm is above `floor`; an error if any is not finite.
pub fn columns_above<T: Scalar>(floor: f64, signals: Signals<T>) -> Result<Vec<usize>, Error> {
    let (mut samples, mut columns) = (vec![T::zero(); signals.rows()], Vec::new());
    for column in 0..if signals.rows() == 0 { 0 } else { signals.count() } {
        signals.copy_column(column, &mut samples);
        let scaled = make_safe(&mut samples).map_err(|row| Error::NotFinite { what: "signals", row, column })?;
        if scaled.norm > shifted(floor, -scaled.shift) {
            columns.push(column);
        }
    }
    Ok(columns)
}

/// Unit-norm atoms: those of `start`, or else the first signals of `order`, and random ones where
/// those are zero or run out.
pub fn first_atoms<T: Scalar>(
    count: usize,
    start: Option<&Dictionary<T>>,
    signals: Signals<T>,
    order: &[usize],
    rng: &mut Generator,
) -> Result<DMatrix<T>, Error> {
    let mut atoms = start.map_or_else(|| Ok(DMatrix::zeros(signals.rows(), count)), Dictionary::unit_norm_atoms)?;
    for (atom, column) in atoms.as_mut_slice().chunks_mut(signals.rows()).enumerate() {
        if let (None, Some(&signal)) = (start, order.get(atom)) {
            signals.copy_column(signal, column);
        }
        while !normalize(column) {
            column.fill_with(|| gaussian(rng));
        }
    }
    Ok(atoms)
}

pub fn fit<T: Scalar>(
    learner: &DictionaryLearner,
    signals: Signals<T>,
    start: Option<&Dictionary<T>>,
    watcher: Watcher,
) -> Result<Learned<T>, Error> {
    // A signal within the tolerance uses no atom, and so has nothing to teach.
    let mut order = match (learner.stop.parts().0, &learner.coder) {
        (Target::Absolute(tolerance), Coder::Selector(_)) if tolerance > 0.0 => columns_above(tolerance, signals)?,
        _ => Vec::new(),
    };
    if order.is_empty() {
        order = columns_above(0.0, signals)?;
    }
    if order.is_empty() {
        return Err(Error::NothingToLearn { signals: signals.count() });
    }
    learner.validate(signals.shape(), start)?;
    let warm = matches!(learner.coder, Coder::Focuss(_));
    let remembered = if warm { learner.atoms } else { 0 };
    check_size::<f32>("coefficients that the FOCUSS coder keeps", remembered, signals.count())?;

    let mut rng = Generator::seed_from_u64(learner.seed);
    order.shuffle(&mut rng);
    let rounds = (order.len() / Schedule::round_len(learner.atoms)).max(1);
    let schedule = Schedule::new(rounds, learner.max_passes, start.is_none(), warm);
    let mut trainer = Trainer::new(first_atoms(learner.atoms, start, signals, &order, &mut rng)?, schedule);
    settle_offset(learner, &mut trainer, signals, &order[..order.len() / rounds])?;
    let (mut round, mut memory, mut recalled) = (Round::default(), vec![0.0; remembered * signals.count()], Vec::new());
    let (mut history, mut settled_passes) = (Vec::new(), 0);

    let end = loop {
        settled_passes += usize::from(schedule.has_explored(trainer.rounds));
        order.shuffle(&mut rng);
        for index in 0..rounds {
            let columns = &order[index * order.len() / rounds..(index + 1) * order.len() / rounds];
            round.load(signals, columns.iter().copied());
            recalled.clear();
            columns.iter().for_each(|column| recalled.extend_from_slice(&memory[column * remembered..][..remembered]));
            trainer.train(learner, &mut round, &mut recalled)?;
            for (column, recalled) in columns.iter().zip(recalled.chunks(remembered.max(1))) {
                memory[column * remembered..][..remembered].copy_from_slice(recalled);
            }
        }
        let progress = trainer.report(history.len() + 1);
        history.push(progress);
        if watcher(&progress).is_break() {
            break LearningEnd::Interrupted;
        } else if has_converged::<T>(&history[history.len() - settled_passes..]) {
            break LearningEnd::Converged;
        } else if history.len() >= learner.max_passes {
            break LearningEnd::PassLimit;
        }
    };
    Ok(Learned { dictionary: trainer.dictionary()?, history, end })
}

fn has_converged<T: Scalar>(settled: &[Progress]) -> bool {
    let [.., before, _, _, now] = settled else { return false };
    let exact = now.objective <= (64.0 * T::EPS).powi(2);
    (exact || now.objective > 0.998 * before.objective) && now.atoms_per_signal >= 0.998 * before.atoms_per_signal
}
