// A block of an image is read and written by bytes. Reads beyond an edge repeat it, and writes there are ignored.
// clsan: --imitate intel
// device: never, a real device imitates no other
// image: float from[10,3] R FLOAT = i
// image: float to[10,3] R FLOAT = 0
// buffer: float out[30]
// run: copy(from, to) global 8 local 8
// run: fetch(to, out) global 10,3
// result: out = i % 10 < 3 ? 0 : (i < 10 ? 10 : 20) + (i % 10 < 8 ? i % 10 + 1 : 9)
__attribute__((intel_reqd_sub_group_size(8)))
kernel void copy(read_only image2d_t from, write_only image2d_t to) {
    intel_sub_group_block_write4(to, (int2)(12, 0), intel_sub_group_block_read4(from, (int2)(16, 1)));
}

kernel void fetch(read_only image2d_t image, global float *out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    out[10 * at.y + at.x] = read_imagef(image, at).x;
}
