"""The Lasso and NNLS beside SPAMS, celer, skglm, scikit-learn, SciPy, PyLops and spgl1.

Every side is judged by the objective of the coefficients that it returns. An iterative peer is timed at
the loosest of its tolerances that comes within 1e-6 of the least objective; this crate runs with its defaults.
"""

import argparse
import contextlib
import functools
import time
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import scipy.optimize
import scipy.sparse
import spams
from harness import CAMERA, Array, Timing, call, fastest, grey, patches, unit
from sklearn.exceptions import ConvergenceWarning

ACCURACY = 1e-6
TOLERANCES = [10.0**-exponent for exponent in range(1, 13)]
# A peer that is still short of the accuracy after a run this long is reported as it stands.
LONGEST_RUN = 5.0


def heading(title: str) -> None:
    columns = "| case | atoms | ours, ms | excess | peer | ms | excess | ratio |"
    print(f"\n## {title}\n\n{columns}\n{'|---' * 8}|", flush=True)


def row(case: str, atoms: float, own: Timing, peer: Timing) -> float:
    """Prints both times, and by how much each objective exceeds the better one."""
    least, ratio = min(own.residual, peer.residual), peer.seconds / own.seconds
    sides = [f"{1e3 * side.seconds:.3g} | {side.residual / least - 1:.0e}" for side in (own, peer)]
    print(f"| {case} | {atoms:.4g} | {sides[0]} | {peer.name} | {sides[1]} | {ratio:.3g} |", flush=True)
    return ratio


def objectives(atoms: Any, signals: Array, codes: Any, penalty: Array | float) -> Array:
    """½‖b − Ax‖² + λ‖x‖₁ for each column of `codes`, in double precision."""
    codes = (codes.toarray() if scipy.sparse.issparse(codes) else codes).astype(np.float64)
    codes = codes.reshape(atoms.shape[1], -1)
    errors = signals.reshape(atoms.shape[0], -1) - atoms @ codes
    return 0.5 * np.sum(errors**2, axis=0) + penalty * np.abs(codes).sum(axis=0)


def ours(job: list[object], atoms: Any, signals: Array) -> tuple[float, Array]:
    """The time, set-up included, and the codes."""
    inputs = {"signals": signals.reshape(atoms.shape[0], -1)}
    if scipy.sparse.issparse(atoms):
        parts = {"starts": atoms.indptr.astype(np.uint64), "rows": atoms.indices.astype(np.uint64)}
        inputs |= {name: part[:, None] for name, part in (parts | {"values": atoms.data}).items()}
    else:
        inputs["atoms"] = atoms
    report = call(["lasso", *job], inputs, atoms.dtype)
    return report["seconds"], report["output"].reshape(-1, atoms.shape[1]).T


def tuned(name: str, solve: Callable[[float], Any], judge: Callable[[Any], Array], best: Array, cap: float) -> Timing:
    """The peer at the loosest tolerance that is accurate enough, or at the first that takes over `cap` seconds."""
    for tolerance in TOLERANCES:
        began = time.perf_counter()
        values = judge(solve(tolerance))
        seconds = time.perf_counter() - began
        if np.all(values <= best * (1 + ACCURACY)):
            seconds = seconds if seconds > 0.5 else fastest(functools.partial(solve, tolerance))[0]
            return Timing(name, seconds, float(values.sum()))
        if seconds > cap:
            break
    return Timing(f"{name}, unfinished", seconds, float(values.sum()))


def quickest(peers: dict[str, Callable[[float], Any]], judge: Callable[[Any], Array], best: Array) -> Timing:
    timings: list[Timing] = []
    for name, solve in peers.items():
        cap = min([LONGEST_RUN, *(1.5 * timing.seconds + 0.01 for timing in timings)])
        timings.append(tuned(name, solve, judge, best, cap))
    return min(timings, key=lambda timing: timing.seconds)


def spectra(rng: np.random.Generator, count: int) -> Array:
    """Smooth positive spectra in 224 bands, each a slope with a few absorption lines."""
    bands = np.linspace(0, 1, 224)[:, None, None]
    centres, widths, depths = rng.random((3, 8, count))
    lines = 0.4 * depths * np.exp(-(((bands - centres) / (0.02 + 0.1 * widths)) ** 2))
    return unit((1 + bands[:, 0] * rng.uniform(-0.5, 0.5, count)) * np.prod(1 - lines, axis=1))


def mixtures(atoms: Array, count: int, rng: np.random.Generator) -> Array:
    """Four atoms each, with weights that sum to one, and 1% of noise."""
    chosen, weights = rng.integers(atoms.shape[1], size=(count, 4)), rng.dirichlet(np.ones(4), count)
    clean = np.sum(atoms[:, chosen] * weights, axis=2)
    return np.asfortranarray(clean + 0.01 / np.sqrt(len(atoms)) * rng.standard_normal(clean.shape))


def against_spams(case: str, atoms: Array, signals: Array, penalty: float, positive: bool, *job: object) -> None:
    seconds, codes = ours([*job, "--penalties", penalty, *(["--non-negative"] * positive)], atoms, signals)
    own = Timing("ours", seconds, objectives(atoms, signals, codes, penalty).sum())
    seconds, theirs = fastest(lambda: spams.lasso(signals, atoms, lambda1=penalty, pos=positive, numThreads=1))
    peer = Timing("SPAMS", seconds, objectives(atoms, signals, theirs, penalty).sum())
    row(case, np.count_nonzero(codes) / signals.shape[1], own, peer)


def batches() -> None:
    heading("The Lasso on batches")
    rng = np.random.default_rng(0)
    columns = patches(grey(CAMERA))[0]
    columns = unit(columns[:, rng.choice(np.flatnonzero(columns.any(axis=0)), 2256, replace=False)])
    for dtype in (np.float64, np.float32):
        atoms, signals = (np.asfortranarray(part, dtype) for part in (columns[:, :256], columns[:, 256:]))
        for penalty in (0.3, 0.12, 0.01):
            case = f"2,000 patches, 64×256, λ = {penalty}, {np.dtype(dtype).name}"
            against_spams(case, atoms, signals, penalty, False, "select")
    atoms = spectra(rng, 500)
    signals = mixtures(atoms, 1000, rng)
    for positive in (False, True):
        case = f"1,000 spectra, 224×500, λ = 0.001{', non-negative' * positive}"
        against_spams(case, atoms, signals, 1e-3, positive, "select")


def regression(rows: int, count: int, correlation: float) -> tuple[Array, Array]:
    """Gaussian columns whose neighbours have this correlation, 50 terms, and noise at a third of the signal."""
    rng = np.random.default_rng((rows, count))
    atoms = np.asfortranarray(rng.standard_normal((rows, count)))
    for column in range(1, count):
        atoms[:, column] = correlation * atoms[:, column - 1] + np.sqrt(1 - correlation**2) * atoms[:, column]
    return atoms, response(atoms, 50, rng)


def response(atoms: Any, terms: int, rng: np.random.Generator) -> Array:
    clean = atoms[:, rng.choice(atoms.shape[1], terms, replace=False)] @ rng.standard_normal(terms)
    return clean + np.std(clean) / 3 * rng.standard_normal(len(clean))


def estimators(atoms: Any, signal: Array, penalty: float) -> dict[str, Callable[[float], Array]]:
    import celer
    import skglm
    import sklearn.linear_model

    def solver(estimator: Any, **options: Any) -> Callable[[float], Array]:
        options |= {"alpha": penalty / len(signal), "fit_intercept": False}
        return lambda tolerance: estimator(tol=tolerance, **options).fit(atoms, signal).coef_

    warnings.simplefilter("ignore", ConvergenceWarning)
    # Compiles skglm's loops.
    skglm.Lasso(alpha=1e-6, fit_intercept=False, max_iter=2).fit(atoms[:, :50], signal)
    peers = {"skglm": solver(skglm.Lasso, max_iter=1000), "celer": solver(celer.Lasso, max_iter=1000)}
    plain = functools.partial(solver, sklearn.linear_model.Lasso, max_iter=5000, copy_X=False)
    tall = atoms.shape[0] > atoms.shape[1]
    return peers | {"scikit-learn": plain()} | ({"scikit-learn, Gram": plain(precompute=True)} if tall else {})


def against_estimators(case: str, atoms: Any, signal: Array, divisor: int) -> float:
    penalty = np.abs(atoms.T @ signal).max() / divisor
    judge = functools.partial(objectives, atoms, signal, penalty=penalty)
    seconds, codes = ours(["select", "--penalties", penalty], atoms, signal)
    peer = quickest(estimators(atoms, signal, penalty), judge, judge(codes))
    return row(f"{case}, λmax/{divisor}", np.count_nonzero(codes), Timing("ours", seconds, judge(codes).sum()), peer)


def against_paths(case: str, atoms: Array, signal: Array) -> float:
    import celer
    import skglm
    import sklearn.linear_model

    penalties = np.abs(atoms.T @ signal).max() * np.geomspace(1, 0.01, 30)
    alphas, judge = penalties / len(signal), functools.partial(objectives, atoms, signal, penalty=penalties)
    seconds, codes = ours(["path", "--penalties", *penalties], atoms, signal)
    skglm.Lasso(fit_intercept=False).path(atoms[:, :50], signal, alphas[:3])
    peers: dict[str, Callable[[float], Array]] = {
        "celer": lambda tol: celer.celer_path(atoms, signal, "lasso", alphas=alphas, tol=tol, prune=True)[1],
        "skglm": lambda tol: skglm.Lasso(fit_intercept=False, tol=tol).path(atoms, signal, alphas)[1],
        "scikit-learn": lambda tol: sklearn.linear_model.lasso_path(atoms, signal, alphas=alphas, tol=tol)[1],
    }
    own, peer = Timing("ours", seconds, judge(codes).sum()), quickest(peers, judge, judge(codes))
    return row(f"{case}, path of 30", np.count_nonzero(codes[:, -1]), own, peer)


def dense(
    shapes: Iterable[tuple[int, int]] = ((500, 5000), (5000, 500)), correlations: Iterable[float] = (0, 0.9)
) -> None:
    heading("The Lasso on one dense problem")
    ratios = []
    for rows, count in shapes:
        for correlation in correlations:
            case, problem = f"{rows}×{count}, correlation {correlation}", regression(rows, count, correlation)
            ratios += [against_estimators(case, *problem, divisor) for divisor in (2, 10, 100, 1000)]
            ratios.append(against_paths(case, *problem))
    print(f"\nGeometric mean of the ratios: {np.exp(np.mean(np.log(ratios))):.3g}")


def sparse() -> None:
    heading("The Lasso on a sparse matrix")
    rng = np.random.default_rng(0)
    atoms = scipy.sparse.random(20_000, 100_000, 0.001, "csc", rng=rng, data_rvs=rng.standard_normal)
    signal = response(atoms, 1000, rng)
    for divisor in (2, 10, 30):
        against_estimators("20,000×100,000 at 0.1%", atoms, signal, divisor)


def non_negative() -> None:
    heading("Non-negative least squares")
    rng = np.random.default_rng(0)
    endmembers = spectra(rng, 12)
    cases = {"1,000 spectra, 224×12": (endmembers, mixtures(endmembers, 1000, rng))}
    cases["224×12"] = (endmembers, mixtures(endmembers, 1, rng))
    for rows, count in ((100, 50), (500, 200), (2000, 1000)):
        atoms = np.asfortranarray(rng.standard_normal((rows, count)))
        cases[f"{rows}×{count}"] = (atoms, rng.standard_normal((rows, 1)))
    samples = np.arange(1000)
    blur = np.asfortranarray(np.exp(-(((samples[:, None] - samples) / 2) ** 2)))
    clean = blur @ np.maximum(0, np.sin(0.11 * samples**2))
    noise = 0.01 * np.sqrt(np.mean(clean**2)) * rng.standard_normal(1000)
    cases["blur, 1000×1000"] = (blur, (clean + noise)[:, None])
    for case, (atoms, signals) in cases.items():
        rows = np.ascontiguousarray(atoms)
        seconds, theirs = fastest(lambda a=rows, b=signals: np.transpose([scipy.optimize.nnls(a, y)[0] for y in b.T]))
        peer = Timing("SciPy", seconds, objectives(atoms, signals, theirs, 0).sum())
        for name, job in (("Lasso", ["select", "--penalties", 0, "--non-negative"]), ("Mmp", ["pursuit"])):
            seconds, codes = ours(job, atoms, signals)
            own = Timing("ours", seconds, objectives(atoms, signals, codes, 0).sum())
            row(f"{case}, `{name}`", np.count_nonzero(codes) / signals.shape[1], own, peer)
        against_spams(f"{case}, `Lasso`", atoms, signals, 0, True, "select")


class Reached(Exception):
    """Ends a peer's run from inside its operator."""


def spied(name: str, solve: Callable[[Any], object], operator: Any, judge: Any, best: float, cap: float) -> Timing:
    """The peer's time until it first applies the operator to coefficients that are accurate enough."""
    import pylops

    began, spying, least = time.perf_counter(), 0.0, np.inf

    def apply(codes: Array) -> Array:
        nonlocal spying, least
        image, start = operator @ codes, time.perf_counter()
        least = min(least, judge(codes, image))
        spying += time.perf_counter() - start
        if least <= best * (1 + ACCURACY) or start - began - spying > cap:
            raise Reached
        return image

    with contextlib.suppress(Reached):
        solve(pylops.FunctionOperator(apply, operator.rmatvec, *operator.shape, dtype=operator.dtype))
    suffix = "" if least <= best * (1 + ACCURACY) else ", unfinished"
    return Timing(name + suffix, time.perf_counter() - began - spying, least)


def restore(picture: Array, penalty: float = 0.003, levels: int = 4) -> None:
    """A quarter of the frequencies, most of them low, and complex db4 wavelets."""
    import pylops
    import spgl1

    side, shape = len(picture), picture.shape
    radii = np.hypot(*np.meshgrid(*[np.fft.fftfreq(side)] * 2)).ravel()
    chosen = np.sort(np.argsort(radii**2 * np.random.default_rng(0).random(side**2))[: side**2 // 4])
    wavelets = pylops.signalprocessing.DWT2D(shape, wavelet="db4", level=levels, dtype=complex)
    fourier = pylops.signalprocessing.FFT2D(shape, norm="ortho", engine="scipy", dtype=complex)
    sampling = pylops.Restriction(side**2, chosen, dtype=complex) @ fourier
    operator, samples = sampling @ wavelets.H, sampling @ (picture / picture.max()).ravel().astype(complex)

    def judge(codes: Array, image: Array) -> float:
        return 0.5 * np.linalg.norm(samples - image.ravel()) ** 2 + penalty * np.abs(codes).sum()

    inputs, own = {"signals": samples[:, None], "frequencies": np.array(np.divmod(chosen, side), np.uint64)}, {}
    # The default, and then the loosest gap that is accurate enough, as the peers are stopped.
    for gap in (1e-6, 1e-2, 3e-3, 1e-3, 1e-4):
        report = call(["mri", side, levels, penalty, gap], inputs, complex)
        codes = wavelets @ report["output"].reshape(shape).T.ravel()
        timing = Timing("ours", report["seconds"], judge(codes, operator @ codes))
        if not own:
            best, sigma = timing.residual, np.linalg.norm(samples - operator @ codes)
        if timing.residual <= best * (1 + ACCURACY):
            own[gap] = timing
        if len(own) == 2:
            break
    solvers = {
        "PyLops": lambda op: pylops.optimization.sparsity.fista(
            op, samples, niter=9999, eps=2 * penalty, alpha=1, tol=0
        ),
        "spgl1": lambda op: spgl1.spgl1(op, samples, sigma=sigma, iscomplex=True, opt_tol=1e-10, iter_lim=9999),
    }
    cap = 6 * LONGEST_RUN
    for name, solve in solvers.items():
        peer = spied(name, solve, operator, judge, best, cap)
        cap = min(cap, peer.seconds)
        for gap, timing in own.items():
            row(f"{side}², gap {gap:g}", report["atoms"], timing, peer)


def mri() -> None:
    from matplotlib.cbook import get_sample_data

    heading("Compressed sensing")
    with get_sample_data("s1045.ima.gz") as file:
        restore(np.frombuffer(file.read(), ">u2").reshape(256, 256))
    restore(grey(CAMERA))


def basis_pursuit(trials: int = 1000) -> None:
    """Not timed: compares the least ‖x‖₁ with that of HiGHS's vertex, solved for again in full precision."""
    worst, agreed = 0.0, 0
    for rows, count in ((4, 8), (10, 30), (20, 50), (32, 128)):
        rng = np.random.default_rng((rows, count))
        atoms = unit(rng.standard_normal((rows, count)))
        truth = np.zeros((count, trials // 4))
        for column in truth.T:
            terms = rng.integers(2, rows + 1)
            amplitudes = 10 ** np.r_[0, 5, rng.uniform(0, 5, terms - 2)] * rng.choice([-1, 1], terms)
            column[rng.choice(count, terms, replace=False)] = amplitudes
        signals = np.asfortranarray(atoms @ truth)
        for signal, codes in zip(signals.T, ours(["basis-pursuit"], atoms, signals)[1].T, strict=True):
            vertex = scipy.optimize.linprog(np.ones(2 * count), A_eq=np.c_[atoms, -atoms], b_eq=signal).x
            support = np.flatnonzero(vertex[:count] - vertex[count:])
            optimum = np.abs(np.linalg.lstsq(atoms[:, support], signal)[0]).sum()
            miss = max(abs(np.abs(codes).sum() / optimum - 1), np.linalg.norm(atoms @ codes - signal) / optimum)
            worst, agreed = max(worst, miss), agreed + (miss <= 1e-9 and np.count_nonzero(codes) <= rows)
    print(f"\nBasis pursuit equals HiGHS to 1e-9, with at most m atoms, in {agreed} of {trials}; at worst {worst:.0e}")


def main(options: list[str]) -> None:
    tables = {"batches": batches, "dense": dense, "sparse": sparse, "nnls": non_negative}
    tables |= {"mri": mri, "exact": basis_pursuit}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", help=f"any of {', '.join(tables)}; by default all")
    for table in parser.parse_args(options).tables or tables:
        tables[table]()
