"""Hop weights: the k + 1 numbers `c` that make `sum_i c[i] S^i X` one model's filter."""

from numbers import Integral, Real

__all__ = ["appnp", "lightgcn", "sgc", "ssgc"]

MAX_HOPS = 100_000


def sgc(k: int) -> tuple[float, ...]:
    """The filter of SGC (Wu et al., ICML 2019).

    $$S^k X$$

    Args:
        k: The number of hops, from 0 to 100,000.

    Returns:
        The weights of hops 0 to k.

    Examples:
        >>> from sgc_dgl import filters
        >>> filters.sgc(2)
        (0.0, 0.0, 1.0)
    """
    check_hops(k)
    return (0.0,) * k + (1.0,)


def ssgc(k: int, alpha: float = 0.05) -> tuple[float, ...]:
    r"""The filter of SSGC (Zhu and Koniusz, ICLR 2021). With no hops it is X.

    $$\alpha X + \frac{1 - \alpha}{k} \sum_{i=1}^{k} S^i X$$

    Args:
        k: The number of hops, from 0 to 100,000.
        alpha: The share of a node's own features, from 0 to 1.

    Returns:
        The weights of hops 0 to k.

    Examples:
        >>> from sgc_dgl import filters
        >>> filters.ssgc(2, alpha=0.5)
        (0.5, 0.25, 0.25)
    """
    check_hops(k)
    check_alpha(alpha)
    return (float(alpha),) + (float(1 - alpha) / k,) * k if k else (1.0,)


def appnp(k: int, alpha: float = 0.1) -> tuple[float, ...]:
    r"""The filter of APPNP (Gasteiger et al., ICLR 2019): k rounds of this step, from H = X.

    $$H \leftarrow (1 - \alpha) S H + \alpha X$$

    Args:
        k: The number of hops, from 0 to 100,000.
        alpha: The share of a node's own features, from 0 to 1.

    Returns:
        The weights of hops 0 to k.

    Examples:
        >>> from sgc_dgl import filters
        >>> filters.appnp(3, alpha=0.5)
        (0.5, 0.25, 0.125, 0.125)
    """
    check_hops(k)
    check_alpha(alpha)
    return (*(float(alpha * (1 - alpha) ** hop) for hop in range(k)), float((1 - alpha) ** k))


def lightgcn(k: int) -> tuple[float, ...]:
    r"""The mean of all hops. With `self_loops="none"`, that is LightGCN (He et al., SIGIR 2020).

    $$\frac{1}{k + 1} \sum_{i=0}^{k} S^i X$$

    Args:
        k: The number of hops, from 0 to 100,000.

    Returns:
        The weights of hops 0 to k.

    Examples:
        >>> from sgc_dgl import filters
        >>> filters.lightgcn(3)
        (0.25, 0.25, 0.25, 0.25)
    """
    check_hops(k)
    return (1 / (k + 1),) * (k + 1)


def check_hops(k: int) -> None:
    """Refuse a `k` that is not a number of hops."""
    if isinstance(k, bool) or not isinstance(k, (int, Integral)):
        raise TypeError(f"k must be an integer number of hops, but is {k!r}.")
    if not 0 <= k <= MAX_HOPS:
        raise ValueError(f"k must be a number of hops from 0 to {MAX_HOPS:,}, but is {k}.")


def check_alpha(alpha: float) -> None:
    """Refuse an `alpha` that is not a share."""
    if not isinstance(alpha, (float, Real)):
        raise TypeError(f"alpha must be a number from 0 to 1, but is {alpha!r}.")
    if not 0 <= alpha <= 1:
        raise ValueError(f"alpha is the share of a node's own features and must be from 0 to 1, but is {alpha}.")
