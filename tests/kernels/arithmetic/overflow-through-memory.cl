// options: -cl-std=CL3.0
// buffer: int out[16] = 0
// run: mark(out, 70000) global 8 local 8
// result: out = 1
#ifdef FIXED
typedef long Size;
#else
typedef int Size;
#endif
kernel void mark(global int *out, int side) {
    local Size area;
    int me = get_local_id(0);
    if (me == 0) area = (Size)side * side; // expect: undefined-arithmetic
    barrier(CLK_LOCAL_MEM_FENCE);
    bool is_large = area > 1000;
    if (is_large) out[me] = 1;

    Size own = (Size)(me == 5 ? side : 1) * 65536; // expect: undefined-arithmetic
    Size shared = sub_group_broadcast(own, 5);
    if (me == 2 && shared > 0 || me != 2) out[8 + me] = 1;
}
