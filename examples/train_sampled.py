"""Train SGC on Cora in mini-batches of sampled neighbours, and test it on the whole graph."""

import argparse

from sgc_dgl import SGC, datasets  # isort: skip  (on Python 3.12, DGL imports only after it)
import dgl
import torch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--fanouts", type=int, nargs="+", default=[10, 10], help="one for each hop; -1 takes all")
parser.add_argument("--epochs", type=int, default=50)
parser.add_argument("--device", default="cpu")
args = parser.parse_args()
torch.manual_seed(0)

cora = datasets.load("cora").random_split(seed=0)
graph, labels = cora.graph, cora.labels.to(args.device)
feat = (cora.feat / cora.feat.sum(1, keepdim=True)).to(args.device)

model = SGC(feat.shape[1], cora.n_classes, k=len(args.fanouts)).to(args.device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.2, weight_decay=1.3e-5)
sampler = dgl.dataloading.NeighborSampler(args.fanouts)
loader = dgl.dataloading.DataLoader(graph, cora.train.nonzero()[:, 0], sampler, batch_size=70, shuffle=True)

for _ in range(args.epochs):
    for inputs, outputs, blocks in loader:
        # `parent` gives the degrees, so this estimates what the whole graph would give.
        loss = torch.nn.functional.nll_loss(model(blocks, feat[inputs], parent=graph), labels[outputs])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

with torch.no_grad():
    right = model(graph, feat, nodes=cora.test).argmax(1) == labels[cora.test]
print(f"SGC   test accuracy {100 * right.float().mean():.1f}")
