# The kernel is a string, and the host locations are lines of Python.
# mention: main.py:16
import sys

import numpy
import pyopencl as cl

SOURCE = """
kernel void twice(global double *values) {
    values[get_global_id(0)] *= 2;
}"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
values = numpy.ones(100, numpy.float64 if "-DFIXED" in sys.argv else numpy.float32)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
cl.Program(context, SOURCE).build(cache_dir=False).twice(queue, values.shape, None, buffer)  # expect: out-of-bounds
cl.enqueue_copy(queue, values, buffer)
sys.exit(0 if (values == 2).all() else 4)
