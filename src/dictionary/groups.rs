//! Which atoms are picked and counted as one.

/// A partition of the atoms, with groups numbered from zero in the order of their first atoms.
#[derive(Clone, Debug, PartialEq)]
pub struct Groups {
    group_of: Vec<usize>,
    /// The atoms, group by group.
    members: Vec<usize>,
    /// Where each group's atoms start, and where the last one's end.
    starts: Vec<usize>,
}

impl Groups {
    /// Atoms with equal labels make a group.
    pub fn new(labels: &[usize]) -> Self {
        let mut numbers = std::collections::HashMap::new();
        let number = |label| {
            let next = numbers.len();
            *numbers.entry(label).or_insert(next)
        };
        let group_of: Vec<usize> = labels.iter().map(number).collect();
        let mut members = Vec::from_iter(0..labels.len());
        members.sort_by_key(|&atom| group_of[atom]);
        let starts = (0..=numbers.len()).map(|group| members.partition_point(|&atom| group_of[atom] < group)).collect();
        Self { group_of, members, starts }
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// A group's atoms, in ascending order. Some may be zero.
    #[inline]
    pub fn members(&self, group: usize) -> &[usize] {
        &self.members[self.starts[group]..self.starts[group + 1]]
    }

    #[inline]
    pub fn of(&self, atom: usize) -> usize {
        self.group_of[atom]
    }
}
