// The work-items of one sub-group may run in lockstep, so the first cannot wait for the second.
// options: -cl-std=CL3.0
// buffer: int flag[1] = 0
// run: wait_for(flag) global 64 local 64
#ifdef FIXED
#define SETTER 32
#else
#define SETTER 1
#endif
kernel void wait_for(global atomic_int *flag) {
    if (get_local_id(0) == 0) while (!atomic_load(flag)) {} // expect: hang
    if (get_local_id(0) == SETTER) atomic_store(flag, 1);
}
// deoptimises: speculative code does not follow atomics that order the work-items of one group
