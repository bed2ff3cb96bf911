"""`python -m sgc_dgl` is the `sgc-dgl` command."""

from sgc_dgl.cli import main

raise SystemExit(main())
