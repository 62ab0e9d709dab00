// Casts from an array member back to its struct, and to the enclosing and sibling structs, as in `container_of`.
// options: -cl-std=CL3.0
// buffer: int records[32] = i
// buffer: int out[9]
// run: back(records, out, 1) global 1
// result: out = {10, 3, 11, 15, 11, 10, 11, 7, 42}
typedef struct { int key[2]; int value; } Entry;
typedef struct { Entry entry; int length; char text[12]; int last; } Record;

#define OWNER(p, Type, member) ((Type *)((char *)(p) - __builtin_offsetof(Type, member)))

int value_of(const int *key) { return ((const Entry *)key)->value; }
int length_of(char *text) { return OWNER(text, Record, text)->length; }

kernel void back(global Record *records, global int *out, int one) {
    Record *record = &records[one];
    out[0] = value_of(record->entry.key);
    out[1] = OWNER(record->text, Record, text)[-1].length;
    out[2] = length_of(record->text);
    out[3] = ((Record *)record->entry.key)->last;
    out[4] = ((Record *)((size_t)record->text - __builtin_offsetof(Record, text)))->length;
    Entry copy = *(Entry *)record->entry.key;
    out[5] = copy.value;
    out[6] = ((int *)(record->text - __builtin_offsetof(Record, text)))[3];
    // Which member it is shows only at run time.
    char *text = one ? records[0].text : (char *)out;
    out[7] = OWNER(text, Record, text)->last;
    Record own = {.length = 42};
    out[8] = length_of(own.text);
}
