typedef struct Node {
    global struct Node *next;
    int steps;
} Node;

global int launches;

// The second launch overruns by as many elements as the list and the variable say.
kernel void walk(global Node *node, global int *out) {
    int steps = 0;
    for (; node; node = node->next) steps += node->steps++;
    out[steps * launches++] = 1;
}
