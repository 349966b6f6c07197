"""Runs each scikit-learn and SPAMS row of docs/migrating.md on both sides, on columns of unequal norm."""

import argparse
import re
import sys
import warnings
from collections.abc import Iterator

import basis_selection as bs
import numpy as np
import spams
from harness import ROOT, Array, gaussian, planted, unit
from sklearn import decomposition, linear_model
from sklearn.linear_model import orthogonal_mp

# A row's call, by how much the sides differ, and by how much they may.
Row = tuple[str, float, float]
ROWS, ATOMS, SIGNALS = 60, 90, 8
EXACT = {"tol": 1e-14, "max_iter": 10**6}


def same(call: str, theirs: Array, ours: Array, allowed: float = 1e-9) -> Row:
    assert np.count_nonzero(theirs), call
    return call, float(np.linalg.norm(theirs - ours) / np.linalg.norm(theirs)), allowed


def with_constant(A: Array) -> bs.Dictionary:
    return bs.Dictionary(np.c_[A, np.ones(len(A))]).with_fixed(A.shape[1])


def sklearn_pursuits(A: Array, B: Array) -> Iterator[Row]:
    U, norms, b = unit(A), np.linalg.norm(A, axis=0), B[:, 0]
    fit = bs.select(A, b, "mmp", sparsity=7)
    yield same("orthogonal_mp(A, b, n_nonzero_coefs=k)", orthogonal_mp(U, b, n_nonzero_coefs=7) / norms, fit.to_dense())
    t = 0.001 * b @ b
    theirs = orthogonal_mp(U, b, n_nonzero_coefs=2, tol=t) / norms
    yield same("orthogonal_mp(A, b, n_nonzero_coefs=k, tol=t)", theirs, bs.select(A, b, "mmp", tol=t**0.5).to_dense())
    theirs = orthogonal_mp(U, B, n_nonzero_coefs=7, precompute=True) / norms[:, None]
    yield same("orthogonal_mp(A, B, precompute=True)", theirs, bs.select_batch(A, B, "mmp", sparsity=7).to_dense())

    values, vectors = np.linalg.eigh(A.T @ A)
    R = (vectors * np.sqrt(values.clip(0))).T[-ROWS:]
    theirs = linear_model.orthogonal_mp_gram(U.T @ U, U.T @ b, n_nonzero_coefs=7) / norms
    ours = bs.select(R, np.linalg.lstsq(R.T, A.T @ b)[0], "mmp", sparsity=7).to_dense()
    yield same("orthogonal_mp_gram(G, Ab)", theirs, ours)

    path = orthogonal_mp(U, b, n_nonzero_coefs=7, return_path=True) / norms[:, None]
    assert (path[fit.picks] != 0).argmax(axis=1).tolist() == list(range(7))
    steps = np.column_stack([bs.select(A, b, "mmp", sparsity=j).to_dense() for j in range(1, 8)])
    yield same("orthogonal_mp(A, b, return_path=True)", path, steps)

    spreads = np.linalg.norm(A - A.mean(axis=0), axis=0)
    model = linear_model.OrthogonalMatchingPursuit(n_nonzero_coefs=7).fit(A / spreads, b + 3)
    ours = bs.select(with_constant(A), b + 3, "mmp", sparsity=7).to_dense()
    yield same("OrthogonalMatchingPursuit()", np.r_[model.coef_ / spreads, model.intercept_], ours)

    # The rules differ, so their fits agree only to the level of the noise, which is 5%.
    model = linear_model.OrthogonalMatchingPursuitCV(fit_intercept=False, max_iter=12).fit(U, b)
    yield same("OrthogonalMatchingPursuitCV()", model.predict(U), A @ bs.select(A, b, "mmp").to_dense(), 0.05)


def sklearn_lassos(A: Array, B: Array) -> Iterator[Row]:
    b, a, exact = B[:, 0], 0.002, {"gap": 1e-14}
    theirs = linear_model.Lasso(a, fit_intercept=False, **EXACT).fit(A, b).coef_
    yield same("Lasso(alpha=a, fit_intercept=False)", theirs, bs.select(A, b, "lasso", penalty=ROWS * a).to_dense())
    model = linear_model.Lasso(a, positive=True, **EXACT).fit(A, b)
    ours = bs.select(with_constant(A), b, bs.Lasso(non_negative=True), penalty=ROWS * a).to_dense()
    yield same("Lasso(alpha=a, positive=True)", np.r_[model.coef_, model.intercept_], ours)
    theirs = linear_model.ElasticNet(a, l1_ratio=0.7, fit_intercept=False, **EXACT).fit(A, b).coef_
    ours = bs.select(A, b, bs.Lasso(ridge=ROWS * a * 0.3), penalty=ROWS * a * 0.7).to_dense()
    yield same("ElasticNet(alpha=a, l1_ratio=r, fit_intercept=False)", theirs, ours)
    theirs = linear_model.MultiTaskLasso(a, fit_intercept=False, **EXACT).fit(A, B).coef_.T
    ours = bs.select_joint(A, B, bs.Lasso(**exact), penalty=ROWS * a).to_dense()
    yield same("MultiTaskLasso(alpha=a, fit_intercept=False)", theirs, ours, 1e-6)
    alphas, theirs, _ = linear_model.lasso_path(A, b, alphas=[0.02, 0.005, 0.001], **EXACT)
    yield same(
        "lasso_path(A, b, alphas=alphas)",
        theirs,
        np.column_stack([fit.to_dense() for fit in bs.lasso_path(A, b, ROWS * alphas)]),
    )


def spams_selection(A: Array, B: Array) -> Iterator[Row]:
    U, norms, one = unit(A), np.linalg.norm(A, axis=0)[:, None], {"numThreads": 1}
    t = 0.002 * float(np.median((B * B).sum(axis=0)))
    theirs = spams.omp(B, U, L=9, eps=t, lambda1=0.0, **one).toarray() / norms
    yield same("omp(X, D, L=k, eps=t)", theirs, bs.select_batch(A, B, tol=t**0.5, sparsity=9).to_dense())
    theirs = spams.omp(B, U, L=ROWS, eps=0.0, lambda1=t / 20, **one).toarray() / norms
    yield same("omp(X, D, lambda1=l)", theirs, bs.select_batch(A, B, penalty=t / 20).to_dense())

    mask = np.asfortranarray(np.repeat((np.arange(ROWS) % 3 > 0)[:, None], SIGNALS, axis=1))
    seen = np.linalg.norm(A[mask[:, 0]], axis=0)
    theirs = spams.ompMask(B, np.asfortranarray(A / seen), mask, L=20, eps=t, lambda1=0.0, **one).toarray()
    ours = bs.select_batch(A, B, tol=(t * mask.mean()) ** 0.5, sparsity=20, mask=mask).to_dense()
    yield same("ompMask(X, D, B, L=k, eps=t)", theirs / seen[:, None], ours)

    theirs = spams.somp(B, U, np.array([0, 4], np.int32), L=40, eps=10 * t, **one).toarray() / norms
    ours = [bs.select_joint(A, group, tol=(10 * t * 4) ** 0.5, sparsity=40).to_dense() for group in np.hsplit(B, 2)]
    yield same("somp(X, D, groups, L=k, eps=t)", theirs, np.hstack(ours))

    theirs = spams.lasso(B, A, lambda1=0.1, lambda2=0.05, **one).toarray()
    yield same(
        "lasso(X, D, lambda1=l, lambda2=r)",
        theirs,
        bs.select_batch(A, B, bs.Lasso(ridge=0.05), penalty=0.1).to_dense(),
        1e-6,
    )
    theirs = spams.lasso(B, A, lambda1=4 * t, mode=1, **one).toarray()
    yield same(
        "lasso(X, D, lambda1=t, mode=1)", theirs, bs.select_batch(A, B, "lasso", tol=2 * t**0.5).to_dense(), 1e-6
    )


def learning(rng: np.random.Generator) -> Iterator[Row]:
    """Learners end in different minima, so ours must reach their objective to 2%."""
    atoms, penalty = unit(gaussian((12, 16), np.float64, rng)), 0.2
    X, learner = planted(atoms, 2, 1500, rng), bs.DictionaryLearner(16, penalty=penalty, coder="lasso")
    start = np.asfortranarray((atoms + 0.1 * gaussian(atoms.shape, np.float64, rng)) * rng.uniform(0.5, 1, 16))

    def reaches(call: str, theirs: Array, ours: bs.Dictionary) -> Row:
        def objective(D: Array) -> float:
            codes = spams.lasso(X, np.asfortranarray(D), lambda1=penalty, numThreads=1).toarray()
            return float(0.5 * np.linalg.norm(X - D @ codes) ** 2 + penalty * abs(codes).sum())

        return call, objective(ours.to_dense()) / objective(theirs) - 1, 0.02

    ours, stream = learner.fit(X).dictionary, learner.stream()
    model = decomposition.DictionaryLearning(16, alpha=penalty, fit_algorithm="cd", max_iter=30, random_state=0)
    yield reaches("DictionaryLearning(n, alpha=a).fit(X)", model.fit(X.T).components_.T, ours)
    model = decomposition.MiniBatchDictionaryLearning(16, alpha=penalty, fit_algorithm="cd", random_state=0)
    for batch in np.hsplit(X, 15) * 3:
        model.partial_fit(batch.T)
        stream.feed(batch)
    yield reaches("MiniBatchDictionaryLearning(n, alpha=a).partial_fit(X)", model.components_.T, stream.dictionary)
    options = {"lambda1": penalty, "iter": 200, "numThreads": 1, "verbose": False}
    yield reaches("trainDL(X, K=n, lambda1=l)", spams.trainDL(X, K=16, **options), ours)
    ours = learner.fit(X, start=start).dictionary
    yield reaches("trainDL(X, D=start, lambda1=l)", spams.trainDL(X, D=start, **options), ours)


def main(options: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    rng = np.random.default_rng(parser.parse_args(options).seed)
    U = unit(gaussian((ROWS, ATOMS), np.float64, rng))
    A, B = np.asfortranarray(U * 10 ** rng.uniform(-1, 1, ATOMS)), planted(U, 5, SIGNALS, rng)
    with warnings.catch_warnings(action="ignore"):
        rows = [*sklearn_pursuits(A, B), *sklearn_lassos(A, B), *spams_selection(A, B), *learning(rng)]

    print("| row | difference | allowed |\n|---|---|---|")
    for call, difference, allowed in rows:
        print(f"| `{call}` | {difference:.1e} | {allowed:.0e} |")
    page = (ROOT / "docs" / "migrating.md").read_text(encoding="utf-8")
    listed = re.findall(r"^\| `(.*?)`", page[page.index("## scikit-learn") : page.index("## MATLAB")], re.M)
    agreed = {call for call, difference, allowed in rows if difference <= allowed}
    if wrong := agreed.symmetric_difference(listed):
        sys.exit(f"rows that disagree, or are not both listed and run: {sorted(wrong)}")
