// Blurs a 24-bit picture of 1920 x 1080 pixels, with an ESIMD kernel if ESIMD is defined and else with a plain one.
// Prints the seconds of the first launch, which compiles the kernel, and of the best of as many more as the argument
// says. Fails if the result differs from the host's.
#include <sycl/sycl.hpp>
#ifdef ESIMD
#include <sycl/ext/intel/esimd.hpp>
#endif

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <vector>

constexpr unsigned width = 1920, height = 1080, row_bytes = 3 * width;
constexpr unsigned weight(unsigned dx, unsigned dy) { return (1 + dx % 2) * (1 + dy % 2); }

// Pixel (x, y) of the result is centred on (x + 1, y + 1).
#ifdef ESIMD
namespace esimd = sycl::ext::intel::esimd;

sycl::image<2> picture(std::vector<uint8_t> &bytes) {
    return {bytes.data(), sycl::image_channel_order::rgba, sycl::image_channel_type::unsigned_int8, {row_bytes / 4, height}};
}

void blur(sycl::handler &handler, sycl::image<2> &source, sycl::image<2> &target) {
    auto in = source.get_access<sycl::uint4, sycl::access::mode::read>(handler);
    auto out = target.get_access<sycl::uint4, sycl::access::mode::write>(handler);
    handler.parallel_for(sycl::range<2>(width / 8, height / 6), [=](sycl::id<2> id) SYCL_ESIMD_KERNEL {
        unsigned x = id[0] * 24, y = id[1] * 6;
        esimd::simd<uint8_t, 8 * 32> block = esimd::media_block_load<uint8_t, 8, 32>(in, x, y);
        auto rows = block.bit_cast_view<uint8_t, 8, 32>();
        esimd::simd<float, 6 * 24> sum = 0.0f;
        for (unsigned dy = 0; dy < 3; dy++)
            for (unsigned dx = 0; dx < 3; dx++) {
                esimd::simd<uint8_t, 6 * 24> shifted = rows.select<6, 1, 24, 1>(dy, 3 * dx);
                sum += esimd::convert<float>(shifted) * float(weight(dx, dy));
            }
        esimd::media_block_store<uint8_t, 6, 24>(out, x, y, esimd::saturate<uint8_t>(sum * (1.0f / 16) + 0.5f));
    });
}
#else
sycl::buffer<uint8_t, 2> picture(std::vector<uint8_t> &bytes) { return {bytes.data(), {height, row_bytes}}; }

void blur(sycl::handler &handler, sycl::buffer<uint8_t, 2> &source, sycl::buffer<uint8_t, 2> &target) {
    sycl::accessor in(source, handler, sycl::read_only);
    sycl::accessor out(target, handler, sycl::write_only);
    handler.parallel_for(sycl::range<2>(height, width), [=](sycl::id<2> id) {
        unsigned y = id[0], x = id[1];
        for (unsigned channel = 0; channel < 3; channel++) {
            float sum = 0;
            for (unsigned dy = 0; dy < 3; dy++)
                for (unsigned dx = 0; dx < 3; dx++)
                    sum += in[std::min(y + dy, height - 1)][3 * std::min(x + dx, width - 1) + channel] * float(weight(dx, dy));
            out[y][3 * x + channel] = uint8_t(sum * (1.0f / 16) + 0.5f);
        }
    });
}
#endif

int main(int argument_count, char **arguments) {
    std::vector<uint8_t> photo(row_bytes * height), blurred(row_bytes * height);
    for (size_t i = 0; i < photo.size(); i++) photo[i] = uint8_t(i * i % 251);
    {
        sycl::queue queue;
        auto source = picture(photo), target = picture(blurred);
        auto launch = [&] {
            auto start = std::chrono::steady_clock::now();
            queue.submit([&](sycl::handler &handler) { blur(handler, source, target); }).wait();
            return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        };
        double first = launch(), best = first;
        for (int more = argument_count > 1 ? std::atoi(arguments[1]) : 0; more > 0; more--) best = std::min(best, launch());
        std::printf("%.4f %.4f\n", first, best);
    }
    // The two kernels repeat different bytes past the edge, so the last two rows and columns are not compared.
    for (unsigned y = 0; y + 2 < height; y++)
        for (unsigned x = 0; x + 6 < row_bytes; x++) {
            unsigned sum = 8;
            for (unsigned dy = 0; dy < 3; dy++)
                for (unsigned dx = 0; dx < 3; dx++) sum += photo[(y + dy) * row_bytes + x + 3 * dx] * weight(dx, dy);
            if (blurred[y * row_bytes + x] != sum / 16) {
                std::fprintf(stderr, "wrong result at byte %u of row %u\n", x, y);
                return 1;
            }
        }
}
