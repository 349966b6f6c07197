//! The columns of G = AᴴA, from a table that is built at once or column by column.
//!
//! The two round differently, so they are kept apart: a call reads the same bits whatever came before.

use std::sync::OnceLock;

use super::panels::Panels;
use super::{Atoms, Store};
use crate::Scalar;
use crate::kernel::Buffer;

/// One slot per atom. The first of each group holds that group's columns.
pub type Slots<T> = Vec<OnceLock<Buffer<T>>>;

#[derive(Clone, Copy)]
pub enum Gram<'a, T: Scalar> {
    /// From GEMM, for calls that need most columns.
    Whole(&'a Panels<T>),
    /// Each group of columns is computed when one of its atoms is first picked, and kept.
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
            Self::OnDemand(store, slots) => on_demand(store, slots, atom),
        }
    }
}

fn on_demand<'a, T: Scalar>(store: &Store<T>, slots: &'a Slots<T>, atom: usize) -> &'a [T] {
    // Once the matrix is out of cache, eight columns cost little more than one.
    let shift = if store.rows * store.count * size_of::<T>() >= 1 << 20 { 3 } else { 0 };
    let (atoms, first) = (Atoms::whole(store), atom >> shift << shift);
    let columns = slots[first].get_or_init(|| {
        let width = (store.count - first).min(1 << shift);
        let (mut group, mut columns) = (Buffer::zeros(width * store.rows), Buffer::zeros(width * atoms.stride()));
        (first..).zip(group.chunks_mut(store.rows)).for_each(|(atom, out)| atoms.write(atom, out));
        atoms.correlate(&group, &mut columns);
        columns
    });
    &columns[(atom - first) * atoms.stride()..][..atoms.stride()]
}
