// One work-item reserves room for all of its sub-group that have something to append.
// buffer: int kept[43]
// buffer: int count[1] = 0
// run: keep_thirds(kept, count) global 128 local 64
// result: count = 43
kernel void keep_thirds(global int *kept, global int *count) {
    if (get_global_id(0) % 3) return;
    uint4 active = sub_group_ballot(1);
    int start;
    if (sub_group_elect()) start = atomic_add(count, sub_group_ballot_bit_count(active));
    kept[sub_group_broadcast_first(start) + sub_group_ballot_exclusive_scan(active)] = get_global_id(0);
}
