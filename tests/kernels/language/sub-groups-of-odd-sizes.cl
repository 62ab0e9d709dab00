// options: -cl-std=CL3.0
// buffer: int heard[24]
// run: rotations(heard) global 12 local 12
// result: heard = i < 12 ? (i + 1) % 12 : (i + 7) % 12
// buffer: int counts[35]
// run: ballots(counts) global 35 local 35
// result: counts = 323131
// buffer: int sizes[8]
// run: required(sizes) global 8 local 8
// result: sizes = 1608
kernel void rotations(global int *heard) {
    int me = get_sub_group_local_id();
    heard[me] = sub_group_rotate(me, 1);
    heard[12 + me] = sub_group_rotate(me, -17);
}

// Ballots and masks go by the maximum size, also in the short last sub-group.
kernel void ballots(global int *counts) {
    uint4 all = ~0u;
    uint others = sub_group_ballot_bit_count(get_sub_group_lt_mask() | get_sub_group_gt_mask());
    counts[get_global_id(0)] = 10000 * sub_group_ballot_bit_count(all) + 100 * sub_group_ballot_find_msb(all) + others;
}

__attribute__((intel_reqd_sub_group_size(16))) kernel void required(global int *sizes) {
    sizes[get_global_id(0)] = 100 * get_max_sub_group_size() + get_sub_group_size();
}
