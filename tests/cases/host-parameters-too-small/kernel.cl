kernel void nothing(ulong count) {}
