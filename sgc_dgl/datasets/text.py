"""The five corpora of Yao, Mao and Luo (AAAI 2019), as they cleaned and split them."""

from pathlib import Path
from typing import NamedTuple

from sgc_dgl.datasets.files import Folder, fetch

URL = "https://raw.githubusercontent.com/yao8839836/text_gcn/962223652e9bb164ac2d83cd09fc7b8845ce860b/data/"
NAMES = ("R8", "ohsumed", "mr", "R52", "20ng")
# The other three are plain text from the same fixed commit, and are not checked.
SHA256 = {
    "R8.txt": "4ab8362c508bf7b1c591bca4e4d72ff6e9ff7a730a94cb0a5dfddf237a7cc025",
    "corpus/R8.clean.txt": "5324d029f2b625baca68aab4cfd1ed0353b94f11f7a9dd2ccb5b1fa5b86d6541",
    "ohsumed.txt": "724b8ed25eb3d99b90b86fdc4ef5e2450b386ff0ba348afe38f420cd61eccc16",
    "corpus/ohsumed.clean.txt": "400c3f04cb9b9296b7686d762be0d91012205cb78ce3688b37e9c96d0f5e5a20",
}


class Documents(NamedTuple):
    texts: list[str]
    labels: list[str]


class TextDataset(NamedTuple):
    name: str
    train: Documents
    test: Documents

    def __repr__(self) -> str:
        sizes = f"{len(self.train.texts):,} / {len(self.test.texts):,} documents"
        return f"TextDataset({self.name}: {sizes}, {len(set(self.train.labels))} classes)"


def load_text(name: str, *, data_dir: Folder = None) -> TextDataset:
    """Load a corpus of Yao, Mao and Luo (AAAI 2019), as they cleaned and split it, and download it if need be.

    Args:
        name: `"R8"`, `"ohsumed"`, `"mr"`, `"R52"` or `"20ng"`, in any letter case.
        data_dir: Where the files are, or are downloaded to. By default it is `SGC_DGL_DATA`, or else the user's cache.

    Returns:
        A named tuple of `name`, `train` and `test`. The last two each have `texts` and `labels`.

    Examples:
        >>> from sgc_dgl.datasets import load_text
        >>> len(load_text("R8").train.texts)
        5485
    """
    stem = {known.lower(): known for known in NAMES}.get(str(name).lower())
    if stem is None:
        raise ValueError(f"name must be one of {', '.join(NAMES)}, but is {name!r}.")
    files = f"{stem}.txt", f"corpus/{stem}.clean.txt"
    index, corpus = (fetch("text", URL, {file: SHA256.get(file)}, data_dir)[file] for file in files)
    entries = [line for line in _lines(index) if line]
    texts = _lines(corpus)
    if len(texts) == len(entries) + 1 and not texts[-1]:  # Otherwise an empty last line is an empty document.
        texts.pop()
    if len(texts) != len(entries):
        raise ValueError(f"{index} lists {len(entries):,} documents, but {corpus} has {len(texts):,}. Fetch both anew.")

    train, test = Documents([], []), Documents([], [])
    for number, (entry, text) in enumerate(zip(entries, texts, strict=True), 1):
        fields = entry.split("\t")  # The split is train, training or 20news-bydate-train, and likewise for test.
        if len(fields) != 3 or ("train" in fields[1]) == ("test" in fields[1]):
            raise ValueError(f"Line {number} of {index} must hold a name, a split and a label, but is {entry!r}.")
        part = test if "test" in fields[1] else train
        part.texts.append(text)
        part.labels.append(fields[2].strip())
    return TextDataset(stem, train, test)


def _lines(path: Path) -> list[str]:
    return path.read_text("latin-1").split("\n")  # `splitlines` would also cut at form feeds and the like.
