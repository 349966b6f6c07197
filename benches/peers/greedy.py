"""The pursuits beside SPAMS and scikit-learn."""

import warnings

import numpy as np
import spams
from harness import CAMERA, Array, Timing, grey, heading, label, ours, patches, problem, row, timed, unit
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


def batches() -> None:
    heading("Batches, set-up included, per signal")
    for shape, count in BATCHES.items():
        for dtype in (np.float64, np.float32):
            atoms, signals = problem(shape, count, dtype)
            peer = spams_omp(atoms, signals, shape[2])
            for selector in ("ormp", "mmp"):
                own = ours(selector, "batch", atoms, signals, "--sparsity", shape[2])
                row(f"{selector} {label(shape, dtype)}", own, peer, count)
            if dtype is np.float64:
                row(f"mmp {label(shape, dtype)}", own, sklearn_omp(atoms, signals, shape[2], True), count)
    picture = grey(CAMERA)
    noisy = patches(picture + 25 * np.random.default_rng(0).standard_normal(picture.shape))[0]
    for dtype in (np.float64, np.float32):
        atoms, signals = dct_patches().astype(dtype), noisy.astype(dtype)
        own = ours("ormp", "batch", atoms, signals, "--tolerance", 230)
        row(f"ormp denoising patches {np.dtype(dtype).name}", own, spams_omp(atoms, signals, 64, 230), signals.shape[1])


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
    heading("ORMP beside itself, per signal")
    for shape, count in BATCHES.items():
        for real, complex_type in ((np.float64, np.complex128), (np.float32, np.complex64)):
            atoms, signals = problem(shape, count, real)
            budget = ("--sparsity", shape[2])
            batch = ours("ormp", "batch", atoms, signals, *budget)
            threaded = ours("ormp", "batch", atoms, signals, *budget, threads=2)
            row(f"two threads, {label(shape, real)}", threaded, Timing("one", batch.seconds, batch.residual), count)
            others = {"complex": ours("ormp", "batch", *problem(shape, count, complex_type), *budget)}
            if shape[0] <= 64:
                others["one by one"] = ours("ormp", "single", atoms, signals, *budget, "--prepared")
            for name, other in others.items():
                row(f"batch, {label(shape, real)}", batch, Timing(name, other.seconds, other.residual), count)
