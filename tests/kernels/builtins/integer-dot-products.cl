// buffer: int out[7]
// run: multiply(out, 0xFF020304u) global 1
// result: out = {30, 65054, -226, -226, INT_MAX, -1, 30}
kernel void multiply(global int *out, uint packed) {
    out[0] = dot(as_char4(packed), as_char4(packed));
    out[1] = dot(as_uchar4(packed), as_uchar4(packed));
    out[2] = dot(as_uchar4(packed), as_char4(packed));
    out[3] = dot_4x8packed_su_int(packed, packed);
    out[4] = dot_acc_sat(as_char4(packed), as_char4(packed), INT_MAX - 1);
    out[5] = dot_acc_sat_4x8packed_uu_uint(packed, packed, UINT_MAX - 1);
    out[6] = dot_4x8packed_ss_int(packed, packed);
}
