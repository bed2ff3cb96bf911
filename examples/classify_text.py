"""Classify documents with SSGC or SGC on a graph of words, beside the same model with no graph and a plain baseline.

python examples/classify_text.py [R8|ohsumed|mr|R52|20ng] [--model sgc] [--k 2]
"""

import argparse
import time

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sgc_dgl import TextClassifier
from sgc_dgl.datasets.text import NAMES, load_text


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("name", nargs="?", default="R8", help=f"one of {', '.join(NAMES)}")
    parser.add_argument("--model", default="ssgc", choices=["ssgc", "sgc"])
    parser.add_argument("--k", type=int, default=1, help="hops beyond a document's own words")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--data-dir", help="default: SGC_DGL_DATA, or else the user's cache")
    args = parser.parse_args()
    try:
        shared = {"tokenizer": str.split, "seed": args.seed}  # These corpora come already cut into tokens.
        models = {
            f"{args.model.upper()}, k = {args.k}": TextClassifier(model=args.model, k=args.k, **shared),
            "the same with no graph": TextClassifier(k=0, **shared),
            "TF-IDF and a linear SVM": make_pipeline(
                TfidfVectorizer(sublinear_tf=True), LinearSVC(dual=True, random_state=args.seed)
            ),
        }
        data = load_text(args.name, data_dir=args.data_dir)
    except (FileNotFoundError, ValueError) as error:
        raise SystemExit(error) from None

    print(data)
    for title, model in models.items():
        start = time.perf_counter()
        accuracy = model.fit(data.train.texts, data.train.labels).score(data.test.texts, data.test.labels)
        print(f"{title:24} accuracy {accuracy:.1%}, {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main()
