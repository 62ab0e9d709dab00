// The conditions and the counters differ between work-items, but all reach each barrier in the same round.
// options: -cl-std=CL3.0
// buffer: int out[64] = 0
// run: strided(out, 256) global 64 local 64
// run: uneven_work(out, 0) global 64 local 64
// run: by_sub_group(out) global 64 local 64
// result: out = 2 + 3 * (i % 4) + 32 * (i / 32 + 2)
kernel void strided(global int *out, int count) {
    for (int at = get_local_id(0); at < count; at += 64) {
        if (at / 64 % 2) continue;
        barrier(CLK_GLOBAL_MEM_FENCE);
        out[at % 64]++;
    }
}

// The inner loop has a barrier that none reaches, and runs longer in some than in others.
kernel void uneven_work(global int *out, int waits) {
    int id = get_local_id(0), done = 0, round = 0;
    while (true) {
        while (done < (round + 1) * (id % 4)) {
            done++;
            if (waits) barrier(CLK_LOCAL_MEM_FENCE);
        }
        if (id >= 0) barrier(CLK_LOCAL_MEM_FENCE);
        if (++round == 3) break;
    }
    out[id] += done;
}

// Each sub-group has rounds of its own between two barriers of the group.
kernel void by_sub_group(global int *out) {
    for (int round = 0; round < 4; round++) {
        if (round <= get_sub_group_id() + 1) out[get_local_id(0)] += sub_group_reduce_add(1);
        if (round % 2 == get_local_id(0) / 64 + 1) barrier(CLK_GLOBAL_MEM_FENCE);
    }
}
// device: sample
