// mention: heap
// options: -cl-std=CL3.0
// buffer: float data[4] = 1
// host: struct { float *data; } view = {data_host}
// run: first(view, data) global 1
typedef struct {
    global float *data;
} View;

kernel void first(View view, global float *data) {
#ifdef FIXED
    view.data = data;
#endif
    data[1] = view.data[0]; // expect: host-pointer
}
