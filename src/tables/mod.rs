//! What is worked out once from a stored matrix and shared by later calls: copies in the layouts
//! that products want, and G = AᴴA.
//!
//! G has two tables, which round differently and are kept apart, so that a call reads the same bits
//! whatever came before.

mod lazy_gram;
mod matrix;
mod whole_gram;

use std::sync::OnceLock;

use nalgebra::DMatrix;

use self::lazy_gram::LazyGram;
pub use self::matrix::{Matrix, UnitAtoms};
use self::whole_gram::WholeGram;
use crate::Error;
use crate::kernel::Element;
use crate::plan::Source;
use crate::watch::Monitor;

pub struct Tables<T: Element> {
    pub matrix: Matrix<T>,
    whole: WholeGram<T>,
    lazy: OnceLock<LazyGram<T>>,
}

impl<T: Element> Tables<T> {
    pub fn new(matrix: DMatrix<T>) -> Self {
        Self { whole: WholeGram::new(matrix.ncols()), matrix: Matrix::new(matrix), lazy: OnceLock::new() }
    }

    /// The table of G that `source` names, built if need be: on rayon's current pool if it is `threaded`.
    pub fn gram_for<'a>(
        &'a self,
        source: Source,
        gains: &'a [T::Part],
        threaded: bool,
        monitor: &Monitor,
    ) -> Result<Option<Gram<'a, T>>, Error> {
        let (atoms, count) = (UnitAtoms { matrix: &self.matrix, gains }, self.matrix.count());
        let build = |columns| self.whole.build(atoms, columns, threaded, monitor).map(|()| &self.whole);
        Ok(match source {
            Source::WholeGram => Some(Gram::Whole(build(count)?)),
            Source::PartOfGram(columns) => Some(Gram::Part(build(columns)?, columns)),
            Source::GramOnDemand => Some(Gram::OnDemand(self.lazy.get_or_init(|| LazyGram::new(count)), atoms)),
            Source::Screen | Source::Matrix => None,
        })
    }
}

/// The padded columns of G, for unit atoms.
#[derive(Clone, Copy)]
pub enum Gram<'a, T: Element> {
    /// From GEMM, for calls that need most columns.
    Whole(&'a WholeGram<T>),
    /// The same, for as many of the first atoms as the memory limit allows.
    Part(&'a WholeGram<T>, usize),
    /// Each column is computed when its atom is first picked, and kept.
    OnDemand(&'a LazyGram<T>, UnitAtoms<'a, T>),
}

impl<'a, T: Element> Gram<'a, T> {
    /// An atom's column, if the table holds it by now.
    #[inline(always)]
    pub fn get(self, atom: usize) -> Option<&'a [T]> {
        match self {
            Self::Whole(table) => Some(table.column(atom)),
            Self::Part(table, columns) => (atom < columns).then(|| table.column(atom)),
            Self::OnDemand(table, _) => table.get(atom),
        }
    }

    /// An atom's column, of any table but a [`Self::Part`].
    #[inline(always)]
    pub fn column(self, atom: usize) -> &'a [T] {
        if let Self::OnDemand(table, atoms) = self {
            table.fill(atoms, [atom]);
        }
        self.get(atom).expect("only the inner-product pursuit is given part of a table")
    }
}
