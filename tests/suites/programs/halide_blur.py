"""Blurs a picture with Halide, in tiles that share local memory, and compares that with NumPy's blur."""

import halide
import numpy

picture = numpy.random.default_rng(1).random((70, 90), "f4")
x, y, x_in_tile, y_in_tile = (halide.Var() for _ in range(4))
clamped = halide.BoundaryConditions.repeat_edge(halide.Buffer(picture))
across = halide.Func("across")
across[x, y] = (clamped[x - 1, y] + clamped[x, y] + clamped[x + 1, y]) / 3
down = halide.Func("down")
down[x, y] = (across[x, y - 1] + across[x, y] + across[x, y + 1]) / 3
down.gpu_tile(x, y, x_in_tile, y_in_tile, 16, 16)
across.compute_at(down, x).gpu_threads(x, y)
blurred = down.realize([90, 70], halide.Target("host-opencl"))
blurred.copy_to_host()

windows = numpy.lib.stride_tricks.sliding_window_view(numpy.pad(picture, 1, "edge"), (3, 3))
print("verdict:", "pass" if numpy.allclose(numpy.asarray(blurred), windows.mean(axis=(2, 3)), atol=1e-5) else "fail")
