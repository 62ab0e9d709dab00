// options: -cl-std=CL3.0
// buffer: int scratch[64] = 0
// buffer: int out[64]
// run: reverse(scratch, out) global 64 local 64
// result: out = 63 - i
#ifdef FIXED
#define SCOPE memory_scope_work_group
#else
#define SCOPE memory_scope_sub_group
#endif
kernel void reverse(global int *scratch, global int *out) {
    int i = get_local_id(0);
    scratch[i] = i; // expect: data-race
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, SCOPE);
    out[i] = scratch[63 - i]; // expect: data-race
}
