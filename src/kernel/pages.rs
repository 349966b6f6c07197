//! Storage for the large tables of a dictionary.

use std::ops::{Deref, DerefMut};

use super::{Buffer, Element};

/// Zeros that start on a cache line. Linux is asked for huge pages, since touching small ones for
/// the first time takes as long as computing a table.
pub enum Pages<T: Element> {
    Heap(Buffer<T>),
    /// With the length in bytes.
    #[cfg(target_os = "linux")]
    Huge(memmap2::MmapMut, usize),
}

impl<T: Element> Pages<T> {
    pub fn zeros(len: usize) -> Self {
        #[cfg(target_os = "linux")]
        if let Some(huge) = Self::huge(len * size_of::<T>()) {
            return huge;
        }
        Self::Heap(Buffer::zeros(len))
    }

    #[cfg(target_os = "linux")]
    fn huge(bytes: usize) -> Option<Self> {
        const PAGE: usize = 2 << 20;
        if bytes < PAGE {
            return None;
        }
        // A mapping of whole huge pages starts on one. A last one that is mostly empty stays small.
        let map = memmap2::MmapMut::map_anon(bytes.next_multiple_of(PAGE)).ok()?;
        map.advise_range(memmap2::Advice::HugePage, 0, (bytes + PAGE / 4) / PAGE * PAGE).ok()?;
        Some(Self::Huge(map, bytes))
    }
}

impl<T: Element> Deref for Pages<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        match self {
            Self::Heap(buffer) => buffer,
            #[cfg(target_os = "linux")]
            Self::Huge(map, bytes) => bytemuck::cast_slice(&map[..*bytes]),
        }
    }
}

impl<T: Element> DerefMut for Pages<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        match self {
            Self::Heap(buffer) => buffer,
            #[cfg(target_os = "linux")]
            Self::Huge(map, bytes) => bytemuck::cast_slice_mut(&mut map[..*bytes]),
        }
    }
}
