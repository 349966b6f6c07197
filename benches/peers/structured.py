"""Joint, masked and matrix-free selection beside SPAMS, NumPy and PyLops."""

from functools import partial

import numpy as np
import pylops
import spams
from harness import Array, Timing, call, fastest, heading, in_turn, label, ours, problem, row, timed
from pylops.optimization.sparsity import omp as pylops_omp

SNAPSHOTS = 16


def spams_joint(atoms: Array, signals: Array, sparsity: int, group: int = SNAPSHOTS) -> Timing:
    starts = np.arange(0, signals.shape[1], group, dtype=np.int32)
    return timed("SPAMS", lambda: spams.somp(signals, atoms, starts, L=sparsity, eps=0.0, numThreads=1), atoms, signals)


def spams_masked(atoms: Array, signals: Array, observed: Array, sparsity: int) -> Timing:
    options = {"L": sparsity, "eps": 0.0, "lambda1": 0.0, "numThreads": 1}
    return timed("SPAMS", lambda: spams.ompMask(signals, atoms, observed, **options), atoms, signals, observed)


def random_mask(signals: Array) -> Array:
    return np.asfortranarray(np.random.default_rng(1).random(signals.shape) < 0.5)


def joint_and_masked() -> None:
    heading(f"Joint ORMP per group of {SNAPSHOTS} signals, and masked ORMP per signal with half of the samples")
    for shape, count in {(20, 30, 5): 2000, (64, 256, 8): 2000, (256, 1024, 32): 200}.items():
        for dtype in (np.float64, np.float32):
            atoms, signals = problem(shape, count * SNAPSHOTS, dtype, group=SNAPSHOTS)
            own = partial(ours, "ormp", "joint", atoms, signals, "--sparsity", shape[2], "--group", SNAPSHOTS)
            row(f"joint {label(shape, dtype)}", *in_turn(own, partial(spams_joint, atoms, signals, shape[2])), count)
            atoms, signals = problem(shape, 2000, dtype)
            observed = random_mask(signals)
            own = partial(ours, "ormp", "masked", atoms, signals, "--sparsity", shape[2], observed=observed)
            peer = partial(spams_masked, atoms, signals, observed, shape[2])
            row(f"masked {label(shape, dtype)}", *in_turn(own, peer), 2000)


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


def notes(seconds: int, rate: int = 44_100) -> Array:
    """Decaying harmonic notes with a click at each onset."""
    rng, time = np.random.default_rng(0), np.arange(seconds * rate) / rate
    sound = 0.003 * rng.standard_normal(time.size)
    for onset in np.arange(0, seconds, 0.125):
        age, pitch = np.maximum(time - onset, 0), 110 * 2 ** (rng.integers(36) / 12)
        sound += sum(np.sin(2 * np.pi * h * pitch * age) / h for h in range(1, 7)) * np.exp(-4 * age)
        sound += (age > 0) * np.exp(-900 * age) * rng.standard_normal(time.size)
    return sound[:, None]


def operators() -> None:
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
    for windows in ((128, 1024, 8192), (256, 2048, 16384)):
        report = call(["audio", 5000, *windows], {"signals": notes(10)}, np.float64)
        analyses = Timing("200 of our analyses", 200 * report["analysis"], np.nan)
        row(f"bmp 10 s, Gabor {windows}, k=5,000", Timing("", report["seconds"], report["residual"]), analyses)
