// The writes agree, but the first work-item's read may see the other's.
// buffer: int flag[1] = 0
// buffer: int was_set[1] = 0
// run: claim(flag, was_set) global 16 local 8
kernel void claim(global int *flag, global int *was_set) {
    if (get_global_id(0) == 0) {
#ifdef FIXED
        *was_set = 0;
#else
        *was_set = *flag;
#endif
        *flag = 1;
    }
    if (get_global_id(0) == 15) *flag = 1; // expect: data-race
}
