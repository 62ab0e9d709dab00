#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

namespace scene {
#ifdef FIXED
using Colour = cl_float4;
using Velocity = cl_float2;
#else
using Colour = float[4];
struct Velocity { float x, y; };
#endif

struct Light {
    Colour colour;
    float radius;
};
struct Identified {
    int id;
};
struct Particle : Identified {
    Velocity velocity;
};
// No kernel takes the type of this name.
struct Node {
    short left, right;
    double weight;
};
} // namespace scene
