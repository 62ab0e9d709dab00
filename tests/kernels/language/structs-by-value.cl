// host: struct { cl_char tag; cl_double2 range; cl_short pair[2]; } settings = {3, {{0.5, 8}}, {-1, 2}}
// buffer: double out[4]
// run: unpack(settings, (cl_char)-4, (cl_float3){{1, 2, 3}}, (cl_ulong16){.sf = 9}, out) global 2
// result: out = {9.5, 10.5, 8, 8}
typedef struct {
    char tag;
    double2 range;
    short pair[2];
} Settings;

Settings shifted(Settings own, int by) {
    own.range += by;
    return own;
}

kernel void unpack(Settings settings, char small, float3 triple, ulong16 wide, global double *out) {
    int i = get_global_id(0);
    settings.tag += i;
    out[i] = shifted(settings, settings.tag).range.y + settings.pair[0] - settings.range.x;
    out[2 + i] = small + triple.z + wide.sf;
}
