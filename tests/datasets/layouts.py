"""Small data sets, written in the on-disk layouts of Reddit and OGB."""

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
        table("raw/num-node-dict", [[2, size]], ["author", "paper"])
        table("raw/nodetype-has-label", [[False, True]], ["author", "paper"])
        table("split/time/nodetype-has-split", [[False, True]], ["author", "paper"])
        relations = {("author", "writes", "paper"): [[0, 5], [1, 7]], ("paper", "cites", "paper"): data.edges.T}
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
