// The host packs each particle into five floats.
// mention: 20 bytes for each of 16 elements
// buffer: float particles[5 * 16] = 0
// run: feed(particles) global 16
typedef struct {
#ifdef FIXED
    float position[4];
#else
    float4 position;
#endif
    float mass;
} Particle;

kernel void feed(global Particle *particles) {
    particles[get_global_id(0)].mass += 1; // expect: out-of-bounds
}
