"""Batches of ORMP beside SPAMS, on shapes that are drawn from a seed, so that no table can be tuned to.

Set-up is included. A cell's bound is the time of its multiply-adds at the speed of GEMM in its own
precision: half of AᴴA, AᴴB, and k²/2 for each atom and signal.
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean

import harness
import numpy as np
import spams
from greedy import spams_omp
from harness import CAMERA, ROOT, Array, Timing, call, fastest, gaussian, grey, ours, planted, timed, unit
from numpy.typing import DTypeLike

KINDS = ("planted", "noise", "patches", "embeddings")
INTERFACES = ("batch", "joint", "masked")
SNAPSHOTS = 16
LEARNED = ROOT / "target" / "drawn"


@dataclass(frozen=True)
class Shape:
    rows: int
    atoms: int
    sparsity: int

    def __str__(self) -> str:
        return f"{self.rows}×{self.atoms} k={self.sparsity}"

    def signals(self, interface: str) -> int:
        """Enough for a time that can be measured, in whole groups."""
        work = self.atoms * (self.rows + self.sparsity**2)
        least, most, budget = (1024, 16_384, 2e8) if interface == "batch" else (256, 8192, 5e7)
        count = int(np.clip(budget / work, least, most)) * (4 if interface == "joint" else 1)
        return count // SNAPSHOTS * SNAPSHOTS


@dataclass
class Cell:
    group: str
    case: str
    count: int
    own: Timing
    peer: Timing
    bound: float

    def ratio(self) -> float:
        return self.peer.seconds / self.own.seconds

    def __str__(self) -> str:
        times = (f"{1e6 * seconds / self.count:.3g}" for seconds in (self.own.seconds, self.peer.seconds, self.bound))
        residuals = f"{self.own.residual:.4g} | {self.peer.residual:.4g}"
        return f"| {self.group} | {self.case} | {self.count} | {' | '.join(times)} | {residuals} | {self.ratio():.2f} |"


def draw(seed: int, count: int) -> list[Shape]:
    """A Latin hypercube in the logarithms: 16 to 768 rows, 1.5 to 16 atoms a row, and k from 3 to 64 or m/2."""
    rng = np.random.default_rng(seed)
    height, width, depth = ((rng.permutation(count) + rng.random(count)) / count for _ in range(3))
    rows = np.rint(16 * (768 / 16) ** height)
    atoms, sparsity = rows * 1.5 * (16 / 1.5) ** width, 3 * (np.minimum(64, rows // 2) / 3) ** depth
    return [Shape(*(round(size) for size in sizes)) for sizes in zip(rows, atoms, sparsity, strict=True)]


def patch_pool(picture: Path, rows: int, count: int, rng: np.random.Generator, group: int = 1) -> Array:
    """The first pixels of square patches, less their means. Those of a group lie side by side."""
    side = int(np.ceil(np.sqrt(rows)))
    windows = np.lib.stride_tricks.sliding_window_view(grey(picture), (side, side))
    top, left = (np.repeat(rng.integers(size - group, size=count // group), group) for size in windows.shape[:2])
    pixels = windows[top, left + np.arange(count) % group].reshape(count, -1)[:, :rows]
    # Undoes the rounding to bytes, which leaves many equal patches and so many exact ties.
    pixels = pixels + rng.random(pixels.shape)
    return (pixels - pixels.mean(axis=1, keepdims=True)).T


@cache
def embeddings(path: Path) -> Array:
    return np.load(path)


def embedding_pool(path: Path, rows: int, count: int, rng: np.random.Generator) -> Array:
    """The first coordinates of some vectors."""
    table = embeddings(path)
    return table[rng.choice(len(table), count, replace=count > len(table)), :rows].T


def learned(name: str, shape: Shape, pool: Callable[[int, np.random.Generator], Array]) -> Array:
    """Two passes over four signals an atom. It is kept, since learning takes longer than the cell."""
    path = LEARNED / f"{name}-{shape.rows}-{shape.atoms}.npy"
    if not path.exists():
        signals = unit(pool(max(4 * shape.atoms, 2000), np.random.default_rng(0))).astype(np.float32)
        report = call(["learn", shape.atoms, min(shape.sparsity, 4), "--passes", 2], {"signals": signals}, np.float32)
        LEARNED.mkdir(parents=True, exist_ok=True)
        np.save(path, report["output"].reshape(shape.atoms, -1).T)
    return unit(np.load(path).astype(np.float64))


def inputs(kind: str, shape: Shape, interface: str, options: argparse.Namespace) -> tuple[Array, Array]:
    rng, count = np.random.default_rng([options.seed, shape.rows, shape.atoms]), shape.signals(interface)
    group = SNAPSHOTS if interface == "joint" else 1
    if kind == "patches":
        pool = partial(patch_pool, options.picture, shape.rows)
        return learned(options.picture.stem, shape, pool), pool(count, rng, group)
    if kind == "embeddings":
        pool = partial(embedding_pool, options.embeddings, shape.rows)
        return learned(options.embeddings.stem, shape, pool), pool(count, rng)
    atoms = unit(gaussian((shape.rows, shape.atoms), np.float64, rng))
    if kind == "noise":
        return atoms, gaussian((shape.rows, count), np.float64, rng)
    return atoms, planted(atoms, shape.sparsity, count, rng, group=group)


def spams_joint(atoms: Array, signals: Array, sparsity: int, group: int = SNAPSHOTS) -> Timing:
    starts = np.arange(0, signals.shape[1], group, dtype=np.int32)
    return timed("SPAMS", lambda: spams.somp(signals, atoms, starts, L=sparsity, eps=0.0, numThreads=1), atoms, signals)


def spams_masked(atoms: Array, signals: Array, observed: Array, sparsity: int) -> Timing:
    options = {"L": sparsity, "eps": 0.0, "lambda1": 0.0, "numThreads": 1}
    return timed("SPAMS", lambda: spams.ompMask(signals, atoms, observed, **options), atoms, signals, observed)


def random_mask(signals: Array) -> Array:
    return np.asfortranarray(np.random.default_rng(1).random(signals.shape) < 0.5)


@cache
def gemm_speed(dtype: DTypeLike) -> float:
    """Multiply-adds per second."""
    square = gaussian((768, 768), dtype, np.random.default_rng(0))
    return 768**3 / fastest(lambda: square @ square)[0]


def measure(group: str, case: str, interface: str, atoms: Array, signals: Array, sparsity: int) -> Cell:
    (rows, count), options = atoms.shape, ("--sparsity", sparsity)
    if interface == "masked":
        observed = random_mask(signals)
        sparsity = min(sparsity, rows // 4)
        peer = spams_masked(atoms, signals, observed, sparsity)
        own = ours("ormp", interface, atoms, signals, "--sparsity", sparsity, observed=observed)
        work = signals.shape[1] * sparsity * (rows + sparsity) / 2
    elif interface == "joint":
        peer = spams_joint(atoms, signals, sparsity)
        own = ours("ormp", interface, atoms, signals, *options, "--group", SNAPSHOTS)
        work = rows * count / 2 + signals.shape[1] * (rows + 2 * sparsity + sparsity**2 / 2 / SNAPSHOTS)
    else:
        peer, own = spams_omp(atoms, signals, sparsity), ours("ormp", interface, atoms, signals, *options)
        work = rows * count / 2 + signals.shape[1] * (rows + sparsity**2 / 2)
    # Both sides are ORMP, but `ompMask` does not normalize the observed part of an atom, and fits worse.
    assert own.residual <= 1.01 * peer.residual, (case, own, peer)
    assert interface == "masked" or own.residual >= 0.99 * peer.residual, (case, own, peer)
    cell = Cell(group, case, signals.shape[1], own, peer, count * work / gemm_speed(atoms.dtype))
    print(cell, flush=True)
    return cell


def in_both_precisions(name: str, case: str, interface: str, atoms: Array, signals: Array, sparsity: int) -> list[Cell]:
    converted = ((np.asfortranarray(atoms, dtype), np.asfortranarray(signals, dtype)) for dtype in ("f8", "f4"))
    return [measure(f"{name}, {a.dtype}", case, interface, a, b, sparsity) for a, b in converted]


def heading(title: str) -> None:
    print(f"\n## {title}\n\n| group | case | signals | ours, µs | SPAMS, µs | bound, µs | residual | SPAMS's | ratio |")
    print(f"{'|---' * 9}|", flush=True)


def summarize(cells: list[Cell]) -> None:
    print(f"\n| group | cells | geometric mean | worst | where | ours / bound |\n{'|---' * 6}|")
    for group in sorted({cell.group for cell in cells}):
        members = [cell for cell in cells if cell.group == group]
        mean, worst = geometric_mean(map(Cell.ratio, members)), min(members, key=Cell.ratio)
        excess = geometric_mean(cell.own.seconds / cell.bound for cell in members)
        print(f"| {group} | {len(members)} | {mean:.2f} | {worst.ratio():.2f} | {worst.case} | {excess:.2f} |")


def drawn(options: argparse.Namespace) -> None:
    """Batches meet every kind of data on every shape. Joint and masked calls take the kinds in turn."""
    heading(f"{options.shapes} shapes from seed {options.seed}, per signal")
    cells = []
    kinds = [kind for kind in options.kinds if kind != "embeddings" or options.embeddings]
    for index, shape in enumerate(draw(options.seed, options.shapes)):
        for interface in options.interfaces:
            for kind in kinds if interface == "batch" else [kinds[index % len(kinds)]]:
                name, case = (kind, f"{shape}") if interface == "batch" else (interface, f"{shape} {kind}")
                cells += in_both_precisions(
                    name, case, interface, *inputs(kind, shape, interface, options), shape.sparsity
                )
    summarize(cells)


def patches(options: argparse.Namespace) -> None:
    heading("Patches over other patches of the same photograph, per signal")
    rng = np.random.default_rng(options.seed)
    for shape, count in ((Shape(64, 441, 10), 10_000), (Shape(256, 1000, 24), 4000)):
        atoms, signals = (patch_pool(options.picture, shape.rows, size, rng) for size in (shape.atoms, count))
        in_both_precisions("patches", f"{shape}", "batch", unit(atoms), signals, shape.sparsity)


def limit(options: argparse.Namespace) -> None:
    print("\n## Past the limit on tables: 384 rows, k=32, float32, 5,000 signals\n")
    print("| atoms | ns per atom and signal | over the last | with room for all | over the first |")
    print(f"{'|---' * 5}|")
    rng, times = np.random.default_rng(options.seed), []
    for count in options.sizes:
        atoms = unit(gaussian((384, count), np.float32, rng))
        job = ("ormp", "batch", atoms, planted(atoms, 32, 5000, rng), "--sparsity", 32)
        limited = ours(*job)
        roomy = ours(*job, "--table-limit", 1 << 32) if 4 * count * (count + 416) > 1 << 30 else limited
        assert limited.residual < 0.05 and abs(limited.residual / roomy.residual - 1) < 1e-3
        times.append([1e9 * side.seconds / 5000 / count for side in (limited, roomy)])
        (now, with_room), last, first = times[-1], times[max(len(times) - 2, 0)][0], times[0][1]
        print(f"| {count} | {now:.1f} | {now / last:.2f} | {with_room:.1f} | {with_room / first:.2f} |", flush=True)


def main(arguments: list[str]) -> None:
    tables = {"shapes": drawn, "patches": patches, "limit": limit}
    parser = argparse.ArgumentParser(prog="drawn", description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=["patches", "shapes"])
    parser.add_argument("--seed", type=int, default=0, help="from which the shapes and the data are drawn")
    parser.add_argument("--shapes", type=int, default=30, help="how many are drawn")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS, help="the data for them")
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES, help="the calls on them")
    parser.add_argument("--picture", type=Path, default=CAMERA, help="where the patches come from")
    parser.add_argument("--embeddings", type=Path, help="a .npy file with a vector of 768 or more numbers in each row")
    sizes = [round(12_000 * 2 ** (step / 14)) for step in range(15)]
    parser.add_argument("--sizes", nargs="+", type=int, default=sizes, help="the atoms, for `limit`")
    options = parser.parse_args(arguments)
    harness.patience = 0.01
    for name in options.tables:
        tables[name](options)
