"""Times this crate beside its peers on the same inputs, and prints Markdown tables."""

import argparse
import importlib
from pathlib import Path

import harness
from threadpoolctl import threadpool_info

# Each is a module with a `main` that takes its own command line.
SUITES = sorted({path.stem for path in Path(__file__).parent.glob("*.py")} - {"main", "harness"})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("options", nargs=argparse.REMAINDER, help="passed on to the suite; try --help")
    arguments = parser.parse_args()
    suite = importlib.import_module(arguments.suite)
    harness.worker()
    for pool in threadpool_info():
        if pool["user_api"] == "blas":
            print(f"{pool['prefix']} {pool['version']}: {pool['architecture']} kernels, {pool['num_threads']} thread")
    suite.main(arguments.options)


if __name__ == "__main__":
    main()
