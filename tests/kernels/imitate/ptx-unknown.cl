// An instruction that clsan does not know is named.
// clsan: --imitate nvidia
// device: never, a real device imitates no other
// buffer: uint out[32]
// run: peers(out) global 32 local 32
// mention: match.any.sync.b32
kernel void peers(global uint *out) {
    uint i = get_global_id(0);
    asm("match.any.sync.b32 %0, %1, -1;" : "=r"(out[i]) : "r"(i / 4)); // expect: unsupported
}
