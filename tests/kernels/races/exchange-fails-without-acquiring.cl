// The losers read the winner's offer, so it is the order on failure that must acquire.
// options: -cl-std=CL3.0
// buffer: int offers[4] = 0
// buffer: int winner[1] = 0
// buffer: int agreed[4]
// run: agree(offers, winner, agreed) global 4 local 1
#ifdef FIXED
#define ORDERS memory_order_release, memory_order_acquire
#else
#define ORDERS memory_order_acq_rel, memory_order_relaxed
#endif
kernel void agree(global int *offers, global atomic_int *winner, global int *agreed) {
    int me = get_global_id(0), first = 0;
    offers[me] = 100 + me; // expect: data-race
    bool won = atomic_compare_exchange_strong_explicit(winner, &first, me + 1, ORDERS, memory_scope_device);
    agreed[me] = offers[won ? me : first - 1]; // expect: data-race
}
