typedef struct { int entries[2048]; } Table;

kernel void large(global int *values, Table table) { *values = table.entries[7]; }
