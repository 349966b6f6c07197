"""Three free dipoles in MNE's spherical head, beside its γ-MAP."""

import argparse
import time

import mne
import numpy as np
from harness import Array, call
from mne.inverse_sparse._gamma_map import _gamma_map_opt

SAMPLES = 100
# The correlation between the dipoles' time courses, and the signal-to-noise ratio in dB.
CASES = {"independent": (0.0, 20), "correlated": (0.9, 20), "coherent": (1.0, 20), "noisy": (0.0, 5)}


def head() -> tuple[Array, Array]:
    """The lead field of 64 electrodes, and the sites of its 10 mm grid in millimetres."""
    mne.set_log_level("ERROR")
    montage = mne.channels.make_standard_montage("biosemi64")
    info = mne.create_info(montage.ch_names, 100.0, "eeg").set_montage(montage)
    sphere = mne.make_sphere_model("auto", "auto", info)
    forward = mne.make_forward_solution(info, None, mne.setup_volume_source_space(sphere=sphere, pos=10.0), sphere)
    return forward["sol"]["data"].astype(np.float64), 1e3 * forward["source_rr"]


def draw(lead_field: Array, correlation: float, snr: float, rng: np.random.Generator) -> tuple[Array, Array, float]:
    """The sites, the recording and the noise's variance."""
    sites = np.sort(rng.choice(lead_field.shape[1] // 3, 3, replace=False))
    directions = rng.standard_normal((3, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    maps = np.einsum("esa,sa->es", lead_field.reshape(len(lead_field), -1, 3)[:, sites], directions)
    own, common = rng.standard_normal((3, SAMPLES)), rng.standard_normal(SAMPLES)
    clean = maps @ (np.sqrt(1 - correlation) * own + np.sqrt(correlation) * common)
    variance = float(np.mean(clean**2)) * 10 ** (-snr / 10)
    return sites, clean + np.sqrt(variance) * rng.standard_normal(clean.shape), variance


def gamma_map(lead_field: Array, recording: Array, variance: float) -> Array:
    """The norm of each site's moments. It is told the noise's variance."""
    moments, active = _gamma_map_opt(recording, lead_field, variance, maxit=300, group_size=3)
    return np.sqrt(np.bincount(active // 3, (moments**2).sum(axis=1), lead_field.shape[1] // 3))


def scores(strengths: list[Array], truths: list[Array], positions: Array, seconds: float) -> str:
    exact, strongest, misses = [], [], []
    for found, sites in zip(strengths, truths, strict=False):
        top = np.argsort(-found)[: min(3, max(1, np.count_nonzero(found)))]
        exact.append(np.array_equal(np.flatnonzero(found), sites))
        strongest.append(set(top) == set(sites))
        misses.append(np.linalg.norm(positions[sites, None] - positions[top], axis=2).min(axis=1).mean())
    kept = np.median([np.count_nonzero(found) for found in strengths])
    return f"{np.mean(exact):.0%} | {np.mean(strongest):.0%} | {np.mean(misses):.1f} | {kept:.0f} | {1e3 * seconds:.0f}"


def main(options: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--trials", type=int, default=100)
    parser.add_argument("--peer-trials", type=int, default=20, help="how many of them γ-MAP gets")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args(options)
    lead_field, positions = head()
    print("| case | method | exactly the sites | the three strongest are | miss, mm | sites kept | ms |")
    print("|---" * 7 + "|")
    for case in arguments.cases:
        rng = np.random.default_rng(arguments.seed)
        trials = [draw(lead_field, *CASES[case], rng) for _ in range(arguments.trials)]
        truths, inputs = (
            [trial[0] for trial in trials],
            {"atoms": lead_field, "signals": np.hstack([trial[1] for trial in trials])},
        )
        own = call(["dipoles", SAMPLES, "--width", 3], inputs, np.float64)
        strengths = list(own["output"].reshape(len(trials), -1))
        print(f"| {case} | RegularizedFocuss | {scores(strengths, truths, positions, own['seconds'])} |", flush=True)
        start = time.perf_counter()
        if strengths := [gamma_map(lead_field, *trial[1:]) for trial in trials[: arguments.peer_trials]]:
            seconds = (time.perf_counter() - start) / len(strengths)
            print(f"| {case} | MNE's γ-MAP | {scores(strengths, truths, positions, seconds)} |", flush=True)
