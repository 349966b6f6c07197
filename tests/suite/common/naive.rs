//! The papers' equations, written as they are printed, in complex double precision.

use super::{DMatrix, Wide};

pub type Matrix = DMatrix<Wide>;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Bmp,
    Mmp,
    Ormp,
}

pub struct Outcome {
    pub picks: Vec<usize>,
    pub residuals: Vec<f64>,
    /// For the columns as given, one column per signal.
    pub x: Matrix,
    /// The least lead of a pick's score over the next best, relative to ‖b‖ and to its projected norm.
    pub margin: f64,
}

pub fn unit_columns(a: &Matrix) -> Matrix {
    let mut unit = a.clone();
    unit.column_iter_mut().for_each(|mut column| _ = column.try_normalize_mut(0.0));
    unit
}

/// A⁺b.
pub fn pseudoinverse_solve(a: &Matrix, b: &Matrix) -> Matrix {
    let svd = a.clone().svd(true, true);
    svd.solve(b, 1e-13 * svd.singular_values.max()).unwrap()
}

/// Least squares on the independent columns `support`, as a dense result.
pub fn least_squares(a: &Matrix, support: &[usize], b: &Matrix) -> Matrix {
    let mut x = Matrix::zeros(a.ncols(), b.ncols());
    if !support.is_empty() {
        let (q, r) = a.select_columns(support).qr().unpack();
        let fitted = r.solve_upper_triangular(&q.ad_mul(b)).unwrap();
        support.iter().enumerate().for_each(|(row, &atom)| x.set_row(atom, &fitted.row(row)));
    }
    x
}

/// Equations 1–2, 9–11 or 5–8, until `budget` atoms are distinct or the residual is within `tolerance`.
pub fn pursue(kind: Kind, a: &Matrix, b: &Matrix, budget: usize, tolerance: f64) -> Outcome {
    pursue_favouring(kind, a, b, (budget, tolerance), (&[], 0.0))
}

/// [`pursue`], where a `favoured` atom wins if the best leads it by less than `tie`.
pub fn pursue_favouring(
    kind: Kind,
    a: &Matrix,
    b: &Matrix,
    (budget, tolerance): (usize, f64),
    (favoured, tie): (&[usize], f64),
) -> Outcome {
    let unit = unit_columns(a);
    let (mut projected, mut residual) = (unit.clone(), b.clone());
    let mut out = Outcome { picks: vec![], residuals: vec![], x: Matrix::zeros(a.ncols(), b.ncols()), margin: 1.0 };
    let mut support = Vec::new();
    while support.len() < budget && residual.norm() > tolerance {
        // With one direction left, every atom would lower the residual equally, and the best correlated is taken.
        let projects = kind == Kind::Ormp && support.len() + 1 < a.nrows();
        let correlations = if projects { &projected } else { &unit }.ad_mul(&residual);
        let length = |atom: usize| if projects { projected.column(atom).norm() } else { 1.0 };
        let score = |atom: usize| if length(atom) > 0.0 { correlations.row(atom).norm() / length(atom) } else { 0.0 };
        let mut scores: Vec<(usize, f64)> = (0..a.ncols())
            .filter(|atom| kind == Kind::Bmp || !support.contains(atom))
            .map(|atom| (atom, score(atom)))
            .collect();
        scores.sort_by(|a, b| b.1.partial_cmp(&a.1).expect("no score is NaN"));
        let (first, best) = scores[0];
        let lead = |&(atom, score): &(usize, f64)| (best - score) * length(atom).min(length(first)) / b.norm();
        // A zero atom is no rival.
        out.margin = scores[1..].iter().filter(|other| length(other.0) > 0.0).map(lead).fold(out.margin, f64::min);
        let pick =
            scores.iter().find(|other| favoured.contains(&other.0) && lead(other) < tie).map_or(first, |tied| tied.0);

        let direction =
            if kind == Kind::Bmp { unit.column(pick).into_owned() } else { projected.column(pick).normalize() };
        let step = direction.ad_mul(&residual);
        residual -= &direction * &step;
        if kind == Kind::Bmp {
            out.x[pick] += step[0] / a.column(pick).norm();
        } else {
            projected -= &direction * direction.ad_mul(&projected);
        }
        if !support.contains(&pick) {
            support.push(pick);
        }
        out.picks.push(pick);
        out.residuals.push(residual.norm());
    }
    if kind != Kind::Bmp {
        out.x = least_squares(a, &support, b);
    }
    out
}

/// Equation 7 with W² = diag(g); at λ = 0, equation 12.
pub fn weighted_step(a: &Matrix, b: &Matrix, g: &[f64], lambda: f64) -> Matrix {
    let w = Matrix::from_fn(g.len(), g.len(), |i, j| if i == j { g[i].sqrt() } else { 0.0 }.into());
    let mut stacked = (a * &w).insert_rows(a.nrows(), g.len(), Wide::ZERO);
    (0..g.len()).for_each(|i| stacked[(a.nrows() + i, i)] = lambda.sqrt().into());
    w * pseudoinverse_solve(&stacked, &b.clone().insert_rows(a.nrows(), g.len(), Wide::ZERO))
}
