"""MMP on a matrix-free dictionary beside NumPy and PyLops."""

import argparse

import numpy as np
import pylops
from harness import Array, Timing, call, fastest, heading, row
from pylops.optimization.sparsity import omp as pylops_omp


def tones(samples: int, frequencies: int, count: int) -> Array:
    rng = np.random.default_rng(count)
    x = np.zeros(frequencies, np.complex128)
    x[rng.choice(frequencies, count, replace=False)] = (1 + rng.random(count)) * np.exp(2j * np.pi * rng.random(count))
    return np.fft.fft(x)[:samples, None]


def pylops_tones(signal: Array, frequencies: int, count: int) -> Timing:
    samples, scale = signal.shape[0], np.sqrt(signal.shape[0])
    operator = pylops.FunctionOperator(
        lambda x: np.fft.fft(x)[:samples] / scale,
        lambda y: np.fft.ifft(y, frequencies, norm="forward") / scale,
        samples,
        frequencies,
        dtype="complex128",
    )
    seconds, (x, _, _) = fastest(lambda: pylops_omp(operator, signal[:, 0], niter_outer=count, sigma=0.0))
    return Timing("PyLops", seconds, float(np.linalg.norm(operator @ x - signal[:, 0]) / np.linalg.norm(signal)))


def main(options: list[str]) -> None:
    argparse.ArgumentParser(prog="structured", description=__doc__).parse_args(options)
    heading("Matrix-free dictionaries, per call")
    samples, frequencies = 65_536, 262_144
    signal = tones(samples, frequencies, 4)
    report = call(["tones", "mmp", frequencies, 4], {"signals": signal}, signal.dtype)
    padded = np.resize(signal, frequencies)
    eight = Timing("8 NumPy FFTs", 8 * fastest(lambda: np.fft.fft(padded))[0], np.nan)
    row("mmp 65,536×262,144 DFT k=4", Timing("", report["seconds"], report["residual"]), eight)
    row("the same with set-up", Timing("", report["with_set_up"], report["residual"]), eight)
    signal = tones(samples, frequencies, 50)
    report = call(["tones", "mmp", frequencies, 50], {"signals": signal}, signal.dtype)
    row("the same, k=50", Timing("", report["with_set_up"], report["residual"]), pylops_tones(signal, frequencies, 50))
