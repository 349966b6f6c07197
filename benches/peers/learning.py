"""Dictionary learning beside `spams.trainDL`."""

from pathlib import Path

import numpy as np
import spams
from harness import CAMERA, Array, call, fastest, grey, patches, unit


def spams_learn(signals: Array, passes: float, penalty: float = 0.15, atoms: int = 256) -> tuple[float, Array]:
    batch = min(512, signals.shape[1])
    options = {"K": atoms, "lambda1": penalty, "batchsize": batch, "numThreads": 1, "verbose": False}
    return fastest(lambda: spams.trainDL(signals, iter=round(passes * signals.shape[1] / batch), **options))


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
