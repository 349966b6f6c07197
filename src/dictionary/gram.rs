//! The columns of G = AᴴA, from a table that is built at once or column by column.
//!
//! The two round differently, so they are kept apart: a call reads the same bits whatever came before.

use super::Store;
use super::panels::Panels;
use super::slots::Slots;
use crate::Scalar;

#[derive(Clone, Copy)]
pub enum Gram<'a, T: Scalar> {
    /// From GEMM, for calls that need most columns.
    Whole(&'a Panels<T>),
    /// Each column is computed when its atom is first picked, and kept.
    OnDemand(&'a Store<T>, &'a Slots<T>),
}

impl<'a, T: Scalar> Gram<'a, T> {
    /// Whether the whole table is within its size limit.
    pub fn fits(store: &Store<T>) -> bool {
        Panels::<T>::fits(store.count)
    }

    /// The whole table, which must fit, built if need be.
    pub fn whole(store: &'a Store<T>, threaded: bool) -> Option<Self> {
        let dense = store.dense()?;
        dense.panels.build(dense.columns(), &store.gains, threaded);
        Some(Self::Whole(&dense.panels))
    }

    /// The table that fills as it is read.
    pub fn on_demand(store: &'a Store<T>) -> Option<Self> {
        let dense = store.dense()?;
        Some(Self::OnDemand(store, dense.slots.get_or_init(|| Slots::new(store.count))))
    }

    /// A padded column.
    #[inline(always)]
    pub fn column(self, atom: usize) -> &'a [T] {
        match self {
            Self::Whole(panels) => panels.column(atom),
            Self::OnDemand(store, slots) => slots.column(store, atom),
        }
    }
}
