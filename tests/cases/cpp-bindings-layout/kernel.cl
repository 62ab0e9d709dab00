typedef struct {
    int id, kind;
    float2 phase;
    float3 direction;
} Wave;

kernel void number(global Wave *waves) { // expect: layout-mismatch
    waves[get_global_id(0)].id = get_global_id(0); // expect: out-of-bounds
}
