"""Train SGC or SSGC on Reddit, inductively: training sees only the training posts and the links between them."""

from common import options, or_exit, positive, report

from sgc_dgl import datasets, prepare
from sgc_dgl.tasks import recipes

if __name__ == "__main__":
    parser = options(__doc__, list(recipes.MODELS), default=["sgc"], runs=1)
    parser.add_argument("--k", type=positive, default=2, help="hops")
    args = parser.parse_args()

    data = or_exit(datasets.load, "reddit", data_dir=args.data_dir)
    feat = recipes.standardize(data.feat, data.train).to(args.device)
    seen_feat, seen_labels = feat[data.train], data.labels[data.train].to(args.device)
    seen_graph = prepare(recipes.induced_subgraph(data.edges, data.train), num_nodes=len(seen_feat))
    graph = prepare(data.edges, num_nodes=len(feat))

    def run(name, _seed):
        model = recipes.MODELS[name](feat.shape[1], data.n_classes, k=args.k).to(args.device)
        recipes.fit_lbfgs(model, seen_graph, seen_feat, seen_labels)
        return recipes.accuracy(model, graph, feat, data.labels, data.test)

    report(args, run, "micro-F1")
