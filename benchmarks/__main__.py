"""python -m benchmarks [--seed N] [SECTION...]"""

import argparse
import importlib
import logging
import os
import secrets

# These would hold the peers' OpenBLAS to an older CPU, and a checkout to compiling at every start.
for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"):
    os.environ.pop(name, None)

SECTIONS = [
    "process",
    "formulas",
    "http",
    "files",
    "batch",
    "plots",
    "cli",
    "interfaces",
    "large",
    "load",
    "cluster",
    "accuracy",
]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10_000))
    arguments = parser.parse_args()

    from benchmarks import data, table

    logging.disable(logging.INFO)  # pyfixest turns on a line for each of httpx's requests
    data.reseed(arguments.seed)
    table.begin(arguments.seed)
    for section in arguments.sections or SECTIONS:
        importlib.import_module(f"benchmarks.{section}").run()


if __name__ == "__main__":
    main()
