"""Tones off the grid: speed beside ESPRIT, growth with the record's length, and real series."""

import argparse
from pathlib import Path

import numpy as np
from harness import Array, call, fastest, gaussian
from scipy.signal import lombscargle


def ours(times: Array, signals: Array, *options: object) -> tuple[float, list[Array]]:
    """The time, and for each signal a row of frequency, magnitude and its error per tone, the strongest first."""
    inputs = {"times": times[:, None], "signals": signals.reshape(len(times), -1)}
    report = call(["continuous", *options], inputs, signals.dtype)
    tones = report["output"].view(np.float64).reshape(-1, 4)
    return report["seconds"], [tones[tones[:, 0] == column, 1:] for column in range(inputs["signals"].shape[1])]


def esprit(signal: Array, count: int, window: int) -> Array:
    """Least-squares ESPRIT from the eigenvectors of the covariance, which is quicker than an SVD."""
    hankel = np.lib.stride_tricks.sliding_window_view(signal, window)
    span = np.linalg.eigh(hankel.T @ hankel.conj())[1][:, -count:]
    earlier = span[:-1].conj().T
    return np.angle(np.linalg.eigvals(np.linalg.solve(earlier @ span[:-1], earlier @ span[1:]))) / (2 * np.pi)


def apart(count: int, gap: float, low: float, high: float, rng: np.random.Generator) -> Array:
    return np.sort(rng.uniform(low, high - count * gap, count)) + gap * (np.arange(count) + 0.5)


def accuracy(found: list[Array], truth: list[Array], samples: int) -> str:
    errors = [np.sort(f) - t for f, t in zip(found, truth, strict=True) if len(f) == len(t)]
    return f"{len(errors) / len(truth):.1%} | {samples * np.sqrt(np.mean(np.square(errors))):.2g}"


def short(trials: int = 300) -> None:
    print("\n## Three tones in 64 samples, 20 dB\n\n| method | µs | right count | rms error, bins | over ours |")
    print("|---" * 5 + "|")
    rng, times = np.random.default_rng(0), np.arange(64.0)
    truth = [apart(3, 2 / 64, -0.5, 0.5, rng) for _ in range(trials)]
    signals = np.stack([np.exp(2j * np.pi * (np.outer(times, f) + rng.random(3))).sum(axis=1) for f in truth], axis=1)
    signals = np.asfortranarray(signals + np.sqrt(0.015) * gaussian(signals.shape, np.complex128, rng))
    own, found = ours(times, signals, -0.5, 0.5)
    print(f"| ours | {1e6 * own / trials:.0f} | {accuracy([tones[:, 0] for tones in found], truth, 64)} | |")
    for window in (32, 21):
        seconds, found = fastest(lambda window=window: [esprit(signal, 3, window) for signal in signals.T])
        cells = f"{1e6 * seconds / trials:.0f} | {accuracy(found, truth, 64)} | {seconds / own:.2f}"
        print(f"| ESPRIT, told the count, window {window} | {cells} |")


def long() -> None:
    print("\n## Twenty tones of amplitude 0.1 to 1 in noise of σ = 0.1\n")
    print("| scalar | samples | s | right count | rms error, bins | over 100,000 |\n" + "|---" * 6 + "|")
    for dtype in (np.float64, np.complex128):
        rng, timings = np.random.default_rng(1), []
        truth, sizes = apart(20, 1e-3, 0, 0.5, rng), np.geomspace(0.1, 1, 20) * np.exp(2j * np.pi * rng.random(20))
        for samples in (100_000, 1_000_000):
            times = np.arange(float(samples))
            signal = sum(size * np.exp(2j * np.pi * f * times) for f, size in zip(truth, sizes, strict=True))
            signal = (signal.real if dtype is np.float64 else signal) + 0.1 * gaussian((samples,), dtype, rng)
            seconds, found = ours(times, signal, -0.5, 0.5)
            timings.append(seconds)
            cells = f"{seconds:.3g} | {accuracy([found[0][:, 0]], [truth], samples)} | {seconds / timings[0]:.1f}"
            print(f"| {np.dtype(dtype).name} | {samples:,} | {cells} |", flush=True)


def light_curves(path: Path) -> None:
    """The file has the columns star, period_days, day and magnitude."""
    table = np.genfromtxt(path, delimiter=",", names=True)
    periods, hits, seconds = 0, np.zeros(3, int), np.zeros(3)
    for star in np.unique(table["star"]):
        rows = table[table["star"] == star]
        days, values = rows["day"].copy(), rows["magnitude"].copy()
        grid = np.arange(1, 4.5, 1 / (5 * np.ptp(days)))
        runs = [ours(days, values, 1, 4.5, "--trend", 0, *stop) for stop in ([], ["--sparsity", 1])]
        best = [(time, found[0][0, 0] if len(found[0]) else 0) for time, found in runs]
        time, power = fastest(lambda t=days, y=values, f=grid: lombscargle(t, y, 2 * np.pi * f, floating_mean=True))
        times, frequencies = np.transpose([*best, (time, grid[power.argmax()])])
        periods, hits, seconds = (
            periods + 1,
            hits + (abs(frequencies * rows["period_days"][0] - 1) < 1e-3),
            seconds + times,
        )
    print(f"\n## {periods} light curves, 1 to 4.5 cycles a day\n\n| method | periods within 0.1% | ms a star |")
    print("|---" * 3 + "|")
    for name, hit, time in zip(("`Auto`", "`Sparsity(1)`", "SciPy's Lomb-Scargle"), hits, seconds, strict=True):
        print(f"| {name} | {hit} | {1e3 * time / periods:.3g} |")


def carbon_dioxide(path: Path) -> None:
    """The file has dates as YYYYMMDD and values with gaps, as statsmodels ships the Mauna Loa series."""
    dates, values = np.genfromtxt(path, delimiter=",", skip_header=1).T
    days = np.array([f"{d // 10000}-{d // 100 % 100:02}-{d % 100:02}" for d in dates.astype(int)], "datetime64[D]")
    years, values = days.astype(float)[np.isfinite(values)] / 365.25, values[np.isfinite(values)]
    print("\n## CO₂\n\n| trend's degree | lines | strongest, a year | its ppm | largest within 0.1 of it | s |")
    print("|---" * 6 + "|")
    for degree in (2, 3):
        seconds, (lines,) = ours(years, values, 0, 26, "--trend", degree)
        beside = lines[1:][abs(lines[1:, 0] - lines[0, 0]) < 0.1, 1].max(initial=0)
        print(f"| {degree} | {len(lines)} | {lines[0, 0]:.4f} | {lines[0, 1]:.2f} | {beside:.2f} | {seconds:.2g} |")


def main(options: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["short", "long", "real"])
    parser.add_argument("--light-curves", type=Path, help=light_curves.__doc__)
    parser.add_argument("--co2", type=Path, help=carbon_dioxide.__doc__)
    arguments = parser.parse_args(options)
    for suite in (short, long):
        if arguments.only in (None, suite.__name__):
            suite()
    for series, path in ((light_curves, arguments.light_curves), (carbon_dioxide, arguments.co2)):
        if path:
            series(path)
