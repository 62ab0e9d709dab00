typedef struct {
    float3 position;
    float mass;
} Body;

// expect next: layout-mismatch
kernel void moments(global const Body *bodies, global float *out) {
    // expect next: out-of-bounds
    Body body = bodies[get_global_id(0)];
    out[get_global_id(0)] = body.mass * body.position.x;
}
