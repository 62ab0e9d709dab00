// clsan: --imitate nvidia
// buffer: int words[99] = i
// run: shift(words) global 32 local 32
// result: words = i < 3 ? i : i - 3
typedef struct {
    int x, y, z;
} Point;

kernel void shift(global Point *points) {
    int i = get_local_id(0);
    points[i + 1] = points[i];
}
// deoptimises: speculative code does not run in lockstep
// device: never, it imitates a device
