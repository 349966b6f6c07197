//! Pursuits on groups and beside fixed columns, against forward selection written out.

use crate::common::naive::{self, Kind, Matrix};
use crate::common::*;

for_all_scalars!(picks_are_those_of_forward_selection, auto_counts_groups);

/// The columns of `budget` groups, each the best by MMP's or ORMP's score, after the `fixed` ones.
fn forward(kind: Kind, a: &Matrix, b: &Matrix, labels: &[usize], fixed: &[usize], budget: usize) -> Vec<usize> {
    let leftover = |columns: &[usize], b: &Matrix| b - a * naive::least_squares(a, columns, b);
    let members = |label: usize| (0..labels.len()).filter(move |atom| labels[*atom] == label && !fixed.contains(atom));
    let mut support = fixed.to_vec();
    for _ in 0..budget {
        let left = |&label: &usize| {
            let (before, target) = if kind == Kind::Ormp { (&support[..], b) } else { (fixed, &leftover(&support, b)) };
            leftover(&before.iter().copied().chain(members(label)).collect::<Vec<_>>(), target).norm()
        };
        let open = labels.iter().copied().filter(|&label| members(label).any(|atom| !support.contains(&atom)));
        support.extend(members(open.min_by(|a, b| left(a).total_cmp(&left(b))).unwrap()));
    }
    support.sort_unstable();
    support
}

/// Groups of one to four columns, which are not side by side.
fn labels(atoms: usize, rng: &mut Generator) -> Vec<usize> {
    let mut labels: Vec<usize> = (0..).flat_map(|group| vec![7 * group; 1 + group % 4]).take(atoms).collect();
    rand::seq::SliceRandom::shuffle(&mut labels[..], rng);
    labels
}

fn picks_are_those_of_forward_selection<T: Scalar>() {
    let mut rng = rng(100);
    for (snapshots, fixed) in [(1, &[][..]), (3, &[]), (1, &[2, 11]), (2, &[0])] {
        let (a, signals) = (gaussian::<T>(26, 30, &mut rng), gaussian::<T>(26, snapshots, &mut rng));
        let (labels, wide_a, b) = (labels(30, &mut rng), wide_matrix(&a), wide_matrix(&signals));
        let dict = Dictionary::new(a).unwrap().with_groups(&labels).unwrap().with_fixed(fixed).unwrap();
        for (kind, selector) in [Kind::Mmp, Kind::Ormp].into_iter().zip(&pursuits()[1..]) {
            let support = forward(kind, &wide_a, &b, &labels, fixed, 4);
            let fit = selector.select_joint(&dict, &signals, Stop::Sparsity(4)).unwrap();
            assert_eq!((fit.support(), fit.termination()), (&support[..], Termination::BudgetReached), "{kind:?}");
            let error = wide_matrix(&fit.to_dense()) - naive::least_squares(&wide_a, &support, &b);
            assert!(error.norm() < 300.0 * eps::<T>(), "{kind:?}");
        }
    }
}

fn auto_counts_groups<T: Scalar>() {
    let mut rng = rng(101);
    let (a, labels) = (gaussian::<T>(60, 100, &mut rng), labels(100, &mut rng));
    let support: Vec<usize> = (0..100).filter(|&atom| [0, 7 * 3, 7 * 10].contains(&labels[atom])).collect();
    let clean = a.select_columns(&support) * gaussian::<T>(support.len(), 1, &mut rng).map(|x| x + x.signum());
    let noisy = &clean + gaussian::<T>(60, 1, &mut rng) * scalar::<T>(0.1);
    let dict = Dictionary::new(a).unwrap().with_groups(&labels).unwrap();
    for selector in refitting().into_iter().chain([Box::new(SubspacePursuit) as _]) {
        for (b, stop) in [(&clean, Stop::Tol(0.0)), (&noisy, Stop::Auto), (&noisy, Stop::Penalty(1.0))] {
            for answer in through_every_interface(&selector, &dict, b.as_slice(), stop) {
                assert_eq!(answer.support, support, "{selector:?} {stop:?} {}", answer.interface);
            }
        }
    }
}
