// C++ in regions: members, templates, lambdas, containers, and objects that the device constructs.
// builds: -g -O0 | -O2
#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <vector>

#include "openmp_case.h"

#pragma omp declare target
struct Ramp {
    int steps[4];
    int *first;
    Ramp() : first(steps) {
        for (int i = 0; i < 4; i++) steps[i] = 10 * i;
    }
};
Ramp ramp;
#pragma omp end declare target

template <typename T> class Field {
    int count;
    T *cells;

  public:
    explicit Field(int count) : count(count), cells(new T[count]()) {
#pragma omp target enter data map(to: this[0:1]) map(to: cells[0:count])
    }
    ~Field() {
#pragma omp target exit data map(delete: cells[0:count]) map(delete: this[0:1])
        delete[] cells;
    }
    template <typename Function> void apply(Function function) {
#pragma omp target teams distribute parallel for
        for (int i = 0; i < count; i++) cells[i] = function(cells[i], i);
    }
    T at(int index) {
#pragma omp target update from(cells[index:1])
        return cells[index];
    }
};

struct Point {
    float x = 0;
    char label = 'p';
    double y = 0;
    Point operator+(const Point &other) const { return {x + other.x, label, y + other.y}; }
};
#pragma omp declare reduction(+: Point: omp_out = omp_out + omp_in)

int main() {
    Field<double> field(3000);
    double offset = 0.5;
    field.apply([=](double, int i) { return i + offset; });
    field.apply([](double old, int i) { return std::max(old, 2.0) + ramp.first[i % 4]; });
    REQUIRE(field.at(0) == 2 && field.at(2999) == 3029.5);

    std::vector<Point> points(700);
    Point *data = points.data(), total;
    size_t count = points.size();
    std::array<int, 3> factors{1, 2, 3};
    int &factor = factors[1];
#pragma omp target teams distribute parallel for map(from: data[0:count])
    for (size_t i = 0; i < count; i++) data[i] = {float(factor), 'q', std::sqrt(double(i * i)) * factors[2]};
    std::vector<Point> copy = points;
    for (Point point : copy) REQUIRE(point.x == 2 && point.label == 'q');
#pragma omp target teams distribute parallel for map(to: data[0:count]) reduction(+: total)
    for (size_t i = 0; i < count; i++) total = total + data[i];
    REQUIRE(total.x == 1400 && total.y == 3 * 699 * 350);

    int by_reference = 0;
    auto bump = [&](int amount) { by_reference += amount + factors[1]; };
#pragma omp target map(tofrom: by_reference) map(to: factors)
    bump(3);
    REQUIRE(by_reference == 5);

    std::complex<float> turns[8];
#pragma omp target parallel for map(from: turns)
    for (int i = 0; i < 8; i++) turns[i] = std::complex<float>(i, 1) * std::complex<float>(0, 1);
    REQUIRE(turns[3] == std::complex<float>(-1, 3));
}
