//! Every route gives the picks and the accuracy of the naively written equations.

use basis_selection::plan::{Call, Load, Machine, Plan, Profile, Rule, Source};

use crate::common::naive::{self, Kind};
use crate::common::*;

for_all_scalars!(
    every_plan,
    close_calls,
    the_last_pick_of_several_snapshots,
    every_small_size,
    coherent_atoms,
    crowded_atoms,
    screened_signals,
    guesses_on_a_large_screen,
    several_blocks_of_the_screen,
    small_batches,
    masked_batches,
    gaps_on_the_screen,
    long_paths_in_a_batch,
    tolerances_in_a_batch,
    matrix_free,
    many_snapshots,
    snapshots_of_low_rank
);

fn kinds() -> impl Iterator<Item = (Kind, Box<dyn BasisSelector>)> {
    [Kind::Bmp, Kind::Mmp, Kind::Ormp].into_iter().zip(pursuits())
}

/// A problem, and what the equations make of it.
struct Oracle<'a> {
    kind: Kind,
    a: &'a DMatrix<Wide>,
    b: DMatrix<Wide>,
    /// The budget and the tolerance.
    stop: (usize, f64),
    outcome: naive::Outcome,
}

impl<'a> Oracle<'a> {
    fn new(kind: Kind, a: &'a DMatrix<Wide>, b: DMatrix<Wide>, budget: usize, ratio: f64) -> Self {
        let stop = (budget, ratio * b.norm());
        Self { kind, a, outcome: naive::pursue(kind, a, &b, stop.0, stop.1), b, stop }
    }
}

/// Where picks tie to rounding, the equations follow the answer. That cannot tell in which order it
/// took two tied atoms, so such cases are counted, and must be rare.
#[derive(Default)]
struct Tally {
    compared: usize,
    undecided: usize,
}

impl Tally {
    fn compare<T: Scalar>(&mut self, oracle: &Oracle, answer: &Answer, case: &str) {
        let Oracle { kind, a, ref b, stop, ref outcome } = *oracle;
        let (case, tie) = (format!("{kind:?} {:?} {case}, {}", a.shape(), answer.interface), 16.0 * eps::<T>());
        let followed =
            (outcome.margin < tie).then(|| naive::pursue_favouring(kind, a, b, stop, (&answer.support, tie)));
        let expected = followed.as_ref().unwrap_or(outcome);
        let size = expected.x.row_iter().zip(a.column_iter()).map(|(x, atom)| x.norm() * atom.norm()).sum::<f64>();
        let rounding = 32.0 * eps::<T>() * (b.norm() + size);
        assert!((answer.residual - (b - a * &answer.x).norm()).abs() <= rounding, "{case}: untrue residual");
        let agrees = answer.support.iter().all(|atom| expected.picks.contains(atom));
        if followed.is_some() && !agrees {
            return self.undecided += 1;
        }
        self.compared += 1;
        assert!(agrees, "{case}: {:?} {:?}", answer.support, expected.picks);
        let difference = (a * (&answer.x - &expected.x)).norm();
        assert!(difference <= 4.0 * rounding, "{case}: the fits differ by {difference:e}");
    }

    fn all_interfaces<T: Scalar>(&mut self, dict: &Dictionary<T>, b: &[T], budget: usize) {
        let (a, ratio) = (wide_matrix(&dict.to_matrix()), 1e3 * eps::<T>());
        for (kind, selector) in kinds() {
            let (oracle, stop) =
                (Oracle::new(kind, &a, wide(b.len(), b), budget, ratio), Stop::RelTol(ratio).at_most(budget));
            for answer in through_every_interface(&selector, dict, b, stop) {
                self.compare::<T>(&oracle, &answer, "");
            }
            if oracle.outcome.margin >= 16.0 * eps::<T>() {
                let fit = selector.select(dict, b, stop).unwrap();
                assert_eq!(fit.picks(), oracle.outcome.picks, "{kind:?} {:?}", a.shape());
                for (ours, theirs) in fit.residual_history().iter().zip(&oracle.outcome.residuals) {
                    assert!((ours - theirs).abs() <= oracle.stop.1, "{kind:?} {:?}: history", a.shape());
                }
            }
        }
    }

    /// Compares the first `checked` signals of a batch, under the plan that is chosen.
    fn batch<T: Scalar>(&mut self, a: &DMatrix<T>, signals: &DMatrix<T>, checked: usize, budget: usize, ratio: f64) {
        self.batch_under(&[None], a, (signals, None), checked, (budget, ratio));
    }

    /// The same under each of some plans, and perhaps a mask.
    fn batch_under<T: Scalar>(
        &mut self,
        plans: &[Option<Plan>],
        a: &DMatrix<T>,
        (signals, observed): (&DMatrix<T>, Option<&DMatrix<bool>>),
        checked: usize,
        (budget, ratio): (usize, f64),
    ) {
        let (dict, stop) = (Dictionary::new(a.clone()).unwrap(), Stop::RelTol(ratio).at_most(budget));
        let seen =
            |j: usize| (0..a.nrows()).filter(|&row| observed.is_none_or(|seen| seen[(row, j)])).collect::<Vec<_>>();
        for (kind, selector) in kinds() {
            let solve = |plan: &Option<Plan>| {
                let dict = plan.map_or(dict.clone(), |plan| dict.clone().with_plan(plan));
                let Some(observed) = observed else { return selector.select_batch(&dict, signals, stop).unwrap() };
                let hidden = signals.zip_map(observed, |sample, seen| if seen { sample } else { scalar(f64::NAN) });
                selector.select_masked_batch(&dict, &hidden, observed, stop).unwrap()
            };
            let all: Vec<Codes<T>> = plans.iter().map(solve).collect();
            for j in 0..checked {
                let (a, b) = (wide_matrix(&a.select_rows(&seen(j))), signals.columns(j, 1).select_rows(&seen(j)));
                if b.is_empty() {
                    assert!(all.iter().all(|codes| codes.get(j).unwrap().support().is_empty()));
                    continue;
                }
                let oracle = Oracle::new(kind, &a, wide_matrix(&b), budget, ratio);
                for (codes, plan) in all.iter().zip(plans) {
                    self.compare::<T>(&oracle, &Answer::of("batch", codes.get(j).unwrap()), &format!("{plan:?} {j}"));
                }
            }
        }
    }

    fn joint_under<T: Scalar>(
        &mut self,
        plans: &[Option<Plan>],
        a: &DMatrix<T>,
        signals: &DMatrix<T>,
        stop: (usize, f64),
    ) {
        let (dict, a) = (Dictionary::new(a.clone()).unwrap(), wide_matrix(a));
        for (kind, selector) in kinds().skip(1) {
            let oracle = Oracle::new(kind, &a, wide_matrix(signals), stop.0.min(a.nrows()), stop.1);
            for plan in plans {
                let dict = plan.map_or(dict.clone(), |plan| dict.clone().with_plan(plan));
                let fit = selector.select_joint(&dict, signals, Stop::RelTol(stop.1).at_most(stop.0)).unwrap();
                let (support, x) = (fit.support().to_vec(), wide_matrix(&fit.to_dense()));
                let (residual, termination) = (fit.residual_norm(), fit.termination());
                let answer = Answer { interface: "joint", support, x, residual, termination };
                self.compare::<T>(&oracle, &answer, &format!("{plan:?}"));
            }
        }
    }

    fn finish(self) {
        assert!(self.compared > 50 * self.undecided, "{} compared, {} undecided", self.compared, self.undecided);
    }
}

fn call(rows: usize, atoms: usize, budget: usize, load: Load) -> Call {
    let (profile, table_bytes) = (Profile::Projection(Rule::Reduction), 1 << 30);
    Call { rows, atoms, dense: true, grouped: false, crowding: 0.0, table_bytes, profile, budget, load }
}

/// Every plan that ORMP can follow for this load, on more than 128 atoms.
fn plans<T: Scalar>(load: Load) -> Vec<Option<Plan>> {
    let sources = [Source::WholeGram, Source::PartOfGram(128), Source::GramOnDemand, Source::Screen, Source::Matrix];
    let plain = sources.into_iter().flat_map(|source| [false, true].map(|in_products| Plan::with(source, in_products)));
    let all = plain.flat_map(|plan| {
        let single = Plan { single: true, ..plan };
        [plan, Plan { compresses: true, ..plan }, single, Plan { room_for_gram: false, room_for_copy: false, ..single }]
    });
    all.filter(|plan| plan.allowed_by::<T>(&call(40, 200, 9, load)) == *plan).map(Some).collect()
}

/// Short and long paths, on a matrix that is kept transposed and on one that is kept in strips.
fn every_plan<T: Scalar>() {
    let (mut rng, mut tally) = (rng(14), Tally::default());
    let [separate, masked, joint] = [Load::Separate(9), Load::Masked(9), Load::Joint(9)].map(plans::<T>);
    let single = if is_single::<T>() { 0 } else { 2 };
    assert_eq!((separate.len(), masked.len(), joint.len()), (8 + 3 * single, 3 + single, 14));
    let coherent = bumps::<T>(50, 140, 0.04) + gaussian::<T>(50, 140, &mut rng) * scalar::<T>(0.01);
    for (a, checked, stop) in [
        (gaussian(23, 131, &mut rng), 9, (9, 0.3)),
        (coherent, 3, (12, 0.0)),
        (gaussian(130, 1100, &mut rng), 1, (24, 0.0)),
    ] {
        let count = 5 * checked;
        let noise = gaussian::<T>(a.nrows(), count, &mut rng) * scalar::<T>(0.3);
        let signals = sparse_signals(&a, 20, count, &mut rng) + noise;
        let observed = DMatrix::from_fn(a.nrows(), count, |_, _| rng.random_bool(0.7));
        tally.batch_under(&separate, &a, (&signals, None), checked, stop);
        tally.batch_under(&masked, &a, (&signals, Some(&observed)), checked, stop);
        tally.joint_under(&joint, &a, &signals.columns(0, 5).into_owned(), (stop.0.min(12), stop.1));
    }
    tally.finish();
}

/// After some clear picks, two atoms' scores differ by less than single precision can see.
fn close_calls<T: Scalar>() {
    let (mut rng, mut tally) = (rng(15), Tally::default());
    let a = gaussian::<T>(96, 130, &mut rng);
    let mut signals = DMatrix::zeros(96, 6);
    for (j, mut signal) in signals.column_iter_mut().enumerate() {
        let (clear, rivals) = (a.columns(5 * j, j % 3 + 1), a.columns(5 * j + 3, 2));
        let q = clear.qr().q();
        let projected = rivals - &q * q.ad_mul(&rivals);
        let lead = [1e-7, -1e-7, 3e-8, -1e-11][j % 4];
        signal += clear.column_sum() * scalar::<T>(9.0);
        signal += projected.column(0).normalize() + projected.column(1).normalize() * scalar::<T>(1.0 + lead);
    }
    let mut plans = plans::<T>(Load::Separate(6));
    plans.retain(|plan| plan.is_some_and(|plan| plan.in_products));
    for budget in [2, 4] {
        tally.batch_under(&plans, &a, (&signals, None), 6, (budget, 1e-3));
    }
    tally.finish();
}

/// Both other atoms would leave no residual, and one of them only with coefficients near ±1000.
fn the_last_pick_of_several_snapshots<T: Scalar>() {
    let a = dmatrix![1.0, 1.0, 0.6; 0.0, -0.001, 0.8].map(scalar::<T>);
    let signals = dmatrix![9.0, 9.0; 1.0, 1.0].map(scalar::<T>);
    for plan in plans::<T>(Load::Joint(2)).into_iter().flatten() {
        let dict = Dictionary::new(a.clone()).unwrap().with_plan(plan);
        assert_eq!(
            Ormp::default().select_joint(&dict, &signals, Stop::Tol(0.0)).unwrap().support(),
            [0, 2],
            "{plan:?}"
        );
    }
}

#[test]
fn the_plans_of_typical_calls() {
    let avx2 = Machine { vector: 32, private_cache: 512 << 10, shared_cache: 32 << 20 };
    let avx512 = Machine { vector: 64, private_cache: 1 << 20, shared_cache: 16 << 20 };
    for machine in [avx2, avx512] {
        let plan = |rows, atoms, budget, load| {
            let plan = Plan::choose::<f64>(&call(rows, atoms, budget, load), &machine);
            (plan.source, plan.in_products, plan.single)
        };
        assert_eq!(plan(20, 30, 7, Load::Separate(10_000)), (Source::WholeGram, true, false));
        assert_eq!(plan(256, 1024, 32, Load::Separate(2000)), (Source::WholeGram, true, true));
        assert_eq!(plan(256, 1024, 32, Load::Masked(2000)), (Source::Matrix, true, true));
        assert_eq!(plan(256, 1024, 32, Load::Joint(16)), (Source::GramOnDemand, true, false));
        assert_eq!(plan(64, 256, 8, Load::Separate(1)), (Source::GramOnDemand, true, false));
        assert_eq!(plan(1024, 8192, 64, Load::Separate(1)), (Source::Screen, false, false));
        assert!(Plan::choose::<f64>(&call(16, 1000, 4, Load::Joint(5000)), &machine).compresses);

        let large = call(384, 17_000, 32, Load::Separate(5000));
        let Source::PartOfGram(columns) = Plan::choose::<f32>(&large, &machine).source else { panic!("a cliff") };
        assert!(columns > 15_000 && 4 * 17_000 * (columns + 384) <= large.table_bytes);
        assert_eq!(Plan::choose::<f32>(&Call { table_bytes: 1 << 31, ..large }, &machine).source, Source::WholeGram);
    }
}

/// Bumps deep inside a gap show far less of themselves than single precision can hold.
#[test]
fn a_search_in_single_precision_copes_with_hidden_atoms() {
    let mut rng = rng(17);
    let (dict, signals) = (Dictionary::new(bumps::<f64>(60, 40, 0.015)).unwrap(), gaussian(60, 8, &mut rng));
    let observed = DMatrix::from_fn(60, 8, |row, j| !(10 + j..40).contains(&row));
    let [exact, single] = [false, true].map(|single| {
        let dict = dict.clone().with_plan(Plan { single, ..Plan::with(Source::Matrix, true) });
        Ormp::default().select_masked_batch(&dict, &signals, &observed, Stop::Sparsity(6)).unwrap()
    });
    assert!(exact.nonzeros() > 8 && exact.iter().zip(single.iter()).all(|(a, b)| a.support() == b.support()));
}

#[test]
fn a_limit_on_the_tables_changes_no_pick() {
    let mut rng = rng(16);
    let (dict, signals) = (Dictionary::new(gaussian::<f64>(40, 700, &mut rng)).unwrap(), gaussian(40, 80, &mut rng));
    let supports = |dict: &Dictionary<f64>| {
        let codes = Ormp::default().select_batch(dict, &signals, Stop::Sparsity(10)).unwrap();
        codes.iter().map(|code| code.support().to_vec()).collect::<Vec<_>>()
    };
    let expected = supports(&dict);
    for bytes in [0, 300_000, 1_000_000, 3_000_000, usize::MAX] {
        assert_eq!(supports(&dict.clone().with_table_limit(bytes)), expected, "{bytes}");
    }
}

fn every_small_size<T: Scalar>() {
    let (mut rng, mut tally) = (rng(1), Tally::default());
    let sizes = (1..=35)
        .flat_map(|rows| [(rows, 36 - rows), (rows, rows + 30)])
        .chain((36..=70).map(|rows| (rows, 2 * rows - 9)));
    for (rows, atoms) in sizes {
        let dict = Dictionary::new(gaussian::<T>(rows, atoms, &mut rng)).unwrap();
        let budget = (rows / 2).clamp(1, 9).min(atoms);
        tally.all_interfaces(&dict, gaussian::<T>(rows, 1, &mut rng).as_slice(), budget);
    }
    tally.finish();
}

fn coherent_atoms<T: Scalar>() {
    let (mut rng, mut tally) = (rng(2), Tally::default());
    for (rows, atoms, width) in [(30, 45, 0.05), (41, 100, 0.04), (64, 90, 0.1), (130, 600, 0.01)] {
        let a = bumps::<T>(rows, atoms, width) + gaussian::<T>(rows, atoms, &mut rng) * scalar::<T>(0.003);
        let dict = Dictionary::new(a.clone()).unwrap();
        for b in sparse_signals(&a, 9, 3, &mut rng).column_iter() {
            tally.all_interfaces(&dict, b.as_slice(), 6);
        }
        tally.batch(&a, &sparse_signals(&a, 30, 300, &mut rng), 2, 14, 0.0);
    }
    tally.finish();
}

/// In order, a fine grid keeps ORMP off the screen. Shuffled, it does not.
fn crowded_atoms<T: Scalar>() {
    let (mut rng, mut tally) = (rng(12), Tally::default());
    let (rows, atoms) = (70, 2003);
    let grid = bumps::<T>(rows, atoms, 0.03) + gaussian::<T>(rows, atoms, &mut rng) * scalar::<T>(0.003);
    for stride in [1, 701] {
        let a = DMatrix::from_fn(rows, atoms, |row, atom| grid[(row, atom * stride % atoms)]);
        let signals = sparse_signals(&a, 7, 13, &mut rng);
        tally.batch(&a, &signals, 1, 5, 0.0);
        tally.all_interfaces(&Dictionary::new(a).unwrap(), signals.column(1).as_slice(), 5);
    }
    tally.finish();
}

fn screened_signals<T: Scalar>() {
    let (mut rng, mut tally) = (rng(3), Tally::default());
    for (rows, atoms) in [(17, 5003), (66, 1500), (131, 1025), (1203, 97)] {
        let mut a = gaussian::<T>(rows, atoms, &mut rng);
        // Spikes, which quantize very differently from the rest.
        (0..atoms).step_by(7).for_each(|atom| a[(atom % rows, atom)] *= scalar(30.0));
        let b = sparse_signals(&a, 5, 1, &mut rng) + gaussian::<T>(rows, 1, &mut rng);
        tally.all_interfaces(&Dictionary::new(a).unwrap(), b.as_slice(), 9);
    }
    tally.finish();
}

/// Planted atoms make the guesses come true, and the noise after them makes some fail.
fn guesses_on_a_large_screen<T: Scalar>() {
    let (mut rng, mut tally) = (rng(8), Tally::default());
    let a = gaussian::<T>(330, 3300 / parts::<T>(), &mut rng);
    let b = sparse_signals(&a, 9, 1, &mut rng) + gaussian::<T>(330, 1, &mut rng);
    tally.all_interfaces(&Dictionary::new(a).unwrap(), b.as_slice(), 14);
    tally.finish();
}

fn several_blocks_of_the_screen<T: Scalar>() {
    let (mut rng, mut tally) = (rng(9), Tally::default());
    tally.batch(&gaussian::<T>(19, 34_001, &mut rng), &gaussian(19, 2, &mut rng), 2, 4, 0.0);
    tally.finish();
}

/// Every width of the products that signals share, with a table that fills on demand and with none.
fn small_batches<T: Scalar>() {
    let (mut rng, mut tally) = (rng(10), Tally::default());
    for (rows, atoms) in [(9, 150), (70, 201), (5, 333), (17, 400)] {
        let a = gaussian::<T>(rows, atoms, &mut rng);
        for count in [2, 3, 5, 13] {
            tally.batch(&a, &gaussian(rows, count, &mut rng), count, 4, 0.4);
        }
    }
    tally.finish();
}

fn masked_batches<T: Scalar>() {
    let (mut rng, mut tally) = (rng(11), Tally::default());
    for (rows, atoms, count) in [(8, 12, 61), (37, 101, 17), (70, 900, 9), (300, 7, 6)] {
        let (a, signals) = (gaussian::<T>(rows, atoms, &mut rng), gaussian::<T>(rows, count, &mut rng));
        let observed = DMatrix::from_fn(rows, count, |_, j| j != 2 && rng.random_bool(0.8));
        tally.batch_under(&[None], &a, (&signals, Some(&observed)), count, (4, 0.5));
    }
    tally.finish();
}

/// The best atoms show only a little of themselves, and others nothing at all. Faint ones are kept from
/// filling the gap, which the equations know nothing of, so there the screen must agree with the scan.
fn gaps_on_the_screen<T: Scalar>() {
    let (mut rng, mut tally) = (rng(12), Tally::default());
    for (rows, atoms, share, faint) in [
        (70, 4001, 0.5, false),
        (70, 4001, 0.5, true),
        (401, 700, 0.1, false),
        (401, 700, 0.1, true),
        (333, 3300, 0.7, true),
    ] {
        let shares = if faint { [1.0, 0.3, 0.1, 0.05, 0.01, 1e-4, 0.0] } else { [1.0, 0.8, 0.7, 0.6, 0.5, 0.45, 0.0] };
        let observed: Vec<bool> = (0..rows).map(|_| rng.random_bool(share)).collect();
        let seen: Vec<usize> = (0..rows).filter(|&row| observed[row]).collect();
        let extreme = if is_single::<T>() { 1e4 } else { 1e28 };
        let a = gaussian::<T>(rows, atoms, &mut rng).map_with_location(|row, atom, entry| {
            let shown = if observed[row] { shares[atom % 7] } else { 1.0 };
            entry * scalar(shown * [1.0, extreme, 1.0 / extreme][atom % 3])
        });
        let mut b = gaussian::<T>(rows, 1, &mut rng) * scalar::<T>(0.02);
        for atom in 7..13 {
            let norm = wide_matrix(&a.select_columns(&[atom]).select_rows(&seen)).norm();
            b += a.column(atom) * scalar::<T>(atom as f64 / norm);
        }
        let (mask, screen) = (DMatrix::from_column_slice(rows, 1, &observed), Plan::with(Source::Screen, false));
        if !faint {
            tally.batch_under(&[Some(screen)], &a, (&b, Some(&mask)), 1, (9, 0.0));
            continue;
        }
        let dict = Dictionary::new(a).unwrap();
        for selector in pursuits() {
            let [screened, scanned] = [screen, Plan::with(Source::Matrix, false)].map(|plan| {
                selector
                    .select_masked(&dict.clone().with_plan(plan), b.as_slice(), &observed, Stop::Sparsity(9))
                    .unwrap()
            });
            assert!(screened.picks() == scanned.picks() && screened.picks().len() > 1, "{selector:?} {rows}×{atoms}");
        }
    }
    tally.finish();
}

fn long_paths_in_a_batch<T: Scalar>() {
    let (mut rng, mut tally) = (rng(4), Tally::default());
    for (rows, atoms, budget) in [(70, 515, 37), (96, 1000, 27)] {
        tally.batch(&gaussian::<T>(rows, atoms, &mut rng), &gaussian(rows, 400, &mut rng), 3, budget, 0.0);
    }
    tally.finish();
}

fn tolerances_in_a_batch<T: Scalar>() {
    let (mut rng, mut tally) = (rng(5), Tally::default());
    for (rows, atoms, ratio) in [(20, 30, 0.1), (33, 70, 0.3), (80, 530, 0.2)] {
        let a = gaussian::<T>(rows, atoms, &mut rng);
        tally.batch(&a, &gaussian(rows, 400, &mut rng), 5, rows, ratio);
        tally.batch(&a, &sparse_signals(&a, 4, 400, &mut rng), 5, rows, 1e-4);
    }
    tally.finish();
}

fn matrix_free<T: Scalar>() {
    let (mut rng, mut tally) = (rng(6), Tally::default());
    let dict = Dictionary::from_operator(Opaque(gaussian::<T>(101, 700, &mut rng))).unwrap();
    assert!(format!("{dict:?}").contains("matrix_free: true"));
    tally.all_interfaces(&dict, gaussian::<T>(101, 1, &mut rng).as_slice(), 8);
    tally.finish();
}

fn many_snapshots<T: Scalar>() {
    let (mut rng, mut tally) = (rng(7), Tally::default());
    for (rows, atoms, snapshots) in [
        (9, 20, 2),
        (20, 33, 5),
        (37, 100, 16),
        (12, 700, 3),
        (280, 1003, 2),
        (16, 40, 50),
        (7, 300, 401),
        (17, 900, 130),
    ] {
        let (a, signals) = (gaussian::<T>(rows, atoms, &mut rng), gaussian::<T>(rows, snapshots, &mut rng));
        tally.joint_under(&[None], &a, &signals, (12, 0.6));
    }
    tally.finish();
}

/// Far more snapshots than rows, from three sources or from one in three guises; some are silent.
fn snapshots_of_low_rank<T: Scalar>() {
    let mut rng = rng(13);
    for (rank, heard, noise) in [(3, 700, 0.0), (1, 700, 0.0), (3, 2, 0.0), (3, 700, 0.3)] {
        let (a, support) = (gaussian::<T>(24, 400, &mut rng), [5, 170, 399]);
        let mut sources = gaussian::<T>(3, rank, &mut rng).map(|x| x + x.signum()) * gaussian::<T>(rank, 700, &mut rng);
        sources.columns_mut(heard, 700 - heard).fill(T::zero());
        let (clean, hiss) = (a.select_columns(&support) * sources, gaussian::<T>(24, 700, &mut rng));
        let signals = &clean + hiss.normalize().scale(clean.norm()) * scalar::<T>(noise);
        let (dict, b) = (Dictionary::new(a.clone()).unwrap(), wide_matrix(&signals));
        let planted = wide_matrix(&a.select_columns(&support));
        let expected = planted.ad_mul(&planted).lu().solve(&planted.ad_mul(&b)).unwrap();
        for selector in refitting() {
            let stop = if noise > 0.0 { Stop::Auto } else { Stop::Tol(0.0) };
            let (fit, case) =
                (selector.select_joint(&dict, &signals, stop).unwrap(), format!("{selector:?} {rank} {heard}"));
            assert_eq!(fit.support(), support, "{case}");
            let (x, rounding) = (fit.coefficients().map(widen), 32.0 * eps::<T>() * b.norm());
            assert!((&planted * (&x - &expected)).norm() <= rounding, "{case}");
            assert!((fit.residual_norm() - (&b - &planted * x).norm()).abs() <= rounding, "{case}");
            let reason = if noise > 0.0 { Termination::NoiseReached } else { Termination::ToleranceMet };
            assert_eq!(fit.termination(), reason, "{case}");
        }
    }
}

/// The level is chosen once per process, so each runs in a child.
fn run_at_level(level: &str, filters: &[&str]) -> (bool, String) {
    let mut command = std::process::Command::new(std::env::current_exe().unwrap());
    let output = command.args(filters).env("BASIS_SELECTION_SIMD", level).output().unwrap();
    (output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned())
}

#[test]
fn at_each_lower_simd_level() {
    let lower = [("avx2", 32), ("baseline", 16)].into_iter().filter(|level| level.1 < Machine::this().vector);
    for (level, _) in lower {
        let filters = ["every_plan::f64", "every_small_size", "routes::screened_signals::f", "cases::tie"];
        let (passed, text) = run_at_level(level, &filters);
        assert!(passed && text.contains("routes::every_plan::f64 ... ok"), "{level}: {text}");
    }
}

#[test]
fn an_unknown_simd_level_is_refused() {
    let (passed, text) = run_at_level("avx3", &["routes::a_limit_on_the_tables"]);
    assert!(!passed && text.contains("BASIS_SELECTION_SIMD") && text.contains("avx3"), "{text}");
}
