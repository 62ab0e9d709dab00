// svm: int payload[4] = 7
// svm: long list[1] = (cl_long)payload
// buffer: int out[1]
// host: clFinish(c.queue)
#ifndef FIXED
// host: clSVMFree(c.context, payload); payload_object->svm = NULL
// run: head(list, out, NULL) global 1
#else
// run: head(list, out, payload) global 1
#endif
// result: out = 7
kernel void head(global const long *list, global int *out, global const int *declared) {
    *out = *(global int *)*list; // expect: use-after-free
}
