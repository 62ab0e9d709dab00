// Results that a function leaves unset when it fails are passed around, but never used.
// buffer: float out[4]
// run: nearest(out) global 4
// result: out = {-1, 1, -1, 3}
bool hit(int i, float *distance, float3 *normal) {
    if (i % 2 == 0) return false;
    *distance = i;
    *normal = (float3)(0, 0, 1);
    return true;
}

float shade(bool found, float distance, float3 normal) {
    return found ? distance * normalize(normal).z : -1;
}

kernel void nearest(global float *out) {
    float distance;
    float3 normal;
    bool found = hit(get_global_id(0), &distance, &normal);
    out[get_global_id(0)] = shade(found, distance, normal);
}
