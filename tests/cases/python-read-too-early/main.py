"""The array is summed while the copy into it is still under way."""

import sys

import numpy as np
import pyopencl as cl

context = cl.Context(dev_type=cl.device_type.GPU)
queue = cl.CommandQueue(context)
ones = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=np.ones(8192, np.int32))
result = np.zeros(8192, np.int32)
copy = cl.enqueue_copy(queue, result, ones, is_blocking=False)  # expect: missing-sync
if "-DFIXED" in sys.argv:
    copy.wait()
assert result[4096] == 1
