// options: -cl-std=CL3.0
// buffer: int left[1] = 2
// run: drain(left) global 64 local 64
kernel void drain(global int *left) {
    int count = *left;
    while (sub_group_any(count != 0)) { // expect: hang
#ifdef FIXED
        count--;
#endif
    }
}
