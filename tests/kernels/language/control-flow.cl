// buffer: int out[6]
// run: wander(out) global 6
// result: out = {11, 10, 6, 6, 7, 100}
kernel void wander(global int *out) {
    int i = get_global_id(0), x = 0, left = 3;
    switch ((long)i) {
    case 0: x += 1;
    case 1: x += 10; break;
    case 2 ... 3:
        if (i == 3) goto inside;
        do {
        inside:
            x += left;
        } while (--left);
        break;
    case 1L << 40: __builtin_unreachable();
    default:
#pragma unroll
        for (bool first = true;; first = false) {
            x = ({ int y = i; y == 4 ? 7 : 100; });
            if (!first) break;
        }
    }
    out[i] = x;
}
