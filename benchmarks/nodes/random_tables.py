"""The estimators beside scikit-learn's linear model and boosting, on seeded tables and a graph that tells nothing.

python -m benchmarks.nodes.random_tables [--first 0] [--draws 200]

It lists the draws on which we are over 2 points behind the better of the two, with that difference's standard error.
"""

import argparse

import numpy as np

from benchmarks.harness import print_header, print_row
from tests.tasks.nodes.random_tables import compare, draw

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--first", type=int, default=0, help="seed")
    parser.add_argument("--draws", type=int, default=200)
    args = parser.parse_args()

    print_header("Seed", "Draw", "Ours", "scikit-learn", "Standard error")
    results = []
    for seed in range(args.first, args.first + args.draws):
        ours, theirs, error = compare(draw(seed))
        results.append((ours - theirs, error))
        if ours < theirs - 2:
            print_row(seed, draw(seed).title, ours, theirs, error)
    leads, errors = np.transpose(results)
    print(
        f"\nMedian lead {np.median(leads):.1f}. Over 2 points ahead: {(leads > 2).sum()}. Behind: {(leads < -2).sum()},"
    )
    print(f"and by more than 2 points and two standard errors: {(leads < -2 - 2 * errors).sum()}.")
