"""The pursuits on jobs that `drawn` leaves out: a tolerance, one signal, threads and complex numbers."""

import argparse
import warnings
from functools import partial

import numpy as np
import spams
from harness import (
    CAMERA,
    Array,
    Timing,
    grey,
    heading,
    in_turn,
    label,
    ours,
    patches,
    problem,
    row,
    timed,
    unit,
)
from sklearn.linear_model import orthogonal_mp

BATCHES = {(20, 30, 7): 20_000, (64, 256, 8): 10_000, (256, 1024, 32): 2_000, (512, 2048, 64): 2_000}


def spams_omp(atoms: Array, signals: Array, sparsity: int, tolerance: float = 0.0) -> Timing:
    # Without `eps` and `lambda1`, the single-precision call sometimes returns zeros.
    options = {"L": sparsity, "eps": tolerance**2, "lambda1": 0.0, "numThreads": 1}
    return timed("SPAMS", lambda: spams.omp(signals, atoms, **options), atoms, signals)


def sklearn_omp(atoms: Array, signals: Array, sparsity: int, precompute: bool = False) -> Timing:
    options = {"n_nonzero_coefs": sparsity, "precompute": precompute}
    with warnings.catch_warnings(action="ignore"):
        return timed("scikit-learn", lambda: orthogonal_mp(atoms, signals, **options), atoms, signals)


def dct_patches() -> Array:
    line = np.cos(np.pi * np.outer(np.arange(8) + 0.5, np.arange(16)) / 16)
    return unit(np.kron(line, line))


def denoising() -> None:
    heading("Noisy patches over a DCT, to a tolerance, per signal")
    picture = grey(CAMERA)
    noisy = patches(picture + 25 * np.random.default_rng(0).standard_normal(picture.shape))[0]
    for dtype in (np.float64, np.float32):
        atoms, signals = dct_patches().astype(dtype), noisy.astype(dtype)
        own = partial(ours, "ormp", "batch", atoms, signals, "--sparsity", 64, "--tolerance", 230)
        row(np.dtype(dtype).name, *in_turn(own, partial(spams_omp, atoms, signals, 64, 230)), signals.shape[1])


def single() -> None:
    heading("One signal on a large dictionary")
    shape = (1024, 8192, 64)
    atoms, signals = problem(shape, 1, np.float64)
    peer = sklearn_omp(atoms, signals, shape[2])
    for selector in ("bmp", "mmp", "ormp"):
        for name, options in (("prepared", ["--prepared"]), ("with set-up", [])):
            own = ours(selector, "single", atoms, signals, "--sparsity", shape[2], *options)
            row(f"{selector} {label(shape, np.float64)} {name}", own, peer)


def itself() -> None:
    print("\n## ORMP beside itself\n\n| case | two threads' speed | complex's time | one by one's time |")
    print("|---|---|---|---|")
    for shape, count in BATCHES.items():
        for real, complex_type in ((np.float64, np.complex128), (np.float32, np.complex64)):
            inputs, budget = problem(shape, count, real), ("--sparsity", shape[2])
            sides = [
                partial(ours, "ormp", "batch", *inputs, *budget),
                partial(ours, "ormp", "batch", *inputs, *budget, threads=2),
                partial(ours, "ormp", "batch", *problem(shape, count, complex_type), *budget),
            ]
            if shape[0] <= 64:
                sides.append(partial(ours, "ormp", "single", *inputs, *budget, "--prepared"))
            batch, threaded, *others = in_turn(*sides)
            assert threaded.residual == batch.residual and all(other.residual < 0.1 for other in others)
            ratios = [batch.seconds / threaded.seconds, *(other.seconds / batch.seconds for other in others)]
            print(f"| {label(shape, real)} |", *(f"{ratio:.2f}× |" for ratio in ratios), flush=True)


def main(options: list[str]) -> None:
    tables = {table.__name__: table for table in (denoising, single, itself)}
    parser = argparse.ArgumentParser(prog="greedy", description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    for name in parser.parse_args(options).tables:
        tables[name]()
