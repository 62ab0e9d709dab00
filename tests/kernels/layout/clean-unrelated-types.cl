// The host has types that share a name, or the names of fields, and fills the buffers without them.
// host: struct Node { struct Node *next; const char *name; } node = {0};
// host: struct Cursor { int x, y; } cursor = {0};
// host: struct Sample { double level, time; } sample = {0};
// buffer: int nodes[8 * 2] = 0
// buffer: float points[8 * 2] = 0
// buffer: float samples[8 * 2] = 0
// run: touch(nodes, points, samples) global 8
struct Node { int left, right; };
struct Point { float x, y; };
struct Sample { float level, time; };

kernel void touch(global struct Node *nodes, global struct Point *points, global struct Sample *samples) {
    size_t i = get_global_id(0);
    nodes[i].left = points[i].x + samples[i].level;
}
