"""Spike deconvolution beside PyLops's FISTA, and its cost against the signal's length."""

import argparse
from dataclasses import dataclass
from typing import Any

import numpy as np
import pylops
from harness import Array, call, fastest
from pylops.optimization.sparsity import fista

SAMPLES = 131_072
SELECTORS = ("regularized-focuss", "mmp", "ormp", "lasso")


@dataclass
class Scene:
    kernel: Array
    spikes: Array
    trace: Array
    noise: float

    def error(self, x: Array) -> float:
        """The error of the coefficients, in decibels."""
        return float(20 * np.log10(np.linalg.norm(x - self.spikes) / np.linalg.norm(self.spikes)))


def ricker(taps: int = 41, sigma: float = 2.25) -> Array:
    square = ((np.arange(taps) - taps // 2) / sigma) ** 2
    return (1 - square) * np.exp(-square / 2)


def scene(samples: int, kernel: Array, seed: int = 0, density: float = 0.01) -> Scene:
    """Gaussian spikes at random shifts, under white noise at 30 dB."""
    rng, shifts = np.random.default_rng(seed), samples - kernel.size + 1
    spikes, count = np.zeros(shifts), round(density * shifts)
    spikes[rng.choice(shifts, count, replace=False)] = rng.standard_normal(count)
    clean, noise = np.convolve(spikes, kernel), rng.standard_normal(samples)
    level = float(np.linalg.norm(clean)) * 10**-1.5
    return Scene(kernel, spikes, clean + noise * level / np.linalg.norm(noise), level)


def ours(selector: str, stop: str, problem: Scene, once: bool = False) -> dict[str, Any]:
    """One selection, set-up included, whose reported residual is checked."""
    options = ["--tolerance", problem.noise] if stop == "Tol" else []
    options += ["--once"] if once else []
    inputs = {"kernels": problem.kernel[:, None], "signals": problem.trace[:, None]}
    report = call(["deconvolve", selector, *options], inputs, np.float64)
    residual = np.linalg.norm(problem.trace - np.convolve(report["output"], problem.kernel))
    if not np.isclose(residual, report["residual"], rtol=1e-9) or (
        stop == "Tol" and residual > problem.noise * 1.000001
    ):
        raise RuntimeError(f"{selector} leaves {residual}, and reports {report['residual']}")
    return report


def pylops_fista(problem: Scene) -> tuple[float, Array]:
    """300 steps at the universal threshold. The step size is given, which spares PyLops its estimate."""
    kernel, samples = problem.kernel, problem.trace.size
    operator = pylops.signalprocessing.Convolve1D(samples, kernel, offset=0)
    step = 1 / np.abs(np.fft.rfft(kernel, 1 << 16)).max() ** 2
    threshold = problem.noise / np.sqrt(samples) * np.linalg.norm(kernel) * np.sqrt(2 * np.log(samples))
    seconds, (x, _, _) = fastest(
        lambda: fista(operator, problem.trace, niter=300, eps=2 * threshold, alpha=step, tol=0)
    )
    return seconds, x[: problem.spikes.size]


def beside_pylops(selectors: list[str]) -> None:
    problem = scene(SAMPLES, ricker())
    peer, x = pylops_fista(problem)
    print(f"\n## {np.count_nonzero(problem.spikes):,} Ricker wavelets in {SAMPLES:,} samples\n")
    print(f"| solver | stop | ms | atoms | error, dB | PyLops over this |\n{'|---' * 6}|")
    print(f"| PyLops FISTA | 300 steps | {1e3 * peer:,.0f} | {np.count_nonzero(x):,} | {problem.error(x):.1f} | 1 |")
    for selector in selectors:
        for stop in ("Tol", "Auto"):
            report = ours(selector, stop, problem)
            seconds, x = report["seconds"], report["output"]
            figures = f"{1e3 * seconds:,.1f} | {np.count_nonzero(x):,} | {problem.error(x):.1f} | {peer / seconds:.3g}"
            print(f"| {selector} | {stop} | {figures} |", flush=True)


def lengths(selectors: list[str]) -> None:
    print(f"\n## From {SAMPLES:,} samples to ten times as many\n")
    print(f"| solver | stop | repeated call, ms | ratio | first call, ms | ratio | peak MB | ratio |\n{'|---' * 8}|")
    problems = [scene(samples, ricker()) for samples in (SAMPLES, 10 * SAMPLES)]
    for selector in selectors:
        for stop in ("Tol", "Auto"):
            short, long = (costs(selector, stop, problem) for problem in problems)
            cells = [f"{less:,.1f} → {more:,.0f} | {more / less:.1f}" for less, more in zip(short, long, strict=True)]
            print(f"| {selector} | {stop} | {' | '.join(cells)} |", flush=True)


def costs(selector: str, stop: str, problem: Scene) -> tuple[float, float, float]:
    """Milliseconds when repeated and in a fresh process, and megabytes."""
    repeated = ours(selector, stop, problem)
    first = min(ours(selector, stop, problem, once=True)["seconds"] for _ in range(2))
    return 1e3 * repeated["seconds"], 1e3 * first, 1e-6 * repeated["bytes"]


def seeds(selectors: list[str], count: int = 10) -> None:
    print(f"\n## The error of the coefficients over {count} scenes, dB\n")
    print(f"| solver | stop | best | median | worst |\n{'|---' * 5}|")
    problems = [scene(SAMPLES, ricker(), seed) for seed in range(count)]
    for selector in selectors:
        for stop in ("Tol", "Auto"):
            errors = [problem.error(ours(selector, stop, problem, once=True)["output"]) for problem in problems]
            print(
                f"| {selector} | {stop} | {min(errors):.1f} | {np.median(errors):.1f} | {max(errors):.1f} |", flush=True
            )


def main(options: list[str]) -> None:
    tables = {"pylops": beside_pylops, "lengths": lengths, "seeds": seeds}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    parser.add_argument("--selectors", nargs="+", choices=SELECTORS, default=SELECTORS)
    arguments = parser.parse_args(options)
    for table in arguments.tables:
        tables[table](arguments.selectors)
