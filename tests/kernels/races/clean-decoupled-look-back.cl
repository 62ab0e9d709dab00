// Groups take tickets, so each waits only for groups that have started.
// options: -cl-std=CL3.0
// buffer: int data[512] = 1
// buffer: int ticket[1] = 0
// buffer: int states[32] = 0
// buffer: int sums[32]
// buffer: int prefixes[32]
// run: scan(data, ticket, states, sums, prefixes) global 512 local 16
// result: data = i + 1
enum { NOTHING, HAS_SUM, HAS_PREFIX };

kernel void scan(global int *data, global atomic_int *ticket, global atomic_int *states, global int *sums,
                 global int *prefixes) {
    bool is_last = get_local_id(0) == 15;
    int tile = work_group_broadcast(is_last ? atomic_fetch_add_explicit(ticket, 1, memory_order_relaxed) : 0, 15);
    int i = 16 * tile + get_local_id(0), own = work_group_scan_inclusive_add(data[i]), before = 0;
    if (is_last) {
        sums[tile] = own;
        atomic_store_explicit(states + tile, HAS_SUM, memory_order_release);
        for (int other = tile - 1; other >= 0; other--) {
            int state;
            while ((state = atomic_load_explicit(states + other, memory_order_acquire)) == NOTHING) {}
            before += state == HAS_PREFIX ? prefixes[other] : sums[other];
            if (state == HAS_PREFIX) break;
        }
        prefixes[tile] = before + own;
        atomic_store_explicit(states + tile, HAS_PREFIX, memory_order_release);
    }
    data[i] = own + work_group_broadcast(before, 15);
}
