// buffer: int out[8]
// run: outer(out, local(32)) global 8 local 8
// result: out = 8 - i
inline int last(void) { return get_local_size(0) - 1; }
static __attribute__((overloadable)) int plus_one(int x) { return x + 1; }
static __attribute__((overloadable, noinline)) float plus_one(float x) { return x + 1; }

kernel void inner(global int *out, local int *tile, int2 shift) {
    tile[get_local_id(0)] = get_local_id(0) + shift.y;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_local_id(0)] = tile[last() - get_local_id(0)];
}

__attribute__((reqd_work_group_size(8, 1, 1), vec_type_hint(int4)))
kernel void outer(global int *restrict out, local int *tile) {
    inner(out, tile, (int2)(plus_one(1.0f), plus_one(0)));
}
