// The buffer's size suits the host's own type too, but a faithful copy is at hand, with none of the kernel's names.
// host: struct Star { double mass, radius; } own = {0}; struct Packed { float m, r; };
// host: struct Packed element;
// buffer: uchar stars[64 * sizeof element] = 0
// run: touch(stars) global 8
struct Star { float mass, radius; };

kernel void touch(global struct Star *stars) {
    stars[get_global_id(0)].mass = 1;
}
