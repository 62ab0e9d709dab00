// options: -cl-single-precision-constant -cl-fast-relaxed-math -cl-mad-enable -cl-nv-verbose -Werror -D SIZE=3 -DNAME="unsigned int"
// buffer: int out[4]
// run: report(out) global 1
// result: out = {4, 1, 3, 4}
kernel void report(global int *out) {
    out[0] = sizeof(1.0);
    out[1] = __FAST_RELAXED_MATH__ && __ENDIAN_LITTLE__ && __IMAGE_SUPPORT__;
    out[2] = SIZE;
    out[3] = sizeof(NAME);
}
