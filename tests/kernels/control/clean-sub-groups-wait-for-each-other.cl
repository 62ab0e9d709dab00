// The sub-groups of a group make progress independently, so an earlier one may wait for a later one.
// options: -cl-std=CL3.0
// buffer: int order[4]
// run: last_goes_first(order) global 128 local 128
// result: order = 3 - i
// buffer: int hits[1]
// run: rally(hits, 300) global 64 local 64
// result: hits = 600
// buffer: int total[1]
// run: locked_sum(total) global 96 local 96
// result: total = 96 * 95 / 2
// buffer: int late[1]
// run: patient(late, 150000) global 64 local 64
// result: late = 150000
#define ACQUIRE(flag) atomic_load_explicit(&flag, memory_order_acquire, memory_scope_work_group)
#define RELEASE(flag, value) atomic_store_explicit(&flag, value, memory_order_release, memory_scope_work_group)
#define START(flag, value) if (get_local_id(0) == 0) atomic_init(&flag, value); barrier(CLK_LOCAL_MEM_FENCE)

kernel void last_goes_first(global int *order) {
    local atomic_int turn;
    START(turn, 3);
    if (get_sub_group_local_id() != 0) return;
    int seen = ACQUIRE(turn);
    for (int tries = 0; seen != get_sub_group_id() && tries < 1000; tries++) seen = ACQUIRE(turn);
    order[3 - seen] = get_sub_group_id();
    RELEASE(turn, seen - 1);
}

kernel void rally(global int *hits, int rounds) {
    local atomic_int turn;
    local int count;
    if (get_local_id(0) == 0) count = 0;
    START(turn, 1);
    int me = get_sub_group_id();
    for (int round = 0; round < rounds && get_sub_group_local_id() == 0; round++) {
        while (ACQUIRE(turn) != me) {}
        count++;
        RELEASE(turn, 1 - me);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) *hits = count;
}

// The holder of the lock stops at a collective, where the other sub-groups get to run.
kernel void locked_sum(global int *total) {
    local atomic_int lock;
    local int sum;
    if (get_local_id(0) == 0) sum = 0;
    START(lock, 0);
    bool leads = get_sub_group_local_id() == 0;
    while (leads && atomic_exchange_explicit(&lock, 1, memory_order_acquire, memory_scope_work_group)) {}
    int part = sub_group_reduce_add((int)get_local_id(0));
    if (leads) {
        sum += part;
        RELEASE(lock, 0);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) *total = sum;
}

// However long the other sub-group takes, the wait is no hang.
__attribute__((intel_reqd_sub_group_size(32))) kernel void patient(global int *late, int steps) {
    local atomic_int done;
    START(done, 0);
    if (get_local_id(0) == 0) {
        while (!ACQUIRE(done)) {}
        *late = ACQUIRE(done);
    }
    if (get_local_id(0) == 32) {
        int step = 0;
        while (step < steps) step += sub_group_elect();
        RELEASE(done, step);
    }
}
// deoptimises: speculative code does not follow atomics that order the work-items of one group
