// The host calls the type something else, and two kernels take it: one cause, one finding.
// mention: host_sample
#ifdef FIXED
// host: struct host_sample { cl_float m_level; cl_int m_channel; };
#else
// host: struct host_sample { cl_double m_level; cl_int m_channel; };
#endif
// host: struct host_sample element;
// buffer: uchar samples[4 * sizeof element] = 0
// run: mute(samples) global 4
// run: route(samples) global 4
typedef struct { float level; int channel; } Sample;

kernel void mute(global Sample *samples) { // expect: layout-mismatch
    samples[get_global_id(0)].level = 0;
}

kernel void route(global Sample *samples) {
    samples[get_global_id(0)].channel = 1;
}
