typedef struct {
    float4 colour;
    float radius;
} Light;

struct particle {
    int id;
    float2 velocity;
};

typedef struct {
    int left, right;
    float weight;
} Node;

float weigh(Node node) { return node.weight; }

kernel void shade(global const Light *lights, // expect: layout-mismatch
                  struct particle first, // expect: layout-mismatch
                  global float *out) {
    *out = lights->radius + first.velocity.x;
}
