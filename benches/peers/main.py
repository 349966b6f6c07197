"""Times this crate beside its peers on the same inputs, and prints Markdown tables."""

import argparse
from collections.abc import Callable

import greedy
import harness
from threadpoolctl import threadpool_info


def main() -> None:
    suites: dict[str, Callable[[], None]] = {
        "batches": greedy.batches,
        "single": greedy.single,
        "itself": greedy.itself,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(suites)}")
    arguments = parser.parse_args()
    harness.worker()
    for pool in threadpool_info():
        if pool["user_api"] == "blas":
            print(f"{pool['prefix']} {pool['version']}: {pool['architecture']} kernels, {pool['num_threads']} thread")
    for suite in arguments.suites or suites:
        suites[suite]()


if __name__ == "__main__":
    main()
