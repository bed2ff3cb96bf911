"""Making `import sgc_dgl`, which does not load torch, enough for `torch.export` to find the package's ops."""

import sys
from contextlib import suppress
from importlib import import_module
from types import ModuleType

from wrapt import register_post_import_hook

# What torch imports once a program is exported, and once one is saved or loaded.
EXPORTER = ("torch.export._trace", "torch._export.serde.serialize")


def register_ops_with_export() -> None:
    """Arrange for the ops to be registered as soon as the exporter is in use."""
    for module in EXPORTER:
        register_post_import_hook(_register, module)


def _register(_: ModuleType) -> None:
    """This runs inside torch's own import, which must not fail for our sake. A traced layer raises the error again."""
    if not getattr(sys.modules["torch"].__spec__, "_initializing", False):  # Or torch is not ready for them.
        with suppress(Exception):
            import_module("sgc_dgl.propagation.exporting")
