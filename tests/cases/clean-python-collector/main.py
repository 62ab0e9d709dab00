"""clsan makes frame objects to read Python's stack. That must not start the garbage collector inside a call, where a
destructor could wait for a lock that the caller holds."""

import gc

import pyopencl as cl

context = cl.create_some_context(interactive=False)
collections = []


def allocate(depth):
    if depth:
        return allocate(depth - 1)
    gc.collect()
    gc.set_threshold(8)
    gc.callbacks.append(lambda phase, _: collections.append(phase))
    buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 4)
    gc.callbacks.clear()
    return buffer


allocate(50)
assert not collections and gc.isenabled(), collections
