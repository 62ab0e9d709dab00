// options: -cl-std=CL3.0
// run: wait_for_all() global 8 local 8
kernel void wait_for_all(void) {
    memory_scope scope = memory_scope_device;
#ifndef FIXED
    if (get_local_id(0) > 0) scope = memory_scope_work_group;
#endif
    work_group_barrier(CLK_GLOBAL_MEM_FENCE, scope); // expect: barrier-divergence
}
// device: never, since a barrier's arguments are not compared there
