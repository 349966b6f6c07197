"""FOCUSS beside reweighted least squares, root-MUSIC and exhaustive search, all in SciPy and NumPy."""

import argparse
import itertools

import numpy as np
from harness import Array, call, fastest, gaussian, unit
from scipy.linalg import get_blas_funcs, get_lapack_funcs
from sklearn.datasets import load_diabetes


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


def irls() -> None:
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


def root_music(snapshots: Array, count: int) -> Array:
    """In degrees, for sensors half a wavelength apart."""
    sensors = len(snapshots)
    noise = np.linalg.eigh(snapshots @ snapshots.conj().T)[1][:, :-count]
    projector = noise @ noise.conj().T
    roots = np.roots([np.trace(projector, offset) for offset in range(sensors - 1, -sensors, -1)])
    inside = roots[np.abs(roots) < 1]
    return np.sort(np.degrees(np.arcsin(np.angle(inside[np.argsort(-np.abs(inside))[:count]]) / np.pi)))


def directions(trials: int = 300) -> None:
    print("\n| sources, within 0.5° | ours | ms | root-MUSIC, told the count | ms |\n" + "|---" * 5 + "|")
    angles, rng = np.arange(-120, 121) / 2, np.random.default_rng(1)
    atoms = np.exp(1j * np.pi * np.outer(np.arange(16), np.sin(np.radians(angles))))
    # The sources, how they mix independent signals, the snapshots and the decibels.
    scenes = {
        "10° and 13.5°": ([140, 147], np.eye(2), 50, 20),
        "the same, coherent": ([140, 147], np.ones((2, 1)), 50, 20),
        "three, one 30 dB weaker": ([80, 140, 160], np.diag([1, 1, 10**-1.5]), 200, 30),
    }
    for name, (sources, mixing, samples, snr) in scenes.items():
        clean = atoms[:, sources] @ mixing @ gaussian((mixing.shape[1], samples * trials), atoms.dtype, rng)
        noise = gaussian(clean.shape, atoms.dtype, rng)
        signals = clean + noise * np.linalg.norm(clean) / np.linalg.norm(noise) * 10 ** (-snr / 20)
        own = call(["dipoles", samples], {"atoms": atoms, "signals": signals}, atoms.dtype)
        ours = [angles[row != 0] for row in own["output"].reshape(trials, -1)]
        seconds, theirs = fastest(lambda b=signals, s=sources: [root_music(y, len(s)) for y in np.hsplit(b, trials)])
        rates = [
            np.mean([len(found) == len(sources) and np.all(np.abs(found - angles[sources]) <= 0.5) for found in side])
            for side in (ours, theirs)
        ]
        print(
            f"| {name} | {rates[0]:.1%} | {1e3 * own['seconds']:.2f} | {rates[1]:.1%} | {1e3 * seconds / trials:.2f} |"
        )


def subsets() -> None:
    print("\n| diabetes predictors | ours | the best of all subsets | forward selection |\n" + "|---" * 4 + "|")
    predictors, response = load_diabetes(return_X_y=True, scaled=False)
    atoms, forward = np.column_stack([predictors, np.ones(len(response))]), []

    def residual(subset: list[int]) -> float:
        return float(np.linalg.lstsq(atoms[:, [*subset, 10]], response)[1][0])

    for size in range(1, 11):
        own = call(
            ["dipoles", 1, "--count", size, "--fixed", 10], {"atoms": atoms, "signals": response[:, None]}, float
        )
        best = min(map(list, itertools.combinations(range(10), size)), key=residual)
        forward = min((sorted([*forward, other]) for other in range(10) if other not in forward), key=residual)
        print(f"| {size} | {np.flatnonzero(own['output'][:10]).tolist()} | {best} | {forward} |")


def main(options: list[str]) -> None:
    parts = {"irls": irls, "directions": directions, "subsets": subsets}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    for part in parser.parse_args(options).parts:
        parts[part]()
