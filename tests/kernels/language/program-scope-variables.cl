// Program-scope variables keep their values from one launch to the next.
// options: -cl-std=CL3.0
// buffer: int out[5]
// run: step_on(out) global 1
// run: step_on(out) global 1
// result: out = {2, 14, 'b', 9, 2}
int launches, table[4] = {10, 11, [3] = 14};
global int *cursor = &table[1];
constant char *constant names[] = {"alpha", "beta"};
struct { char tag; float3 at; global int *link; } node = {1, (float3)(7, 8, 9), &launches};
atomic_int tickets = ATOMIC_VAR_INIT(1);

kernel void step_on(global int *out) {
    out[0] = ++launches;
    out[1] = *++cursor;
    out[2] = names[launches - 1][0];
    out[3] = node.at.z;
    out[4] = *node.link * (atomic_fetch_add(&tickets, 1) - 1);
}
