"""Correct: a program is saved as a binary, loaded again and run."""

import numpy as np
import pyopencl as cl

context = cl.Context(dev_type=cl.device_type.GPU)
queue = cl.CommandQueue(context)
first = cl.Program(context, "kernel void number(global int *v) { v[get_global_id(0)] = get_global_id(0); }").build()
second = cl.Program(context, context.devices, first.binaries).build()
values = np.zeros(8, np.int32)
buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, values.nbytes)
second.number(queue, values.shape, None, buffer)
cl.enqueue_copy(queue, values, buffer)
assert list(values) == list(range(8))
