"""Every selector, scalar and interface over awkward shapes, beside the fastest peer or a bound.

Set-up is included. The bound is the time of one product AᴴB at the machine's GEMM speed, or of one
read of A and B at its memory speed, whichever is longer: no selector can do less.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import harness
import numpy as np
from greedy import sklearn_omp, spams_omp
from harness import Array, Timing, call, fastest, gaussian, in_turn, ours, planted, unit
from learning import held_out_error, learn, spams_learn
from numpy.typing import DTypeLike
from structured import random_mask, spams_joint, spams_masked

SHAPES = {
    "tiny": (8, 12, 3),
    "odd": (37, 101, 6),
    "coherent": (100, 400, 8),
    "gridded": (200, 1500, 10),
    "tall": (8064, 1207, 30),
    "wide": (64, 100_000, 8),
}
SCALARS = (np.float64, np.float32, np.complex128, np.complex64)
SELECTORS = ("ormp", "mmp", "bmp", "non-negative", "focuss", "regularized-focuss")
PAIRED = ("ormp", "mmp")
COUNTS = (1, 10, 1000, 1_000_000)
# A larger batch is skipped if the last one suggests that it would take longer than this.
LONGEST_SECONDS = 3.0
TURNS = 7
Side = Callable[[], Timing]


@dataclass
class Cell:
    name: str
    own: Timing
    peer: Timing | None
    bound: float

    def ratio(self) -> float:
        return self.peer.seconds / self.own.seconds if self.peer else np.inf

    def __str__(self) -> str:
        peer = f"{self.peer.name} | {self.peer.residual:.3g} | {self.ratio():.3g}" if self.peer else " | | "
        own = f"{1e6 * self.own.seconds:,.1f} | {self.own.residual:.3g}"
        return f"| {self.name} | {own} | {peer} | {self.own.seconds / self.bound:.3g} |"


@cache
def speeds(dtype: DTypeLike) -> tuple[float, float]:
    """Multiply-adds per second in GEMM, and bytes per second from memory."""
    square, long = gaussian((1024, 1024), dtype, np.random.default_rng(0)), np.ones(1 << 24)
    return 1024**3 / fastest(lambda: square @ square)[0], long.nbytes / fastest(lambda: long @ long)[0]


def bound(atoms: Array, signals: Array) -> float:
    gemm, memory = speeds(atoms.dtype)
    return max(atoms.size * signals.shape[1] / gemm, (atoms.nbytes + signals.nbytes) / memory)


def dictionary(name: str, dtype: DTypeLike) -> Array:
    rows, count, _ = SHAPES[name]
    atoms = gaussian((rows, count), dtype, np.random.default_rng(rows))
    if name == "coherent":
        distance = np.subtract.outer(np.linspace(0, 1, rows), np.linspace(0, 1, count))
        atoms = (np.exp(-((distance / 0.03) ** 2)) + 0.001 * atoms).astype(dtype)
    if name == "gridded":
        atoms = np.cos(np.pi * np.outer(np.arange(rows) + 0.5, np.arange(count)) / count).astype(dtype)
    return unit(atoms)


def peers(interface: str, atoms: Array, signals: Array, sparsity: int, observed: Array) -> list[Side]:
    count, gram_fits = signals.shape[1], atoms.shape[1] < 20_000

    def sklearn() -> Timing:
        # It solves one signal after another, so a few stand for all.
        part = sklearn_omp(atoms, signals[:, :10], sparsity)
        return Timing(part.name, part.seconds * count / min(count, 10), part.residual)

    offers: list[tuple[str, bool, Side]] = [
        ("batch", gram_fits, partial(spams_omp, atoms, signals, sparsity)),
        ("batch", count <= 10 or not gram_fits, sklearn),
        ("joint", gram_fits, partial(spams_joint, atoms, signals, sparsity, count)),
        ("masked", gram_fits and atoms.size * count < 1e9, partial(spams_masked, atoms, signals, observed, sparsity)),
    ]
    return [side for name, able, side in offers if name == interface and able and not np.iscomplexobj(atoms)]


def group_cells(
    title: str, interface: str, atoms: Array, count: int, sparsity: int, selectors: list[str]
) -> list[Cell]:
    """One cell per selector. Those that have a peer take turns with it."""
    group = count if interface == "joint" else 1
    signals = planted(atoms, sparsity, count, np.random.default_rng(count), group=group)
    observed, options = random_mask(signals), ("--sparsity", sparsity, "--group", group)
    name = "single" if (interface, count) == ("batch", 1) else interface
    sides = {own: partial(ours, own, name, atoms, signals, *options, observed=observed) for own in selectors}
    rivals = peers(interface, atoms, signals, sparsity, observed)
    paired = [own for own in selectors if own in PAIRED and rivals]
    timings = in_turn(*(sides[own] for own in paired), *rivals, turns=TURNS) if paired else []
    peer = min(timings[len(paired) :], key=lambda timing: timing.seconds, default=None)
    results = [(timing, peer) for timing in timings[: len(paired)]]
    results += [(sides[own](), None) for own in selectors if own not in paired]
    return [Cell(f"{title} {own.name} {name} ×{count:,}", own, peer, bound(atoms, signals)) for own, peer in results]


def dense_cells(name: str, dtype: DTypeLike, selectors: list[str]) -> list[Cell]:
    atoms, sparsity, cells = dictionary(name, dtype), SHAPES[name][2], []
    for interface in ("batch", "masked", "joint"):
        unsupported = {"non-negative"} if np.iscomplexobj(atoms) else set()
        unsupported |= {"bmp", "non-negative"} if interface == "joint" else set()
        per_signal = {selector: 0.0 for selector in selectors if selector not in unsupported}
        for count in COUNTS if interface != "joint" else (10,):
            wanted = [
                selector
                for selector, seconds in per_signal.items()
                if seconds * count < LONGEST_SECONDS or (selector in PAIRED and count <= 1000 and interface == "batch")
            ]
            if not wanted or (count > 1000 and name != "tiny"):
                break
            for cell in group_cells(f"{name} {np.dtype(dtype).name}", interface, atoms, count, sparsity, wanted):
                # The first signal pays for the set-up, which later ones share.
                per_signal[cell.own.name] = cell.own.seconds / count / (2 if count > 1 else 1)
                cells.append(cell)
                print(cell, flush=True)
    return cells


def operator_cells(dtype: DTypeLike, selectors: list[str]) -> list[Cell]:
    """A 4096×16,384 DCT. The bound is one NumPy FFT of twice that length for each atom."""
    rng, cells = np.random.default_rng(0), []
    atoms = np.cos(np.pi * np.outer(np.arange(4096) + 0.5, rng.choice(16_384, 8)) / 16_384).astype(dtype)
    signals, long = planted(unit(atoms), 8, 1, rng), gaussian((32_768,), np.result_type(dtype, np.complex64), rng)
    transforms = 8 * fastest(lambda: np.fft.fft(long))[0]
    for selector in (selector for selector in selectors if selector != "non-negative" or not np.iscomplexobj(atoms)):
        report = call(["select", selector, "single", "--sparsity", 8, "--dct", 16_384], {"signals": signals}, dtype)
        own = Timing(selector, report["seconds"], report["residual"])
        cells.append(Cell(f"operator {np.dtype(dtype).name} {selector} single ×1", own, None, transforms))
        print(cells[-1], flush=True)
    return cells


def learning_cell(name: str, dtype: DTypeLike) -> Cell:
    """Three passes over 5,000 signals of unit norm."""
    atoms, sparsity = dictionary(name, dtype), SHAPES[name][2]
    signals, peer, error = unit(planted(atoms, sparsity, 5000, np.random.default_rng(0))), None, np.nan
    seconds, learned, _ = learn(signals, sparsity, "--passes", 3, atoms=atoms.shape[1])
    if not np.iscomplexobj(atoms):
        peer_seconds, theirs = spams_learn(signals, 3, atoms=atoms.shape[1])
        peer = Timing("SPAMS", peer_seconds, held_out_error(theirs, signals, sparsity))
        error = held_out_error(learned, signals, sparsity)
    cell = Cell(f"{name} {np.dtype(dtype).name} learning", Timing("", seconds, error), peer, 3 * bound(atoms, signals))
    print(cell, flush=True)
    return cell


def sweep(shapes: list[str], selectors: list[str]) -> None:
    header = f"| cell | ours, µs | residual | peer | residual | peer / ours | ours / bound |\n{'|---' * 7}|"
    print(f"\n## The sweep, per call\n\n{header}")
    harness.patience, cells = 0.05, []
    for dtype in SCALARS:
        for name in shapes:
            cells += dense_cells(name, dtype, selectors)
            if name in ("tiny", "odd", "coherent"):
                cells.append(learning_cell(name, dtype))
        cells += operator_cells(dtype, selectors)
    paired = sorted((cell for cell in cells if cell.peer), key=Cell.ratio)
    short = [cell for cell in paired if cell.ratio() < 2 and cell.own.seconds > 1.25 * cell.bound]
    print(f"\n{len(cells)} cells, {len(paired)} with a peer; {len(short)} are under 2× it and over 1.25× the bound.")
    print(f"\n## The worst cells that have a peer\n\n{header}", *paired[: max(5, len(short))], sep="\n")
