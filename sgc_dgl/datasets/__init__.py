"""The papers' data sets, all in one shape: `load(name)` gives `.graph .feat .labels .train .val .test`."""

from sgc_dgl.datasets import ogb
from sgc_dgl.datasets.cora import read_packed_cora
from sgc_dgl.datasets.dataset import Dataset
from sgc_dgl.datasets.files import Folder
from sgc_dgl.datasets.mag import read_mag
from sgc_dgl.datasets.planetoid import read_planetoid
from sgc_dgl.datasets.reddit import read_reddit
from sgc_dgl.datasets.text import load_text

__all__ = ["NAMES", "Dataset", "load", "load_text", "ogb"]

NAMES = ("cora", "citeseer", "pubmed", "reddit", *ogb.ARCHIVES)


def load(name: str, split: str | None = None, *, seed: int = 0, data_dir: Folder = None) -> Dataset:
    """Load a data set for node classification, and download it if need be.

    Args:
        name: `"cora"`, `"citeseer"`, `"pubmed"`, `"reddit"`, `"ogbn-arxiv"`, `"ogbn-products"`, `"ogbn-mag"` or
            `"ogbn-papers100M"`, in any letter case. OGB's may go without their `ogbn-`.
        split: `"public"` is the split that papers report on. `"random"` draws 20 training nodes a class, 500 to
            validate and 1,000 to test. The default is `"public"`, but for Cora `"random"`, which needs no download.
        seed: Chooses the random split.
        data_dir: Where the files are, or are downloaded to. By default it is `SGC_DGL_DATA`, or else the user's cache.

    Returns:
        The data set. ogbn-mag also has `heterograph`, with all four of its node types.

    Examples:
        >>> from sgc_dgl import datasets
        >>> datasets.load("cora").feat.shape
        torch.Size([2708, 1433])
    """
    by_short_name = {known.lower().removeprefix("ogbn-"): known for known in NAMES}
    by_full_name = {known.lower(): known for known in NAMES}
    key = (by_short_name | by_full_name).get(str(name).lower())
    if key is None:
        raise ValueError(f"name must be one of {', '.join(NAMES)}, but is {name!r}.")
    if split is None:
        split = "random" if key == "cora" else "public"
    if split not in ("public", "random"):
        raise ValueError(f"split must be 'public' or 'random', but is {split!r}.")

    if (key, split) == ("cora", "random"):
        data = read_packed_cora()
    elif key == "reddit":
        data = read_reddit(data_dir)
    elif key == "ogbn-mag":
        data = read_mag(data_dir)
    elif key in ogb.ARCHIVES:
        data = ogb.read_ogb(key, data_dir)
    else:
        data = read_planetoid(key, data_dir)
    return data if split == "public" else data.random_split(seed)
