// A barrier orders the read before the writes of one value, and a read after a work-item's own write sees that value.
// buffer: int flag[1] = 5
// buffer: int seen[2] = 0
// run: raise(flag, seen) global 8 local 8
// deoptimises: speculative code accepts writes of one value only in a word that nothing reads
// result: seen = i == 0 ? 5 : 1
kernel void raise(global int *flag, global int *seen) {
    if (get_local_id(0) == 0) seen[0] = *flag;
    barrier(CLK_GLOBAL_MEM_FENCE);
    *flag = 1;
    if (get_local_id(0) == 0) seen[1] = *flag;
}
