"""Predict Cora's citations: an SSGC layer embeds the papers, and the product of two embeddings scores their link."""

import argparse

import torch
from sklearn.metrics import roc_auc_score

from sgc_dgl import SSGCLayer, datasets, prepare

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--epochs", type=int, default=60)
parser.add_argument("--device", default="cpu")
args = parser.parse_args()
torch.manual_seed(0)

cora = datasets.load("cora")
feat, size = cora.feat.to(args.device), len(cora.feat)
links = cora.edges[:, cora.edges[0] < cora.edges[1]]
links = links[:, torch.randperm(links.shape[1])]
test, train = links.tensor_split([links.shape[1] // 10], dim=1)
graph = prepare(torch.cat([train, train.flip(0)], dim=1), num_nodes=size)  # No test link carries a message.


def scores_and_truth(embeddings, linked):
    """Score the linked pairs, and as many random ones. Nearly all of those have no link."""
    one, other = torch.cat([linked, torch.randint_like(linked, size)], dim=1)
    truth = torch.arange(len(one), device=args.device) < linked.shape[1]
    return (embeddings[one] * embeddings[other]).sum(1), truth.float()


layer = SSGCLayer(feat.shape[1], 32, k=4, alpha=0.1).to(args.device)
optimizer = torch.optim.Adam(layer.parameters(), lr=0.005)
for _ in range(args.epochs):
    loss = torch.nn.functional.binary_cross_entropy_with_logits(*scores_and_truth(layer(graph, feat), train))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

with torch.no_grad():
    scores, truth = scores_and_truth(layer(graph, feat), test)
print(f"SSGC  test AUC {100 * roc_auc_score(truth.cpu(), scores.cpu()):.1f}")
