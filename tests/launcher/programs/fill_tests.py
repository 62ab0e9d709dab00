import numpy as np
import pyopencl as cl


def fill(work_items):
    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    program = cl.Program(context, "kernel void fill(global int *a) { a[get_global_id(0)] = 1; }").build()
    result = np.zeros(4, np.int32)
    cells = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=result)
    program.fill(queue, (work_items,), None, cells)
    cl.enqueue_copy(queue, result, cells)
    return result.sum()


def test_some():
    assert fill(3) == 3


def test_too_many():
    assert fill(5) == 4


def test_all():
    assert fill(4) == 4
