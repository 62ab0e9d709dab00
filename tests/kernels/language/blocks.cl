// options: -cl-std=CL2.0
// buffer: int out[4]
// run: apply(out, 10) global 4
// result: out = 10 * i + 2
int (^const successor)(int) = ^(int x) { return x + 1; };

kernel void apply(global int *out, int factor) {
    int (^scale)(int) = ^(int x) { return factor * x; };
    int (^one)(void) = ^{ return 1; };
    out[get_global_id(0)] = successor(scale(get_global_id(0))) + one();
}
