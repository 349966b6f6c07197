"""BMP on sound, in units of one NumPy analysis of the same Gabor frames."""

import argparse
from pathlib import Path

import numpy as np
from harness import Array, call, fastest
from scipy.io import wavfile
from scipy.signal import lfilter

RATE = 44_100
WINDOWS = (256, 2048, 8192)
TOLERANCE = 10 ** (-30 / 20)


def notes(seconds: int) -> Array:
    """Decaying harmonic notes with a click at each onset."""
    rng, age = np.random.default_rng(0), np.arange(2 * RATE) / RATE
    sound = 0.003 * rng.standard_normal((seconds + 2) * RATE)
    for onset in range(0, seconds * RATE, RATE // 8):
        pitch = 110 * 2 ** (rng.integers(36) / 12)
        tone = sum(np.sin(2 * np.pi * h * pitch * age) / h for h in range(1, 7)) * np.exp(-4 * age)
        sound[onset : onset + age.size] += tone + np.exp(-900 * age) * rng.standard_normal(age.size)
    return sound[: seconds * RATE]


def drums(seconds: int) -> Array:
    """Falling thumps and bursts of coloured noise, which favour the short windows."""
    rng, age = np.random.default_rng(1), np.arange(RATE // 2) / RATE
    sound = np.zeros((seconds + 1) * RATE)
    for onset in rng.integers(seconds * RATE, size=6 * seconds):
        thump = np.sin(2 * np.pi * rng.uniform(3, 12) * (1 - np.exp(-25 * age))) * np.exp(-20 * age)
        burst = lfilter([1], [1, -rng.uniform(0.5, 0.95)], rng.standard_normal(age.size)) * np.exp(-200 * age)
        sound[onset : onset + age.size] += rng.random() * thump + rng.random() * burst
    return sound[: seconds * RATE]


def read(path: Path) -> Array:
    samples = wavfile.read(path)[1].astype(np.float64)
    return samples.reshape(len(samples), -1).mean(axis=1)


def analysis(sound: Array) -> list[Array]:
    """`rfft` of the windowed frames of each scale."""
    spectra = []
    for size in WINDOWS:
        window = np.exp(-18 * (np.arange(size) / size - 0.5) ** 2)
        frames = np.lib.stride_tricks.sliding_window_view(np.pad(sound, (size // 2, size // 2 - 1)), size)
        spectra.append(np.fft.rfft(frames[:: size // 4] * window))
    return spectra


def row(name: str, sound: Array, *options: str) -> None:
    report = call(["audio", TOLERANCE, *WINDOWS, *options], {"signals": sound[:, None]}, np.float64)
    if not report["residual"] <= TOLERANCE * (1 + 1e-9):
        raise RuntimeError(f"{name}: the residual is {report['residual']}")
    baseline = fastest(lambda: analysis(sound))[0]
    cells = [f"{report['picked']:,.0f}", f"{report['seconds']:.3f}", f"{report['set_up']:.3f}", f"{baseline:.3f}"]
    print(f"| {name} | {' | '.join(cells)} | {report['seconds'] / baseline:.1f} |", flush=True)


def main(options: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sounds", nargs="*", type=Path, help="WAV files, beside two generated sounds")
    parser.add_argument("--lengths", nargs="+", type=int, help="repeat the first sound to each of these seconds")
    arguments = parser.parse_args(options)
    sounds = {path.name: read(path) for path in arguments.sounds} | {"notes": notes(10), "drums": drums(10)}
    print(f"\n## BMP to 30 dB on windows {WINDOWS}\n")
    print(f"| sound | atoms | seconds | of which set-up | one analysis | analyses |\n{'|---' * 6}|")
    for name, sound in sounds.items():
        if arguments.lengths:
            for seconds in arguments.lengths:
                row(f"{name}, {seconds} s", np.resize(sound, seconds * RATE))
            return
        row(name, sound)
        row(f"{name}, free phases", sound, "--free-phases")
