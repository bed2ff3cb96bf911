"""Small data sets, written in the on-disk layouts of Reddit and OGB."""

import io
import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import scipy.sparse as sp

SPLITS = {"arxiv": "time", "products": "sales_ranking", "mag": "time/paper", "papers100M": "time"}


def planted(nodes=300, classes=3, width=8, seed=0):
    """A graph whose noisy features tell the class much better after smoothing. Each link is listed one way."""
    random = np.random.RandomState(seed)
    labels = np.arange(nodes) % classes
    source = random.randint(nodes, size=4 * nodes)
    target = (source + classes * random.randint(1, nodes // classes // 2, size=len(source))) % nodes
    feat = (random.randn(nodes, width) + np.eye(classes, width)[labels]).round(4).astype(np.float32)
    train, val, test = np.split(random.permutation(nodes), [nodes // 2, nodes * 7 // 10])
    edges = np.unique(np.stack([source, target]), axis=1)
    return SimpleNamespace(edges=edges, feat=feat, labels=labels, train=train, val=val, test=test)


def both_ways(edges):
    return np.unique(np.concatenate([edges, edges[::-1]], axis=1), axis=1)


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name.lstrip("/"), content)
    return buffer.getvalue()


def mag_relations(data):
    """Each author and field of study keeps to one class. The last institution has no author."""
    papers = np.arange(len(data.feat))
    return {
        ("author", "affiliated_with", "institution"): np.stack([np.arange(30), np.arange(30) % 3]),
        ("author", "writes", "paper"): np.stack([papers % 30, papers]),
        ("paper", "cites", "paper"): data.edges,
        ("paper", "has_topic", "field_of_study"): np.stack([papers, papers % 6]),
    }


def write_reddit(folder, data):
    folder.mkdir(parents=True, exist_ok=True)
    edges, size = both_ways(data.edges), len(data.feat)
    sp.save_npz(folder / "reddit_graph.npz", sp.coo_matrix((np.ones(edges.shape[1]), tuple(edges)), (size, size)))
    parts = np.zeros(size, np.int32)
    parts[data.train], parts[data.val], parts[data.test] = 1, 2, 3
    arrays = {"feature": data.feat.astype(np.float64), "label": data.labels.astype(np.int32), "node_types": parts}
    np.savez(folder / "reddit_data.npz", node_ids=np.arange(size), **arrays)


def write_ogb(folder, name, data):
    def table(path, rows, header=False):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        frame, options = pd.DataFrame(rows), {"method": "gzip", "compresslevel": 1}
        frame.to_csv(folder / f"{path}.csv.gz", header=header, index=False, compression=options)

    size, count = len(data.feat), data.edges.shape[1]
    for part, nodes in ("train", data.train), ("valid", data.val), ("test", data.test):
        table(f"split/{SPLITS[name]}/{part}", nodes)
    (folder / "processed").mkdir(exist_ok=True)
    (folder / f"RELEASE_v{2 if name == 'mag' else 1}.txt").touch()
    if name == "papers100M":
        (folder / "raw").mkdir(exist_ok=True)
        sizes = {"num_nodes_list": [size], "num_edges_list": [count]}
        np.savez_compressed(folder / "raw/data.npz", edge_index=data.edges, node_feat=data.feat, **sizes)
        labels = np.where(data.labels < 0, np.nan, data.labels).astype(np.float32)
        np.savez_compressed(folder / "raw/node-label.npz", node_label=labels[:, None])
    elif name == "mag":
        types = ["author", "field_of_study", "institution", "paper"]
        table("raw/num-node-dict", [[30, 6, 4, size]], types)
        table("raw/nodetype-has-label", [[False, False, False, True]], types)
        table("split/time/nodetype-has-split", [[False, False, False, True]], types)
        relations = {relation: links.T for relation, links in mag_relations(data).items()}
        table("raw/triplet-type-list", list(relations))
        for relation, pairs in relations.items():
            table(f"raw/relations/{'___'.join(relation)}/edge", pairs)
            table(f"raw/relations/{'___'.join(relation)}/num-edge-list", [len(pairs)])
        table("raw/node-feat/paper/node-feat", data.feat)
        table("raw/node-label/paper/node-label", data.labels)
    else:
        tables = {"edge": data.edges.T, "node-feat": data.feat, "node-label": data.labels, "node_year": [2017] * size}
        for file, rows in {**tables, "num-node-list": [size], "num-edge-list": [count]}.items():
            table(f"raw/{file}", rows)
