"""Computes one family of results with dpnp and with NumPy, and says whether they agree."""

import sys
from collections.abc import Callable
from typing import Any

FAMILIES: dict[str, Callable[[Any, Any], list[Any]]] = {
    "elementwise": lambda xp, a: [a + 2, xp.sin(a), xp.where(a > 50, a, -a), a[::3, 1:] // 7, a.astype("i2") % 5],
    "reductions": lambda xp, a: [xp.sum(a), xp.sum(a, axis=0), xp.max(a, axis=1), xp.argmin(a), xp.any(a > 98)],
    "scans": lambda xp, a: [xp.cumsum(a, axis=1), xp.cumsum(a.ravel()), a[a > 50], xp.nonzero(a < 3)[0]],
    "sorts": lambda xp, a: [xp.sort(a.ravel()), xp.argsort(a, axis=1, kind="stable"), xp.unique(a)],
    "layout": lambda xp, a: [a.T.copy(), xp.concatenate([a, a]), xp.roll(a, 5), xp.tril(a), xp.repeat(a[0], 3)],
}
# These call oneMKL, which runs only on the CPU device. Kernels then use its results.
CPU_FAMILIES: dict[str, Callable[[Any, Any], list[Any]]] = {
    "onemkl": lambda xp, a: [
        xp.sort((a @ a.T).ravel()),
        xp.max(xp.abs(xp.fft.fft(a)), axis=1),
        xp.sort(xp.linalg.solve(a[:, :123] + 9000 * xp.diag(xp.ones_like(a[:, 0])), a[:, 0])),
    ],
}


def main(family: str, device: str | None = None) -> None:
    import dpnp
    import numpy

    values = numpy.random.default_rng(1).integers(100, size=(123, 257)).astype("f4")
    compute = (FAMILIES | CPU_FAMILIES)[family]
    pairs = zip(compute(dpnp, dpnp.asarray(values, device=device)), compute(numpy, values), strict=True)
    agree = all(numpy.allclose(dpnp.asnumpy(ours), theirs, atol=1e-5) for ours, theirs in pairs)
    print("verdict:", "pass" if agree else "fail")


if __name__ == "__main__":
    main(*sys.argv[1:])
