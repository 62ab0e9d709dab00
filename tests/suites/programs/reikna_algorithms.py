"""Runs reikna's FFT, matrix product, transposition, reduction and scan, and compares them with NumPy's."""

import numpy
from reikna import cluda
from reikna.algorithms import Reduce, Scan, Transpose, predicate_sum
from reikna.fft import FFT
from reikna.linalg import MatrixMul

thread = cluda.ocl_api().Thread.create()
real = numpy.random.default_rng(1).normal(size=(60, 256)).astype("f4")
as_complex = real.astype("c8")
turned = real.T.copy()
agreements = []
for plan, inputs, expected in [
    (FFT(as_complex), [as_complex], numpy.fft.fftn(as_complex)),
    (MatrixMul(real, turned), [real, turned], real @ turned),
    (Transpose(real), [real], turned),
    (Reduce(real, predicate_sum(real.dtype)), [real], real.sum()),
    (Scan(real, predicate_sum(real.dtype), axes=(1,)), [real], real.cumsum(1)),
]:
    output = thread.empty_like(plan.parameter.output)
    plan.compile(thread)(output, *map(thread.to_device, inputs))
    agreements.append(numpy.allclose(output.get(), expected, atol=1e-2))
print("verdict:", "pass" if all(agreements) else "fail")
