"""Train SSGC on Cora as a heterograph, in which papers cite papers and use words."""

import argparse

from sgc_dgl import SSGC, datasets  # isort: skip  (on Python 3.12, DGL imports only after it)
import dgl
import torch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--epochs", type=int, default=100)
parser.add_argument("--device", default="cpu")
args = parser.parse_args()
torch.manual_seed(0)

cora = datasets.load("cora").random_split(seed=0)
papers, words = cora.feat.nonzero().T
graph = dgl.heterograph(
    {
        ("paper", "cites", "paper"): tuple(cora.edges),
        ("paper", "uses", "word"): (papers, words),
        ("word", "used by", "paper"): (words, papers),
    }
)
# A paper has its words as features. A word has none, so it sends only what reaches it.
feat, labels = {"paper": cora.feat.to(args.device)}, cora.labels.to(args.device)
# A paper has five times as many words as citations, which would drown those out.
edge_weight = {name: torch.full(papers.shape, 0.05) for name in ("uses", "used by")}

model = SSGC({"paper": cora.feat.shape[1]}, cora.n_classes, k=8).to(args.device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.02, weight_decay=5e-3)
for _ in range(args.epochs):
    out = model(graph, feat, edge_weight, nodes={"paper": cora.train})["paper"]
    loss = torch.nn.functional.nll_loss(out, labels[cora.train])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

with torch.no_grad():
    right = model(graph, feat, edge_weight)["paper"].argmax(1) == labels
print(f"SSGC  test accuracy {100 * right[cora.test].float().mean():.1f}")
