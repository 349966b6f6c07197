"""Dictionary learning beside `spams.trainDL` and scikit-learn's NMF."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import spams
from harness import CAMERA, Array, call, fastest, grey, patches, unit
from scipy.optimize import linear_sum_assignment
from sklearn.decomposition import NMF


def spams_learn(
    signals: Array, passes: float, penalty: float = 0.15, atoms: int = 256, **more: bool
) -> tuple[float, Array]:
    batch = min(512, signals.shape[1])
    options = {"K": atoms, "lambda1": penalty, "batchsize": batch, "numThreads": 1, "verbose": False}
    return fastest(lambda: spams.trainDL(signals, iter=round(passes * signals.shape[1] / batch), **options, **more))


def learn(signals: Array, *options: object, atoms: int = 256) -> tuple[float, Array, int]:
    report = call(["learn", atoms, *options], {"signals": signals}, signals.dtype)
    return report["seconds"], np.asfortranarray(report["output"].reshape(atoms, -1).T), int(report["passes"])


def held_out_error(atoms: Array, signals: Array, sparsity: int = 8) -> float:
    """The relative error, with SPAMS as the coder for both sides."""
    codes = spams.omp(signals, unit(atoms), L=sparsity, eps=0.0, lambda1=0.0, numThreads=1)
    return float(np.linalg.norm(signals - (codes.T @ unit(atoms).T).T) / np.linalg.norm(signals))


def split_patches(picture: Path) -> tuple[Array, Array]:
    columns = patches(grey(picture))[0]
    columns = unit(columns[:, np.linalg.norm(columns, axis=0) > 1e-6])
    order = np.random.default_rng(0).permutation(columns.shape[1])
    return np.asfortranarray(columns[:, order[:40_000]]), np.asfortranarray(columns[:, order[40_000:60_000]])


def photographs(pictures: list[Path]) -> None:
    print("\n## Learning 256 atoms from 40,000 patches\n")
    print("| picture | side | passes | seconds | held-out error |\n|---|---|---|---|---|")
    for picture in pictures:
        train, test = split_patches(picture)
        runs = [("SPAMS", *spams_learn(train, passes), passes) for passes in (3, 10)]
        runs += [("ours", *learn(train, 8, "--passes", passes)) for passes in (1, 2, 3, 10)]
        runs.append(("ours, default", *learn(train, 8)))
        for side, seconds, atoms, passes in runs:
            print(
                f"| {picture.name} | {side} | {passes} | {seconds:.2f} | {held_out_error(atoms, test):.4f} |",
                flush=True,
            )


def denoising() -> None:
    print("\n## Denoising camera.png at σ = 25 with a learned dictionary\n")
    print("| side | learning, s | coding, s | PSNR, dB |\n|---|---|---|---|")
    clean, rng = grey(CAMERA), np.random.default_rng(0)
    noisy, means = patches(clean + 25 * rng.standard_normal(clean.shape))
    train = np.asfortranarray(noisy[:, rng.permutation(noisy.shape[1])[:40_000]])

    def psnr(estimates: Array) -> float:
        total, count = np.zeros(clean.shape), np.zeros(clean.shape)
        height, width = clean.shape[0] - 7, clean.shape[1] - 7
        for index, pixels in enumerate(estimates + means):
            window = np.s_[index // 8 : index // 8 + height, index % 8 : index % 8 + width]
            total[window] += pixels.reshape(height, width)
            count[window] += 1
        return float(10 * np.log10(255**2 / np.mean((np.clip(total / count, 0, 255) - clean) ** 2)))

    # SPAMS learns on patches of unit norm, as its λ expects, or on raw ones at λ = 3σ.
    for name, signals, penalty in (("SPAMS, unit patches", unit(train), 0.15), ("SPAMS, raw patches", train, 75.0)):
        learning, atoms = spams_learn(signals, 2, penalty)
        atoms = unit(atoms)
        coding, codes = fastest(lambda a=atoms: spams.omp(noisy, a, L=64, eps=230.0**2, lambda1=0.0, numThreads=1))
        print(f"| {name} | {learning:.2f} | {coding:.2f} | {psnr((codes.T @ atoms.T).T):.2f} |", flush=True)

    learning, atoms, _ = learn(train, 64, "--tolerance", 230, "--passes", 10)
    job = ["select", "ormp", "batch", "--tolerance", 230, "--keep"]
    report = call(job, {"atoms": atoms, "signals": noisy}, noisy.dtype)
    estimates = atoms @ report["output"].reshape(-1, 256).T
    print(f"| ours | {learning:.2f} | {report['seconds']:.2f} | {psnr(estimates):.2f} |", flush=True)


def lasso() -> None:
    print("\n## Learning 256 atoms under the Lasso at λ = 0.15, from 40,000 patches of camera.png\n")
    print("| side | passes | seconds | held-out objective |\n|---|---|---|---|")
    train, test = split_patches(CAMERA)
    runs = [("SPAMS", *spams_learn(train, 3), 3)]
    runs += [("ours", *learn(train, 64, "--lasso", 0.15, "--passes", passes)) for passes in (2, 3)]
    for side, seconds, atoms, passes in runs:
        codes = spams.lasso(test, atoms, lambda1=0.15, numThreads=1)
        objective = 0.5 * np.sum((test - (codes.T @ atoms.T).T) ** 2) + 0.15 * np.abs(codes.data).sum()
        print(f"| {side} | {passes} | {seconds:.2f} | {objective / test.shape[1]:.4f} |", flush=True)


def mixtures(seed: int) -> tuple[Array, Array]:
    """Eight flat spectra with one absorption band each, and 3,000 mixtures of three at 40 dB."""
    rng, weights = np.random.default_rng(seed), np.zeros((8, 3000))
    atoms = 1 - 0.5 * np.exp(-(((np.arange(100)[:, None] - 8 - 12 * np.arange(8)) / 5) ** 2))
    for column in weights.T:
        column[rng.choice(8, 3, replace=False)] = rng.random(3)
    clean, noise = atoms @ weights, rng.standard_normal((100, 3000))
    # NMF refuses negative samples.
    return atoms, np.asfortranarray(np.maximum(clean + 0.01 * np.linalg.norm(clean) / np.linalg.norm(noise) * noise, 0))


def unmixing(seeds: range) -> None:
    print(f"\n## Unmixing eight similar spectra, mean of {len(seeds)} seeds\n")
    print("| side | seconds | mean angle, degrees | on the worst seed |\n|---|---|---|---|")

    def positive(passes: int, penalty: float) -> Callable[[Array], tuple[float, Array]]:
        return lambda signals: spams_learn(unit(signals), passes, penalty, 8, posD=True, posAlpha=True)

    sides: dict[str, Callable[[Array], tuple[float, Array]]] = {
        "ours": lambda signals: learn(signals, 3, "--non-negative", atoms=8)[:2],
        "ours, 3 passes": lambda signals: learn(signals, 3, "--non-negative", "--passes", 3, atoms=8)[:2],
        "SPAMS, λ = 0.01, 20 passes": positive(20, 0.01),
        "SPAMS, λ = 0.01, 60 passes": positive(60, 0.01),
        "scikit-learn NMF": lambda signals: fastest(lambda: NMF(8, max_iter=2000).fit(signals.T).components_.T),
    }
    for side, solve in sides.items():
        times, angles = [], []
        for truth, signals in map(mixtures, seeds):
            seconds, atoms = solve(signals)
            pairs = np.degrees(np.arccos(np.minimum(unit(truth).T @ unit(atoms), 1)))
            times.append(seconds)
            angles.append(pairs[linear_sum_assignment(pairs)].mean())
        print(f"| {side} | {np.mean(times):.4f} | {np.mean(angles):.3f} | {max(angles):.3f} |", flush=True)


def embeddings(table: Path, sides: list[str]) -> None:
    print("\n## Learning 2,048 atoms from embeddings, 32 to a signal\n")
    print(
        "| side | passes | seconds | held-out explained variance | on 3,000 training signals |\n|---|---|---|---|---|"
    )
    rows = np.load(table).astype(np.float32)
    columns = (rows - rows.mean(axis=0))[np.random.default_rng(0).permutation(len(rows))].T
    test, train = np.asfortranarray(columns[:, :3000]), np.asfortranarray(columns[:, 3000:])
    for side in sides:
        if side == "spams":
            name, (seconds, atoms), passes = "SPAMS", spams_learn(unit(train), 3, 0.11, 2048), 3
        else:
            limit = [] if side == "default" else ["--passes", side]
            name, (seconds, atoms, passes) = "ours", learn(train, 32, *limit, atoms=2048)
        held_out, own = (1 - held_out_error(atoms, signals, 32) ** 2 for signals in (test, train[:, :3000]))
        print(f"| {name} | {passes} | {seconds:.1f} | {held_out:.4f} | {own:.4f} |", flush=True)


def main(options: list[str]) -> None:
    jobs: dict[str, Callable[[], None]] = {
        "photographs": lambda: photographs(arguments.pictures),
        "denoising": denoising,
        "lasso": lasso,
        "unmixing": lambda: unmixing(range(2027, 2027 + arguments.seeds)),
        "embeddings": lambda: embeddings(arguments.embeddings, arguments.sides),
    }
    parser = argparse.ArgumentParser(prog="learning", description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(jobs)}; by default all that have their input")
    parser.add_argument("--pictures", nargs="+", type=Path, default=[CAMERA], help="pictures to learn from")
    parser.add_argument("--seeds", type=int, default=10, help="for unmixing")
    parser.add_argument("--embeddings", type=Path, help="a .npy file with one embedding a row")
    parser.add_argument("--sides", nargs="+", default=["spams", "3", "default"], help="spams, default, or our passes")
    arguments = parser.parse_args(options)
    if unknown := set(arguments.jobs) - set(jobs):
        parser.error(f"no such job: {', '.join(sorted(unknown))}")
    if "embeddings" in arguments.jobs and not arguments.embeddings:
        parser.error("the embeddings job needs --embeddings")
    for job in arguments.jobs or [job for job in jobs if job != "embeddings" or arguments.embeddings]:
        jobs[job]()
