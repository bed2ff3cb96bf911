"""Train SGC and SSGC on Citeseer with their authors' recipes, or let NodeClassifier search with --model auto."""

from common import train_citation

if __name__ == "__main__":
    train_citation("citeseer", __doc__)
