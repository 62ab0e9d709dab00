# NumPy's defaults are 64 bits wide, and its `float16` is OpenCL's `half`.
# mention: float64
import sys

import numpy
import pyopencl as cl
import pyopencl.array

SOURCE = """
kernel void twice(global const float *in, global float *out) {
    out[get_global_id(0)] = 2 * in[get_global_id(0)];
}
kernel void next(global const int *in, global float *out) {
    out[get_global_id(0)] = in[get_global_id(0)] + 1;
}
kernel void first(global const float16 *in, global float *out) {
    out[get_global_id(0)] = in[get_global_id(0)].s0 + 1;
}
kernel void scale(float factor, global float *out) {
    out[get_global_id(0)] = factor * get_global_id(0);
}"""

real, whole, small, factor = numpy.float64, numpy.int64, numpy.float16, numpy.int32(3)
if "-DFIXED" in sys.argv:
    real, whole, small, factor = numpy.float32, numpy.int32, numpy.float32, numpy.float32(3)

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE).build(cache_dir=False)
out = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4 * 32)
ramp = numpy.linspace(1, 2, 32, dtype=real)

reals = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=ramp)  # expect: type-mismatch
program.twice(queue, (32,), None, reals, out)

wholes = cl.array.to_device(queue, numpy.arange(32, dtype=whole))  # expect: type-mismatch
program.next(queue, (32,), None, wholes.data, out)

smalls = cl.Buffer(context, cl.mem_flags.READ_ONLY, 4096)
cl.enqueue_copy(queue, smalls, numpy.ones(1024, small))  # expect: type-mismatch
program.first(queue, (32,), None, smalls, out)

scale = program.scale
scale(queue, (32,), None, factor, out)  # expect: type-mismatch
scale(queue, (32,), None, numpy.float32(3), out)
results = numpy.zeros(128 // numpy.dtype(real).itemsize, real)
cl.enqueue_copy(queue, results, out)  # expect: type-mismatch
sys.exit(0 if results[1] == 3 else 4)
