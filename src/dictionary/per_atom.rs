//! A number for each atom, which need not be stored unless a selector reads them all.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

pub type Entry<V> = Arc<dyn Fn(usize) -> V + Send + Sync>;

pub struct PerAtom<V> {
    values: OnceLock<Vec<V>>,
    /// Their number and their rule, if they were not given.
    deferred: Option<(usize, Entry<V>)>,
}

impl<V: Copy> PerAtom<V> {
    pub fn new(values: Vec<V>) -> Self {
        Self { values: values.into(), deferred: None }
    }

    pub fn deferred(len: usize, entry: Entry<V>) -> Self {
        Self { values: OnceLock::new(), deferred: Some((len, entry)) }
    }

    /// One number, without filling the table as indexing does.
    #[inline]
    pub fn at(&self, index: usize) -> V {
        match (self.values.get(), &self.deferred) {
            (None, Some((_, entry))) => entry(index),
            _ => self[index],
        }
    }
}

impl<V> Deref for PerAtom<V> {
    type Target = Vec<V>;

    #[inline]
    fn deref(&self) -> &Vec<V> {
        self.values
            .get_or_init(|| self.deferred.as_ref().map_or(Vec::new(), |(len, entry)| (0..*len).map(&**entry).collect()))
    }
}

impl<'a, V> IntoIterator for &'a PerAtom<V> {
    type Item = &'a V;
    type IntoIter = std::slice::Iter<'a, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
