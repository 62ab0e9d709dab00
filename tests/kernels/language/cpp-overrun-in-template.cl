// options: -cl-std=CLC++
// buffer: int out[1]
// run: collect(out, 5) global 1
template <typename T, int N> class Stack {
    T items[N];
    int size = 0;

public:
    void push(const T &item) {
#ifdef FIXED
        if (size == N) return;
#endif
        items[size++] = item; // expect: out-of-bounds
    }
    T bottom() const { return items[0]; }
};

kernel void collect(global int *out, int n) {
    Stack<int, 4> stack;
    for (int i = 0; i < n; i++) stack.push(i);
    *out = stack.bottom();
}
