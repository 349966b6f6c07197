//! Backward elimination on short atoms. A removal changes only what its neighbours are worth.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use super::pursuit::Pursuit;
use crate::fit::Fit;
use crate::{Error, Problem, Scalar};

impl<T: Scalar> Pursuit<'_, T> {
    /// Removes candidates for as long as `goes` agrees. It sees the one that is missed least, the
    /// number of its atoms, and by how much the squared residual would rise. The scores are not told.
    pub fn eliminate(&mut self, problem: &Problem<T>, mut goes: impl FnMut(usize, usize, f64) -> bool) {
        let mut moved: Vec<usize> = self.support.slots.keys().copied().collect();
        let (mut costs, mut queue) = (BTreeMap::new(), BinaryHeap::new());
        loop {
            for candidate in problem.candidates_of(&moved) {
                // The bits of a modulus sort as it does. Among equals, the later candidate goes.
                let cost = self.worth(problem, candidate).abs().to_bits();
                costs.insert(candidate, cost);
                queue.push((Reverse(cost), candidate));
            }
            let current = std::iter::from_fn(|| queue.pop()).find(|(cost, at)| costs.get(at) == Some(&cost.0));
            let Some((Reverse(cost), candidate)) = current else { return };
            if !goes(candidate, self.slots(problem, candidate).len(), f64::from_bits(cost)) {
                return;
            }
            costs.remove(&candidate);
            let weights = self.leave(problem, candidate).into_iter().flat_map(|change| change.projection.weights);
            let members = weights.filter_map(|(slot, _)| self.support.members.get(slot));
            moved = members.filter(|member| !member.coefficients.is_empty()).map(|member| member.atom).collect();
        }
    }

    fn worth(&mut self, problem: &Problem<T>, candidate: usize) -> f64 {
        if let [slot] = self.slots(problem, candidate)[..] {
            return self.support.members[slot].worth();
        }
        let gain = self.leave(problem, candidate).iter().map(|change| change.gain).sum();
        self.enter(problem, candidate);
        gain
    }

    /// Runs the pursuit again on the candidates of the fit, in the reverse order of their elimination,
    /// so that the stop, of whichever kind, keeps those that it needs.
    pub fn rerun(&mut self, problem: &Problem<T>) -> Result<Fit<T>, Error> {
        let (mut order, mut objective, mut lowest) = (Vec::new(), 0.0, (0.0, 0));
        self.eliminate(problem, |candidate, _, cost| {
            order.push(candidate);
            objective += cost - problem.goal.min_gain;
            lowest = if objective < lowest.0 { (objective, order.len()) } else { lowest };
            true
        });
        self.script = order.drain(lowest.1..).rev().collect();
        self.run(problem)
    }
}
