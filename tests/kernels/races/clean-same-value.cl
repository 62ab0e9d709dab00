// Many work-items raise one flag, or clear one counter.
// buffer: int changed[1] = 0
// run: relax(changed) global 32 local 8
// result: changed = 1
kernel void relax(global int *changed) {
    local int counter;
    counter = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (atomic_inc(&counter) % 2) *changed = 1;
}
