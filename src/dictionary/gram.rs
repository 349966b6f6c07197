//! The columns of G = AᴴA, from a table that is built at once or column by column.
//!
//! The two round differently, so they are kept apart: a call reads the same bits whatever came before.

use std::sync::OnceLock;

use super::panels::Panels;
use super::{Atoms, Store};
use crate::Scalar;
use crate::kernel::Buffer;

/// One slot per column.
pub type Slots<T> = Vec<OnceLock<Buffer<T>>>;

#[derive(Clone, Copy)]
pub enum Gram<'a, T: Scalar> {
    /// From GEMM, for calls that need most columns.
    Whole(&'a Panels<T>),
    /// Each column is computed when an atom is first picked, and kept.
    OnDemand(&'a Store<T>, &'a Slots<T>),
}

impl<'a, T: Scalar> Gram<'a, T> {
    /// The whole table, built if need be, unless there is no matrix or no room.
    pub fn whole(store: &'a Store<T>, threaded: bool) -> Option<Self> {
        let dense = store.dense().filter(|_| Panels::<T>::fits(store.count))?;
        dense.panels.build(dense.columns(), &store.gains, threaded);
        Some(Self::Whole(&dense.panels))
    }

    /// The table that fills as it is read, unless there is no matrix or no room.
    pub fn on_demand(store: &'a Store<T>) -> Option<Self> {
        let dense = store.dense().filter(|_| Panels::<T>::fits(store.count))?;
        Some(Self::OnDemand(store, dense.slots.get_or_init(|| (0..store.count).map(|_| OnceLock::new()).collect())))
    }

    /// A padded column.
    #[inline(always)]
    pub fn column(self, atom: usize) -> &'a [T] {
        match self {
            Self::Whole(panels) => panels.column(atom),
            Self::OnDemand(store, slots) => slots[atom].get_or_init(|| {
                let mut column = Buffer::default();
                Atoms::whole(store).gram_column(atom, &mut Buffer::default(), &mut column);
                column
            }),
        }
    }
}
