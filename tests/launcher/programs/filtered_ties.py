"""Compares two filtered reads of an image whose pixels are all equal, so that only rounding decides."""

import numpy
import pyopencl as cl

SOURCE = """
kernel void ties(read_only image2d_t flat, global int *is_less) {
    const sampler_t linear = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
    int i = get_global_id(0);
    float2 at = (float2)(2.0f + i / 97.0f, 2.0f + i / 89.0f);
    is_less[i] = read_imagef(flat, linear, at).x < read_imagef(flat, linear, at + 0.37f).x;
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
flat = cl.image_from_array(context, numpy.full((8, 8, 4), 0.7, numpy.float32), 4)
is_less = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, 4 * 256)
cl.Program(context, SOURCE).build().ties(queue, (256,), None, flat, is_less)
queue.finish()
