// Arm's dot products, and ballots on a sub-group of its size.
// clsan: --imitate mali
// device: never, a real device imitates no other
// buffer: int out[3]
// run: dots(out) global 32 local 32
// result: out = {-10, INT32_MAX, 0xffff}
kernel void dots(global int *out) {
    uint4 ballot = sub_group_ballot(1);
    if (get_global_id(0) > 0) return;
    out[0] = arm_dot((char4)(1, 2, 3, 4), (char4)-1);
    out[1] = arm_dot_acc_sat((char4)100, (char4)100, INT_MAX - 5);
    out[2] = ballot.x;
}
