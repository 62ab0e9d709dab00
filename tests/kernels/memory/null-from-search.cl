// buffer: int table[8] = i
// run: bump(table, 5) global 1
typedef struct {
    int key, value;
} Entry;

global Entry *find(global Entry *table, int key) {
    for (int i = 0; i < 4; i++)
        if (table[i].key == key) return table + i;
    return 0;
}

kernel void bump(global Entry *table, int key) {
    global Entry *entry = find(table, key);
#ifdef FIXED
    if (entry)
#endif
        entry->value++; // expect: null-dereference
}
