// mention: hit.inside
// buffer: int out[2]
// run: shade(out) global 2
typedef struct {
    float distance;
    bool inside;
} Hit;

Hit trace(int i) {
    Hit hit;
    hit.distance = i;
#ifdef FIXED
    hit.inside = false;
#endif
    if (i == 0) hit.inside = true;
    return hit;
}

kernel void shade(global int *out) {
    Hit hit = trace(get_global_id(0));
    if (hit.inside) out[get_global_id(0)] = 1; // expect: uninitialized
}
