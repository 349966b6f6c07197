"""Every call against NumPy, SciPy or a planted answer."""

import doctest
import pickle
import re
import tracemalloc
from pathlib import Path

import basis_selection as bs
import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
from basis_selection import continuous
from scipy.sparse.linalg import LinearOperator, aslinearoperator

DTYPES = [np.float32, np.float64, np.complex64, np.complex128]
SELECTORS = [None, "bmp", "mmp", "ormp", "focuss", "regularized_focuss", "sparse_bayes", bs.Lasso(refit=True)]
ROOT = Path(__file__).parents[2]


def gaussian(rng, shape, dtype=np.float64):
    values = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    return (values if np.dtype(dtype).kind == "c" else values.real).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("selector", SELECTORS)
def test_every_interface_finds_planted_atoms(rng, dtype, selector):
    A, x = gaussian(rng, (40, 60), dtype), np.zeros(60, dtype)
    x[[3, 41]] = 2, -1
    b, mask = A @ x, np.arange(40) % 4 > 0
    B, gapped = np.column_stack([b, 2 * b]), np.where(mask, b, np.nan)
    answers = [
        bs.select(A, b, selector, sparsity=2, rel_tol=1e-4).to_dense(),
        bs.select(A, gapped, selector, sparsity=2, mask=mask).to_dense(),
        bs.select_batch(A, B, selector, sparsity=2).to_scipy().toarray()[:, 1] / 2,
        bs.select_batch(A, gapped[:, None], selector, sparsity=2, mask=mask[:, None]).to_dense()[:, 0],
    ]
    if selector != "bmp":
        answers.append(bs.select_joint(A, B, selector, sparsity=2).to_dense()[:, 0])
    for answer in answers:
        assert answer.dtype == dtype and np.flatnonzero(answer).tolist() == [3, 41]
        assert np.allclose(answer, x, atol=0.5 if selector == "bmp" else 1e-4)


def test_each_stop_and_its_report():
    A, b = np.eye(6, dtype=int), [9, 0, -3, 1, 0, 0]
    cases = [
        ({}, [0, 2, 3], "exact fit"),
        ({"tol": 1.5}, [0, 2], "tolerance met"),
        ({"rel_tol": 0.5}, [0], "tolerance met"),
        ({"penalty": 1}, [0, 2], "no atom is worth its penalty"),
        ({"sparsity": 1}, [0], "budget reached"),
        ({"tol": 0, "sparsity": 2}, [0, 2], "budget reached"),
    ]
    for stop, support, end in cases:
        fit, codes = bs.select(A, b, **stop), bs.select_batch(A, np.c_[b], **stop)
        assert (fit.support.tolist(), fit.picks, fit.termination, *codes.terminations) == (support, support, end, end)
        assert np.allclose([fit.residual_norm, *codes.residual_norms], np.linalg.norm(b - fit.to_dense()))


def test_settings_reach_the_selectors(rng):
    A, b = gaussian(rng, (30, 12)), gaussian(rng, 30)
    for selector, stop in [(bs.Mmp(non_negative=True), {"tol": 0}), (bs.Lasso(non_negative=True), {"penalty": 0})]:
        assert np.allclose(bs.select(A, b, selector, **stop).to_dense(), scipy.optimize.nnls(A, b)[0])
    lasso = bs.select(np.eye(3), [3, 3, -3], bs.Lasso(weights=[0, 1, 2], ridge=1, start=[1, 1, 1]), penalty=1)
    assert np.allclose(lasso.to_dense(), [1.5, 1, -0.5]) and lasso.duality_gap < 1e-6
    assert np.allclose([fit.penalty for fit in bs.lasso_path(np.eye(2), [3, -1])], [3, 1, 0])
    assert np.allclose(bs.lasso_path(np.eye(2), [3, -1], [2, 0.5])[1].to_dense(), [2.5, -0.5])
    shrunk = bs.select(np.eye(2), [3, 0.2], bs.RegularizedFocuss(measure=1.0, lam=1.0), tol=0)
    assert np.allclose(shrunk.to_dense(), [2.5, 0])
    assert bs.select(A, b, bs.Bmp(max_iterations=3), tol=0).iterations == 3
    start = np.r_[0, np.ones(11)]
    assert 0 not in bs.select(A, b, bs.Focuss(measure="gaussian", start=start), tol=0).support


def test_signals_in_either_order_are_not_copied(rng):
    A, B = bs.Dictionary(gaussian(rng, (64, 80))), gaussian(rng, (64, 4000))
    expected = bs.select_batch(A, B[::-1].copy()[::-1], sparsity=2).to_dense()
    for signals in (np.ascontiguousarray(B), np.asfortranarray(B)):
        tracemalloc.start()
        codes = bs.select_batch(A, signals, sparsity=2)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < B.nbytes / 10 and np.array_equal(codes.to_dense(), expected)
    assert np.array_equal(bs.select_batch(A, B.astype(">f8"), sparsity=2, threads=3).to_dense(), expected)
    assert bs.select_batch(A, B[:, :0]).to_scipy().shape == (80, 0)


def test_sparse_matrices_and_operators_are_their_dense_twins(rng):
    sparse = scipy.sparse.random_array((200, 400), density=0.1, rng=rng, format="coo")
    dense = sparse.toarray()
    b = dense[:, [5, 300]] @ [1.0, 2.0] + 0.01 * rng.standard_normal(200)
    expected = bs.select(dense, b, sparsity=5).to_dense()
    known = bs.Dictionary(aslinearoperator(sparse), column_norms=np.linalg.norm(dense, axis=0))
    for A in (sparse, scipy.sparse.csr_matrix(sparse), aslinearoperator(sparse), known):
        assert np.allclose(bs.select(A, b, sparsity=5).to_dense(), expected)
        assert np.allclose(bs.select_batch(A, np.c_[b, b], sparsity=5).to_dense()[:, 1], expected)


def test_transforms_follow_numpy(rng):
    picture, sampled = rng.standard_normal((8, 16)), rng.random((8, 16)) < 0.4
    fourier, wavelets = bs.Dictionary.sampled_fourier(sampled), bs.Dictionary.wavelets((8, 16), 1, 1, np.complex128)
    samples = np.fft.fft2(picture, norm="ortho")[sampled]
    assert np.allclose(fourier @ picture.ravel(), samples)
    coefficients = wavelets.correlate(picture.ravel())
    assert np.allclose(coefficients.reshape(8, 16)[:4, :8], picture.reshape(4, 2, 8, 2).sum(axis=(1, 3)) / 2)
    assert np.allclose((fourier @ wavelets) @ coefficients, samples)
    assert np.allclose(bs.Dictionary.sampled_fourier(sampled[0]) @ picture[0], np.fft.fft(picture[0])[sampled[0]] / 4)
    assert np.allclose(bs.Dictionary.convolution(18, [1, 2, 3]) @ picture[0], np.convolve(picture[0], [1, 2, 3]))
    assert np.allclose(bs.Dictionary.dft(4, 8).to_dense(), np.fft.fft(np.eye(8))[:4])
    down, across = bs.Dictionary.dct(3, 5).to_dense(), bs.Dictionary.dct(4, 7).to_dense()
    assert np.allclose(bs.Dictionary.dct((3, 4), (5, 7)).to_dense(), np.kron(down, across))
    assert bs.Dictionary.gabor(64, 16, 4).atom_info(18) == (0.125, 4.0, 16)


def test_groups_and_fixed_columns(rng):
    A = gaussian(rng, (30, 7))
    dictionary = bs.Dictionary(A).with_groups(list("abcabcd")).with_fixed(6)
    x = np.array([0, 1, 0, 0, -2, 0, 5])
    assert np.allclose(bs.select(dictionary, A @ x, sparsity=1).to_dense(), x)
    codes = bs.select_batch(dictionary, np.c_[A @ x, A[:, 0]], sparsity=1)
    assert np.allclose(dictionary @ codes.to_scipy(), np.c_[A @ x, A[:, 0]])


def test_dictionaries_and_results_pickle(rng):
    A, b = gaussian(rng, (32, 9)), gaussian(rng, 32)
    parts = [bs.Dictionary(A), bs.Dictionary(scipy.sparse.csr_array(A)), bs.Dictionary(aslinearoperator(A))]
    parts += [bs.Dictionary.identity(32), bs.Dictionary.gabor(32, 8, 4), bs.Dictionary.convolution(32, A[:5])]
    parts += [
        bs.Dictionary.wavelets(32, 2, 2) @ parts[0],
        parts[0].with_groups([0, 1, 2] * 3).with_fixed([0]).with_table_limit(0),
    ]
    for dictionary in [*parts, bs.Dictionary.union(parts[:4])]:
        fit, codes = bs.select(dictionary, b, sparsity=2), bs.select_batch(dictionary, np.c_[b], sparsity=2)
        dictionary, *results = pickle.loads(pickle.dumps((dictionary, fit, codes)))
        for result in [bs.select(dictionary, b, sparsity=2), *results]:
            assert np.allclose(result.to_dense().ravel(), fit.to_dense())


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: bs.select([[1, np.nan]], [1]), ValueError, "dictionary at row 0, column 1"),
        (lambda: bs.select(np.eye(2), [1, 2, 3]), ValueError, "3×1"),
        (lambda: bs.select(np.eye(2), np.eye(2)), ValueError, "1 dimension"),
        (lambda: bs.select(np.eye(2), ["a", "b"]), TypeError, "numbers"),
        (lambda: bs.select(np.eye(2), [1, 2], tol=-1), ValueError, "tolerance"),
        (lambda: bs.select(np.eye(2), [1, 2], tol=1, penalty=1), ValueError, "only one"),
        (lambda: bs.select(np.eye(2), [1, 2], sparsity=-1), ValueError, "sparsity"),
        (lambda: bs.select(np.eye(2), [1, 2], "omp"), ValueError, "ormp, mmp"),
        (lambda: bs.select(np.eye(2), [1, 2], mask=[1, 0]), TypeError, "booleans"),
        (lambda: bs.select(np.eye(2), np.ma.array([1, 2], mask=[1, 0])), TypeError, "masked array"),
        (lambda: bs.select(bs.Dictionary.identity(2), [1j, 2]), TypeError, "complex dtype"),
        (lambda: bs.select_joint(np.eye(2), np.eye(2), "bmp"), ValueError, "joint"),
        (lambda: bs.select_batch(np.eye(2), np.eye(2), threads=0), ValueError, "threads"),
        (lambda: bs.Dictionary.identity(2).with_fixed([-1]), ValueError, "negative"),
        (lambda: bs.Dictionary.dct(2**40, 2), ValueError, "limit"),
    ],
)
def test_errors_name_the_cause(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_an_operators_exception_comes_through(rng):
    A, broken = gaussian(rng, (100, 700)), []

    def adjoint(y):
        if broken:
            raise ZeroDivisionError
        return A.T @ y

    dictionary = bs.Dictionary(LinearOperator(A.shape, lambda x: A @ x, adjoint, dtype=float))
    broken.append(True)
    with pytest.raises(ZeroDivisionError):
        bs.select_batch(dictionary, A[:, :3], sparsity=1)
    broken.clear()
    assert bs.select(dictionary, A[:, 9], sparsity=1).support.tolist() == [9]


def test_parameters_off_the_grid(rng):
    t = np.sort(rng.uniform(0, 100, 200))
    signal = 3 + 2 * np.cos(2 * np.pi * 0.123 * t + 1) + 0.01 * rng.standard_normal(200)
    tones = pickle.loads(pickle.dumps(continuous.select(continuous.Tones(t, (0, 0.5), trend=0), signal)))
    assert len(tones) == 1 and abs(tones.parameters[0, 0] - 0.123) < 4 * tones.standard_errors[0, 0] < 1e-4
    assert np.allclose([*tones.amplitudes, *tones.fixed], [2 * np.exp(1j), 3], atol=0.01)

    decaying = np.exp((2j * np.pi * 0.2 - 0.03) * (t - t[0]))
    found = continuous.select(continuous.Tones(t, (0, 0.5), dampings=(0, 0.1)), decaying, sparsity=1)
    assert np.allclose(found.parameters.ravel(), [0.2, 0.03])

    x, angles = np.arange(10) / 2, np.array([-20.3, 11.7])
    snapshots = np.exp(2j * np.pi * np.outer(x, np.sin(np.radians(angles)))) @ gaussian(rng, (2, 5), complex)
    found = continuous.select(continuous.SensorArray(x, (-90, 90)), snapshots)
    assert np.allclose(np.sort(found.parameters), [angles])

    peaks = continuous.Family(lambda centre: np.exp(-(((t - centre[0]) / 5) ** 2)), [(0, 100)])
    assert np.allclose(continuous.select(peaks, peaks.atom([41.3])).parameters, 41.3)


def test_the_documentation_runs():
    assert all(doctest.testmod(module).failed == 0 for module in (bs, continuous))
    for page in ("README.md", "python/README.md", "docs/python.md"):
        snippets, scope = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.S), {}
        assert snippets
        for snippet in snippets:
            exec(snippet, scope)
