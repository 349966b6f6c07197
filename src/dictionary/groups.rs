//! Which atoms are picked and counted as one.

use std::collections::HashMap;
use std::sync::Arc;

/// A partition of the atoms, with groups numbered from zero in the order of their first atoms.
#[derive(Clone, Debug, PartialEq)]
pub struct Groups {
    group_of: Arc<Vec<u32>>,
    /// The atoms, group by group.
    members: Arc<Vec<usize>>,
    /// Where each group's atoms start, and where the last one's end.
    starts: Arc<Vec<u32>>,
}

impl Groups {
    /// Atoms with equal labels make a group.
    pub fn new(labels: &[usize]) -> Self {
        // Each label's group, counted from one. The usual, small labels need no hashing.
        let (mut small, mut large) = (vec![0_u32; 2 * labels.len()], HashMap::new());
        let mut starts = vec![0_u32];
        let number = |&label: &usize| {
            let number = small.get_mut(label).unwrap_or_else(|| large.entry(label).or_default());
            if *number == 0 {
                *number = starts.len() as u32;
                starts.push(0);
            }
            starts[*number as usize] += 1;
            *number - 1
        };
        let group_of: Vec<u32> = labels.iter().map(number).collect();
        // From sizes to starts, one place late. Placing the members then moves each to its group's end.
        starts.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
        let mut members = vec![0; labels.len()];
        for (atom, &group) in group_of.iter().enumerate() {
            let next = &mut starts[group as usize + 1];
            members[*next as usize] = atom;
            *next += 1;
        }
        Self { group_of: Arc::new(group_of), members: Arc::new(members), starts: Arc::new(starts) }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// A group's atoms, in ascending order. Some may be zero.
    #[inline]
    pub fn members(&self, group: usize) -> &[usize] {
        &self.members[self.starts[group] as usize..self.starts[group + 1] as usize]
    }

    #[inline]
    pub fn of(&self, atom: usize) -> usize {
        self.group_of[atom] as usize
    }
}
