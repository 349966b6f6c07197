//! The signals to learn from, and those of them that a round takes.

use nalgebra::{DMatrix, Dim, Matrix, RawStorage};
use rand::SeedableRng;
use rand::seq::SliceRandom;

use crate::error::require_fit;
use crate::kernel::scaling::{make_safe, shifted};
use crate::random::Generator;
use crate::signal::Signals;
use crate::{Error, Scalar};

/// Signals to learn from, one a column, which may have gaps. A reference to any matrix converts to this.
#[derive(Clone, Copy)]
pub struct LearningData<'a, T: Scalar> {
    pub(super) signals: Signals<'a, T>,
    /// Packed columns.
    pub(super) observed: Option<&'a [bool]>,
}

impl<'a, T: Scalar, R: Dim, C: Dim, S: RawStorage<T, R, C>> From<&'a Matrix<T, R, C, S>> for LearningData<'a, T> {
    fn from(signals: &'a Matrix<T, R, C, S>) -> Self {
        Self { signals: Signals::of(signals), observed: None }
    }
}

impl<'a, T: Scalar> LearningData<'a, T> {
    /// The samples of `signals` for which `observed` is true. The others may hold anything.
    ///
    /// # Errors
    /// If the two differ in shape.
    pub fn masked<R: Dim, C: Dim, S: RawStorage<T, R, C>>(
        signals: &'a Matrix<T, R, C, S>,
        observed: &'a DMatrix<bool>,
    ) -> Result<Self, Error> {
        require_fit(observed.shape() == signals.shape(), ("mask", observed.shape()), ("signals", signals.shape()))?;
        Ok(Self { signals: Signals::of(signals), observed: Some(observed.as_slice()) })
    }

    pub(super) fn mask(&self, column: usize) -> Option<&'a [bool]> {
        self.observed.map(|observed| &observed[column * self.signals.rows()..][..self.signals.rows()])
    }

    /// Copies a signal, with zeros in its gaps.
    pub(super) fn copy(&self, column: usize, out: &mut [T]) {
        self.signals.copy_column(column, out);
        let gaps = out.iter_mut().zip(self.mask(column).unwrap_or_default()).filter(|(_, observed)| !**observed);
        gaps.for_each(|(sample, _)| *sample = T::zero());
    }

    /// The signals that are not zero; an error if any is not finite.
    pub(super) fn entries(&self, what: &'static str) -> Result<Vec<Entry>, Error> {
        self.entries_of(what, 0..if self.signals.rows() == 0 { 0 } else { self.signals.count() })
    }

    /// [`Self::entries`] among these columns.
    pub(super) fn entries_of(
        &self,
        what: &'static str,
        columns: impl Iterator<Item = usize>,
    ) -> Result<Vec<Entry>, Error> {
        let (mut samples, mut entries) = (Vec::new(), Vec::new());
        for column in columns {
            samples.resize(self.signals.rows(), T::zero());
            self.copy(column, &mut samples);
            let scaled = make_safe(&mut samples).map_err(|row| Error::NotFinite { what, row, column })?;
            if scaled.norm > 0.0 {
                entries.push(Entry { column, norm: shifted(scaled.norm, scaled.shift).min(f64::MAX) });
            }
        }
        Ok(entries)
    }
}

/// A signal that is finite and not zero.
#[derive(Clone, Copy)]
pub struct Entry {
    pub column: usize,
    pub norm: f64,
}

/// Some of the signals, in some order.
#[derive(Clone, Copy)]
pub struct Batch<'a, T: Scalar> {
    pub data: LearningData<'a, T>,
    pub entries: &'a [Entry],
}

impl<T: Scalar> Batch<'_, T> {
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn rows(&self) -> usize {
        self.data.signals.rows()
    }

    /// The first `len` signals, or all if there are fewer, and the rest.
    pub fn split(self, len: usize) -> (Self, Self) {
        let (first, rest) = self.entries.split_at(len.min(self.len()));
        (Self { entries: first, ..self }, Self { entries: rest, ..self })
    }

    /// As many equal parts as have at least `len` signals each, or else one.
    pub fn parts(self, len: usize) -> impl ExactSizeIterator<Item = Self> {
        let (all, count) = (self.len(), (self.len() / len).max(1));
        (0..count)
            .map(move |part| Self { entries: &self.entries[part * all / count..(part + 1) * all / count], ..self })
    }
}

/// A generator for each `occasion` of a seed, so that a checkpoint needs to hold none.
pub fn generator(seed: u64, occasion: usize) -> Generator {
    Generator::seed_from_u64(seed ^ (occasion as u64).wrapping_mul(0xd134_2543_de82_ef95))
}

pub fn shuffled(entries: &[Entry], seed: u64, occasion: usize) -> Vec<Entry> {
    let mut entries = entries.to_vec();
    entries.shuffle(&mut generator(seed, occasion));
    entries
}

/// The value that this `share` of the values do not exceed. There must be some, and none negative.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    // Such floats are ordered as their bits are, which compare faster.
    let mut values: Vec<u64> = values.into_iter().map(|value| value.abs().to_bits()).collect();
    let rank = (share * values.len() as f64) as usize;
    f64::from_bits(*values.select_nth_unstable(rank).1)
}

/// Copies of signals, which outlive the call that brought them.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize), serde(bound = ""))]
pub struct Copies<T: Scalar> {
    pub count: usize,
    #[cfg_attr(feature = "serde", serde(with = "super::checkpoint::numbers"))]
    samples: Vec<T>,
    /// Empty until a signal has a mask.
    observed: Vec<bool>,
}

impl<T: Scalar> Copies<T> {
    /// Copies a signal over the one in `slot`, or to the end if that is the count.
    pub fn put(&mut self, slot: usize, data: LearningData<T>, column: usize) {
        let rows = data.signals.rows();
        self.count = self.count.max(slot + 1);
        self.samples.resize(self.count * rows, T::zero());
        data.copy(column, &mut self.samples[slot * rows..][..rows]);
        if data.observed.is_some() || !self.observed.is_empty() {
            self.observed.resize(self.count * rows, true);
            let out = &mut self.observed[slot * rows..][..rows];
            out.fill(true);
            out.iter_mut().zip(data.mask(column).unwrap_or_default()).for_each(|(out, &observed)| *out = observed);
        }
    }

    /// There must be some.
    pub fn data(&self) -> LearningData<'_, T> {
        let observed = Some(&self.observed[..]).filter(|observed| observed.contains(&false));
        LearningData { signals: Signals::packed(&self.samples, self.count), observed }
    }

    /// Whether these are at most `most` signals of this length, each of them an [`Entry`].
    pub fn is_sound(&self, rows: usize, most: usize) -> bool {
        let whole = Some(self.samples.len()) == self.count.checked_mul(rows) && self.count <= most;
        let usable = || self.data().entries("").is_ok_and(|entries| entries.len() == self.count);
        whole && [0, self.samples.len()].contains(&self.observed.len()) && (self.count == 0 || usable())
    }
}
