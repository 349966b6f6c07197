"""Timing, inputs and the call to this crate's worker, shared by all suites."""

import functools
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
CAMERA = ROOT / "examples" / "data" / "camera.png"
Array = NDArray[Any]
Result = TypeVar("Result")
# How many seconds to keep repeating a short job.
patience = 0.2


@dataclass
class Timing:
    """One side's time, with the relative residual that shows that it did the job."""

    name: str
    seconds: float
    residual: float


@functools.cache
def worker() -> str:
    """The program that times this crate: `WORKER`, to compare revisions, or else a fresh build."""
    if given := os.environ.get("WORKER"):
        return given
    command = ["cargo", "build", "--release", "--bench", "worker", "--message-format=json-render-diagnostics"]
    lines = subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    return [path for line in lines if (path := json.loads(line).get("executable"))][-1]


def call(job: list[object], inputs: dict[str, Array], dtype: DTypeLike, threads: int = 1) -> dict[str, Any]:
    """Runs one job of the worker; a matrix that it writes comes back under "output"."""
    with tempfile.TemporaryDirectory() as folder:
        for name, matrix in inputs.items():
            with (Path(folder) / name).open("wb") as file:
                np.array(matrix.shape, np.uint64).tofile(file)
                np.ascontiguousarray(matrix.T).tofile(file)
        command = [worker(), folder, np.dtype(dtype).name, str(threads), str(patience), *map(str, job)]
        report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        if (output := Path(folder) / "output").exists():
            report["output"] = np.fromfile(output, dtype)
        return report


def ours(
    selector: str, interface: str, atoms: Array, signals: Array, *options: object, threads: int = 1, **more: Array
) -> Timing:
    inputs = {"atoms": atoms, "signals": signals, **more}
    report = call(["select", selector, interface, *options], inputs, atoms.dtype, threads)
    return Timing(selector, report["seconds"], report["residual"])


def fastest(work: Callable[[], Result]) -> tuple[float, Result]:
    """The least time over at least two runs and `patience`, or of one run of ten times that, as in the worker."""
    least, runs, began = np.inf, 0, time.perf_counter()
    while True:
        start = time.perf_counter()
        result = work()
        least, runs = min(least, time.perf_counter() - start), runs + 1
        if least > 10 * patience or (runs >= 2 and time.perf_counter() - began > patience):
            return least, result


def in_turn(*sides: Callable[[], Timing], turns: int = 3) -> list[Timing]:
    """Each side's best turn, so that a busy spell of the machine does not fall on one side.

    Turns past the third are left out once ten seconds are spent.
    """
    began, rounds = time.perf_counter(), []
    while len(rounds) < turns and (len(rounds) < 3 or time.perf_counter() - began < 10):
        rounds.append([side() for side in sides])
    return [min(timings, key=lambda timing: timing.seconds) for timings in zip(*rounds, strict=True)]


def timed(name: str, solve: Callable[[], Any], atoms: Array, signals: Array, observed: Array | bool = True) -> Timing:
    seconds, codes = fastest(solve)
    error = (signals - (codes.T @ atoms.T).T.reshape(signals.shape)) * observed
    return Timing(name, seconds, float(np.linalg.norm(error) / np.linalg.norm(signals * observed)))


def gaussian(shape: tuple[int, ...], dtype: DTypeLike, rng: np.random.Generator) -> Array:
    values = rng.standard_normal(shape)
    if np.issubdtype(dtype, np.complexfloating):
        values = values + 1j * rng.standard_normal(shape)
    return np.asfortranarray(values, dtype)


def unit(matrix: Array) -> Array:
    return np.asfortranarray(matrix / np.linalg.norm(matrix, axis=0))


def planted(
    atoms: Array, sparsity: int, count: int, rng: np.random.Generator, noise: float = 0.05, group: int = 1
) -> Array:
    """Signals of `sparsity` atoms, the same ones in each group, with noise of this relative norm."""
    signals = np.zeros((atoms.shape[0], count), atoms.dtype, order="F")
    for _ in range(sparsity):
        chosen = np.repeat(rng.integers(atoms.shape[1], size=count // group), group)
        signals += atoms[:, chosen] * gaussian((count,), atoms.dtype, rng)
    noisy = signals + noise * np.linalg.norm(signals, axis=0) * unit(gaussian(signals.shape, atoms.dtype, rng))
    return np.asfortranarray(noisy, atoms.dtype)


def problem(shape: tuple[int, int, int], count: int, dtype: DTypeLike, **options: Any) -> tuple[Array, Array]:
    rng = np.random.default_rng(shape)
    atoms = unit(gaussian(shape[:2], dtype, rng))
    return atoms, planted(atoms, shape[2], count, rng, **options)


def grey(path: Path) -> Array:
    return np.asarray(Image.open(path).convert("L"), np.float64)


def patches(picture: Array) -> tuple[Array, Array]:
    """All 8×8 patches as columns, less their means, and those means."""
    columns = np.lib.stride_tricks.sliding_window_view(picture, (8, 8)).reshape(-1, 64).T
    return np.asfortranarray(columns - columns.mean(axis=0)), columns.mean(axis=0)


def label(shape: tuple[int, int, int], dtype: DTypeLike) -> str:
    return f"{shape[0]}×{shape[1]} k={shape[2]} {np.dtype(dtype).name}"


def heading(title: str) -> None:
    print(f"\n## {title}\n\n| case | ours, µs | residual | peer | µs | residual | ratio |\n{'|---' * 7}|", flush=True)


def row(case: str, own: Timing, peer: Timing, count: int = 1) -> float:
    """Prints both sides' times per signal, and returns the peer's over ours."""
    ratio = peer.seconds / own.seconds
    sides = [f"{float(f'{1e6 * side.seconds / count:.3g}'):,.10g} | {side.residual:.4g}" for side in (own, peer)]
    print(f"| {case} | {sides[0]} | {peer.name} | {sides[1]} | {ratio:.3g} |", flush=True)
    return ratio
