"""FOCUSS beside reweighted least squares written with SciPy and NumPy."""

import argparse

import numpy as np
from harness import Array, call, fastest, gaussian, unit
from scipy.linalg import get_blas_funcs, get_lapack_funcs


def chartrand_yin(atoms: Array, signal: Array) -> Array:
    """IRLS at p = 0. ε falls tenfold whenever a step changes x by under √ε/100, down to 1e-8."""
    rank_update = get_blas_funcs("herk" if np.iscomplexobj(atoms) else "syrk", (atoms,))
    cholesky_solve = get_lapack_funcs("posv", (atoms,))
    adjoint, x, weights, epsilon = atoms.conj().T, 0, np.ones(atoms.shape[1]), 1.0
    for _ in range(1000):
        normal = rank_update(1.0, atoms * np.sqrt(weights), lower=True)
        x, before = weights * (adjoint @ cholesky_solve(normal, signal, lower=True, overwrite_a=True)[1]), x
        if np.linalg.norm(x - before) < np.sqrt(epsilon) / 100 * np.linalg.norm(x):
            epsilon /= 10
            if epsilon < 1e-8:
                break
        weights = np.abs(x) ** 2 + epsilon
    return x


def gaussian_case(rows: int, count: int, sparsity: int, trials: int) -> tuple[Array, Array]:
    rng = np.random.default_rng((rows, count, sparsity))
    truth = np.zeros((count, trials))
    for column in truth.T:
        column[rng.choice(count, sparsity, replace=False)] = rng.standard_normal(sparsity)
    return unit(gaussian((rows, count), np.float64, rng)), truth


def adjacent_tones(trials: int) -> tuple[Array, Array]:
    truth = np.zeros((128, trials), np.complex128)
    truth[5:7] = np.exp(2j * np.pi * np.random.default_rng(0).random((2, trials)))
    return unit(np.exp(-2j * np.pi * np.outer(np.arange(32), np.arange(128)) / 128)), truth


def recovered(found: Array, truth: Array) -> str:
    return f"{np.mean(np.linalg.norm(found - truth, axis=0) < 1e-3 * np.linalg.norm(truth, axis=0)):.1%}"


def main(options: list[str]) -> None:
    argparse.ArgumentParser(description=__doc__).parse_args(options)
    print("\n## FOCUSS, per signal\n")
    print("| case | ours, ms | recovered | IRLS, ms | recovered | ratio | step, µs | `pinv` step, µs | ratio |")
    print("|---" * 9 + "|")
    cases = {
        "64×256 k=20": gaussian_case(64, 256, 20, 300),
        "256×1024 k=80": gaussian_case(256, 1024, 80, 20),
        "T2, adjacent columns": adjacent_tones(300),
    }
    for name, (atoms, truth) in cases.items():
        signals, trials = np.asfortranarray(atoms @ truth), truth.shape[1]
        inputs = {"atoms": atoms, "signals": signals}
        own = call(["select", "focuss", "single", "--tolerance", 1e-9, "--keep"], inputs, atoms.dtype)
        seconds, found = fastest(lambda a=atoms, b=signals: np.stack([chartrand_yin(a, y) for y in b.T], axis=1))

        # The first steps, before any atom has dropped out.
        job = ["select", "basic-focuss", "single", "--tolerance", 1e-9, "--steps", 4, "--prepared"]
        few = {"atoms": atoms, "signals": signals[:, :10]}
        start = np.linalg.pinv(atoms) @ signals[:, 0]
        brief, briefer, pinv_step = np.inf, np.inf, np.inf
        for _ in range(5):
            four, one = call(job, few, atoms.dtype), call([*job[:-2], 1, "--prepared"], few, atoms.dtype)
            brief, briefer = min(brief, four["seconds"]), min(briefer, one["seconds"])
            pinv_step = min(
                pinv_step, fastest(lambda a=atoms, x=start, b=signals[:, 0]: x * (np.linalg.pinv(a * x) @ b))[0]
            )
        step = (brief - briefer) / (four["steps"] - one["steps"])
        print(
            f"| {name} | {1e3 * own['seconds'] / trials:.3g} | {recovered(own['output'].reshape(trials, -1).T, truth)} "
            f"| {1e3 * seconds / trials:.3g} | {recovered(found, truth)} | {seconds / own['seconds']:.3g} "
            f"| {1e6 * step:,.0f} | {1e6 * pinv_step:,.0f} | {pinv_step / step:.3g} |",
            flush=True,
        )
