//! Wavelets, sampled Fourier transforms and products against their definitions.

use std::f64::consts::TAU;

use crate::common::*;

for_all_scalars!(
    wavelets_are_their_filter_banks,
    fourier_samples_are_rows_of_the_dft,
    products_are_matrix_products,
    pursuits_recover_a_picture_from_fourier_samples,
);

/// Checks every way in which a dictionary is read against the matrix that it should be.
fn assert_is<T: Scalar>(dict: &Dictionary<T>, expected: &DMatrix<Wide>, rng: &mut Generator) {
    let (rows, count) = expected.shape();
    let (x, y) = (gaussian::<T>(count, 1, rng), gaussian::<T>(rows, 1, rng));
    let rounding = 60.0 * eps::<T>() * expected.column_iter().map(|column| column.norm()).fold(0.0, f64::max);
    assert!((wide_matrix(&dict.to_matrix()) - expected).camax() <= rounding, "columns of {dict:?}");
    let applied = wide(rows, dict.apply(x.column(0)).unwrap().as_slice());
    assert!((applied - expected * wide_matrix(&x)).camax() <= rounding * wide_matrix(&x).norm(), "{dict:?}");
    let adjoint = wide(count, dict.correlate(y.column(0)).unwrap().as_slice());
    assert!((adjoint - expected.ad_mul(&wide_matrix(&y))).camax() <= rounding * wide_matrix(&y).norm(), "{dict:?}");
    for (norm, column) in dict.column_norms().iter().zip(expected.column_iter()) {
        assert!((norm - column.norm()).abs() <= rounding, "norms of {dict:?}");
    }

    // A pick under a mask is right only if the masked norms are.
    let single: Vec<bool> = (0..rows).map(|_| rng.random_bool(0.7)).collect();
    for observed in [single.clone(), (0..rows).map(|row| single[row & !1]).collect()] {
        let seen = Vec::from_iter((0..rows).filter(|&row| observed[row]));
        let (a, b) = (expected.select_rows(&seen), wide_matrix(&y).select_rows(&seen));
        let gains =
            a.column_iter().filter(|atom| atom.norm() > rounding).map(|atom| atom.dotc(&b).norm() / atom.norm());
        let left = b.norm_squared() - gains.fold(0.0, f64::max).powi(2);
        let fit = Bmp::default().select_masked(dict, y.column(0), &observed, Stop::Sparsity(1)).unwrap();
        assert!((fit.residual_norm().powi(2) - left).abs() <= 60.0 * eps::<T>() * b.norm_squared(), "mask on {dict:?}");
    }
}

fn low_pass(moments: usize) -> Vec<f64> {
    let dict = Dictionary::<f64>::wavelets(64, Wavelet::Daubechies(moments), 1).unwrap();
    dict.column(16).unwrap().rows(33 - moments, 2 * moments).iter().copied().collect()
}

#[test]
fn filters_are_orthonormal_and_have_their_moments() {
    let root = 3_f64.sqrt();
    let known = [1.0 + root, 3.0 + root, 3.0 - root, 1.0 - root].map(|tap| tap / 32_f64.sqrt());
    assert!(low_pass(2).iter().zip(known).all(|(ours, known)| (ours - known).abs() < 1e-15));
    for moments in 1..=10 {
        let taps = low_pass(moments);
        for shift in 0..moments {
            let product: f64 = taps.iter().zip(&taps[2 * shift..]).map(|(a, b)| a * b).sum();
            assert!((product - f64::from(shift == 0)).abs() < 4e-15, "{moments}: {product:e}");
            let term =
                |(k, tap): (usize, &f64)| tap * (-1_f64).powi(k as i32) * (k as f64 / 8.0 - 1.0).powi(shift as i32);
            assert!(taps.iter().enumerate().map(term).sum::<f64>().abs() < 1e-14, "{moments}");
        }
        // Of the filters with one modulus, that of least phase has its energy first.
        assert!(taps[..moments].iter().map(|tap| tap * tap).sum::<f64>() > 0.499 && taps[0] > 0.0);
    }
}

/// The wavelet transform, one level and one axis at a time.
fn analyze(mut picture: DMatrix<f64>, low: &[f64], levels: usize) -> DMatrix<f64> {
    let split = |x: DMatrix<f64>| {
        let (n, taps) = (x.nrows(), low.len());
        let tap = |i: usize, k: usize| if i < n / 2 { low[k] } else { low[taps - 1 - k] * (-1_f64).powi(k as i32) };
        let entry =
            |i: usize, j| (0..taps).map(|k| tap(i, k) * x[((2 * i + k + 1 + taps * n - taps / 2) % n, j)]).sum();
        (if n == 1 { x.clone() } else { DMatrix::from_fn(n, x.ncols(), entry) }).transpose()
    };
    for level in 0..levels {
        let mut block = picture.view_mut((0, 0), (picture.nrows() >> level, (picture.ncols() >> level).max(1)));
        block.copy_from(&split(split(block.clone_owned())));
    }
    picture
}

fn wavelets_are_their_filter_banks<T: Scalar>() {
    let rng = &mut rng(1);
    for (shape, moments, levels) in
        [((288, 1), 4, 5), ((264, 1), 1, 0), ((16, 1), 10, 4), ((36, 8), 3, 2), ((16, 24), 1, 3), ((8, 40), 2, 3)]
    {
        let (len, low) = (shape.0 * shape.1, low_pass(moments));
        let spike = |t: usize| DMatrix::from_fn(shape.0, shape.1, |i, j| f64::from(i + j * shape.0 == t));
        let rows = (0..len).flat_map(|t| analyze(spike(t), &low, levels).data.as_vec().clone());
        let dict = Dictionary::<T>::wavelets_2d(shape, Wavelet::Daubechies(moments), levels).unwrap();
        assert_is(&dict, &DMatrix::from_row_iterator(len, len, rows.map(Wide::from)), rng);
    }
}

fn some_frequencies(shape: (usize, usize), count: usize, rng: &mut Generator) -> Vec<(usize, usize)> {
    let drawn = (0..count).map(|_| (rng.random_range(0..shape.0), rng.random_range(0..shape.1)));
    drawn.chain([(0, 0), (shape.0 / 2, shape.1 / 2), (0, 0)]).collect()
}

fn fourier_samples_are_rows_of_the_dft<T: Scalar>() {
    let rng = &mut rng(2);
    for (shape, count) in
        [((600, 1), 110), ((601, 1), 110), ((1, 600), 110), ((20, 31), 110), ((35, 18), 110), ((4, 3), 5)]
    {
        let (frequencies, len, each) = (some_frequencies(shape, count, rng), shape.0 * shape.1, 2 / parts::<T>());
        let expected = DMatrix::from_fn(each * frequencies.len(), len, |row, t| {
            let (u, v) = frequencies[row / each];
            let turns =
                (u * t % shape.0) as f64 / shape.0 as f64 + (v * (t / shape.0) % shape.1) as f64 / shape.1 as f64;
            let entry = Wide::cis(-TAU * turns) / (len as f64).sqrt();
            if each == 1 { entry } else { [entry.re, entry.im][row % 2].into() }
        });
        assert_is(&Dictionary::<T>::sampled_fourier_2d(shape, &frequencies).unwrap(), &expected, rng);
    }
}

fn products_are_matrix_products<T: Scalar>() {
    let (rng, shape, len) = (&mut rng(3), (16, 20), 320);
    let frequencies = some_frequencies(shape, 104 * parts::<T>(), rng);
    let fourier = Dictionary::<T>::sampled_fourier_2d(shape, &frequencies).unwrap();
    let wavelets = Dictionary::wavelets_2d(shape, Wavelet::Daubechies(2), 2).unwrap();
    let (line, spikes) = (Dictionary::wavelets(len, Wavelet::Haar, 3).unwrap(), Dictionary::identity(len).unwrap());
    let both = Dictionary::union(&[spikes.clone(), wavelets.clone()]).unwrap();
    let dense = Dictionary::new(gaussian::<T>(9, len, rng) * scalar::<T>(1e9)).unwrap();
    let uneven = Dictionary::new(gaussian::<T>(len, 2, rng) * scalar::<T>(1e7)).unwrap();
    let uneven = Dictionary::union(&[Dictionary::gabor(len, 6, 3).unwrap(), uneven]).unwrap();
    let (cosines, short) = (Dictionary::dct(len, 330).unwrap(), Dictionary::dct(644, 210).unwrap());
    let windows = Dictionary::gabor(240, 4, 1).unwrap();
    let steps = Dictionary::wavelets(960, Wavelet::Haar, 2).unwrap();
    for (left, right) in [
        (&fourier, &both),
        (&fourier, &line),
        (&fourier, &cosines),
        (&line, &wavelets),
        (&dense, &wavelets),
        (&uneven, &short),
        (&windows, &steps),
    ] {
        // By hand, which is quick in a debug build.
        let [a, b] = [left, right].map(|factor| wide_matrix(&factor.to_matrix()));
        let mut expected = DMatrix::zeros(a.nrows(), b.ncols());
        for ((i, j), &entry) in (0..b.len()).map(|at| (at % b.nrows(), at / b.nrows())).zip(&b) {
            if entry != Wide::ZERO {
                let column = &mut expected.as_mut_slice()[j * a.nrows()..][..a.nrows()];
                column.iter_mut().zip(&a.as_slice()[i * a.nrows()..]).for_each(|(sum, a)| *sum += a * entry);
            }
        }
        assert_is(&Dictionary::product(left, right).unwrap(), &expected, rng);
    }
}

fn pursuits_recover_a_picture_from_fourier_samples<T: Scalar>() {
    let (rng, shape) = (&mut rng(4), (64, 32));
    let sampling = Dictionary::<T>::sampled_fourier_2d(shape, &some_frequencies(shape, 500, rng)).unwrap();
    let basis = Dictionary::wavelets_2d(shape, Wavelet::Daubechies(3), 2).unwrap();
    let (support, dict) = ([5, 77, 700, 1301, 2047], Dictionary::product(&sampling, &basis).unwrap());
    let picture: DVector<T> = support.iter().map(|&atom| basis.column(atom).unwrap()).sum();
    for selector in pursuits() {
        let fit = selector.select(&dict, sampling.apply(&picture).unwrap(), Stop::RelTol(1e-4)).unwrap();
        assert_eq!(fit.support(), support, "{selector:?}");
        assert!(wide(2048, (fit.reconstruct(&basis).unwrap() - &picture).as_slice()).norm() < 1e-3);
    }
}

#[test]
fn atoms_that_no_sample_sees_are_zero() {
    let sampling = Dictionary::<f64>::sampled_fourier(6000, &[0; 12]).unwrap();
    let basis = Dictionary::wavelets(6000, Wavelet::Daubechies(4), 3).unwrap();
    let norms = Dictionary::product(&sampling, &basis).unwrap().column_norms();
    assert!(norms[..750].iter().all(|&norm| norm > 0.1) && norms[750..].iter().all(|&norm| norm == 0.0));
}

#[test]
fn bad_transforms_are_refused_by_name() {
    let message = |result: Result<Dictionary<f64>, Error>| result.unwrap_err().to_string();
    assert!(message(Dictionary::wavelets_2d((300, 452), Wavelet::Haar, 3)).contains("300×452 samples allow 2"));
    assert!(message(Dictionary::wavelets(64, Wavelet::Haar, usize::MAX)).contains("levels"));
    assert!(message(Dictionary::wavelets(64, Wavelet::Daubechies(0), 1)).contains("moments"));
    assert!(message(Dictionary::wavelets(64, Wavelet::Daubechies(11), 1)).contains("from 1 to 10"));
    assert!(message(Dictionary::wavelets(0, Wavelet::Haar, 0)).contains("at least one row"));
    assert!(message(Dictionary::wavelets_2d((1 << 20, 1 << 20), Wavelet::Haar, 1)).contains("limit"));
    assert!(message(Dictionary::sampled_fourier(8, &[1, 8])).contains("index 1"));
    assert!(message(Dictionary::sampled_fourier_2d((8, 4), &[(7, 4)])).contains("(7, 4)"));
    assert!(message(Dictionary::sampled_fourier(8, &[])).contains("at least one row"));
    let (long, short) = (Dictionary::dct(80_000, 80_000).unwrap(), Dictionary::identity(3).unwrap());
    assert!(message(Dictionary::product(&long, &short)).contains("right factor, 3×3"));
    assert!(message(Dictionary::product(&long, &long)).contains("column norms"));
    assert!(short.apply([1.0]).is_err());
}
