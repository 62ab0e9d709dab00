typedef struct {
    float3 position;
    float mass;
} Body;

kernel void moments(global const Body *bodies, global float *out) { // expect: layout-mismatch
    Body body = bodies[get_global_id(0)]; // expect: out-of-bounds
    out[get_global_id(0)] = body.mass * body.position.x;
}
