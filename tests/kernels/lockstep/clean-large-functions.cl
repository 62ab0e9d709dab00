// These two are too large to be inlined before the checks are inserted.
// clsan: --imitate nvidia
// buffer: int values[64] = i
// run: turn(values, 0) global 64 local 64
// result: values = i / 32 * 32 + (i + 9) % 32
#define THRICE(code) code code code
#define FILLER if (zero) { THRICE(THRICE(THRICE(THRICE(THRICE(i ^= i >> zero;))))) }

int neighbour(local int *ring, int i, int zero) {
    FILLER
    return ring[i / 32 * 32 + (i + 1) % 32];
}

void turn_once(local int *ring, int i, int zero) {
    FILLER
    ring[i] = neighbour(ring, i, zero);
}

kernel void turn(global int *values, int zero) {
    local int ring[64];
    int i = get_local_id(0);
    ring[i] = values[i];
    THRICE(THRICE(turn_once(ring, i, zero);))
    THRICE(THRICE(ring[i] += 0 * neighbour(ring, i, zero);))
    values[i] = ring[i];
}
// deoptimises: speculative code does not run in lockstep
// device: never, it imitates a device
