// buffer: float particles[8 * 4]
// buffer: float moved[8 * 4]
// buffer: float out[4]
// run: make(particles) global 4
// run: reverse(particles, moved) global 4 local 4
// run: weigh(moved, out) global 4
// result: out = 6 * (3 - i) + 1
typedef struct {
    float3 position;
    char kind;
    int unused;
} Particle;

kernel void make(global Particle *particles) {
    Particle made;
    made.position = get_global_id(0);
    made.kind = 1;
    particles[get_global_id(0)] = made;
}

kernel void reverse(global const Particle *in, global Particle *out) {
    local Particle tile[4];
    int i = get_local_id(0);
    tile[i] = in[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[3 - i];
    out[i].position *= 2;
}

kernel void weigh(global const Particle *particles, global float *out) {
    Particle own = particles[get_global_id(0)];
    out[get_global_id(0)] = dot(own.position, (float3)1) + own.kind;
}
// deoptimises: the speculative tier cannot tell these copies of uninitialised bits from uses
