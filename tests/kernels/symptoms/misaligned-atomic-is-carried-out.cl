// suppress: kind = "misaligned"
// buffer: uchar bytes[8] = 0
// run: count(bytes, 1) global 300
// result: bytes = {0, 44, 1, 0, 0, 0}
kernel void count(global uchar *bytes, int at) {
    atomic_inc((global int *)(bytes + at));
}
