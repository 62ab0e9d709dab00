// The struct is passed by value, and the failed call follows from the layout.
// mention: follows from the layout mismatch
#ifdef FIXED
// host: struct View { cl_float zoom; cl_float2 centre; } view = {2};
#else
// host: struct View { cl_float zoom; cl_float centre[2]; } view = {2};
#endif
// buffer: float out[1]
// host: KERNEL(zoom); ARGUMENT(1, out)
// host: status = clSetKernelArg(kernel, 0, sizeof view, &view) // expect: argument-mismatch
// host: if (!status) clEnqueueTask(c.queue, kernel, 0, NULL, NULL); clReleaseKernel(kernel)
struct View { float zoom; float2 centre; };

kernel void zoom(struct View view, global float *out) { // expect: layout-mismatch
    *out = view.zoom;
}
