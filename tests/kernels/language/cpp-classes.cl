// options: -cl-std=CLC++2021
// buffer: float out[6]
// run: shapes(out, 2.0f) global 1
// result: out = {6, 4, 7, 120, 3, 42}
namespace geometry {
template <typename T, int N> struct Vector {
    T lanes[N];
    T &operator[](int i) { return lanes[i]; }
    T sum() const {
        T sum = 0;
        for (T lane : lanes) sum += lane;
        return sum;
    }
};
struct Shape {
    float side;
    explicit Shape(float side) : side(side) {}
};
struct Square : Shape {
    using Shape::Shape;
    float area() const { return side * side; }
};
} // namespace geometry

struct Guard {
    global float &slot;
    ~Guard() { slot = 7; }
};

struct Answer {
    int value;
    Answer() : value(clamp(50, 0, 42)) {}
};
Answer answer;

constexpr int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }

template <typename F> float twice(F f) { return f(f(1)); }

kernel void shapes(global float *out, float x) {
    geometry::Vector<float, 3> v = {{1, x}};
    v[2] = 3;
    out[0] = v.sum();
    out[1] = geometry::Square(x).area();
    { Guard guard{out[2]}; }
    constexpr int folded = factorial(5);
    out[3] = folded;
    out[4] = twice([&](float y) { return y + x / 2; });
    out[5] = answer.value;
}
