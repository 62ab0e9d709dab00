// The host keeps a wider type of the same name for itself, and converts to a faithful copy.
// host: struct Star { double mass, radius; } own = {0}; struct PackedStar { float mass, radius; };
// host: struct PackedStar element;
// buffer: uchar stars[64 * sizeof element] = 0
// run: touch(stars) global 8
struct Star { float mass, radius; };

kernel void touch(global struct Star *stars) {
    stars[get_global_id(0)].mass = 1;
}
