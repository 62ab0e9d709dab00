// A 3 x 3 Gaussian blur of a 24-bit picture, in ESIMD. No device has an image of three 8-bit channels.
// With the argument -DFIXED, the same rows are declared as three quarters as many pixels of four channels.
#include <sycl/ext/intel/esimd.hpp>
#include <sycl/sycl.hpp>

#include <cstdint>
#include <cstdio>
#include <vector>

namespace esimd = sycl::ext::intel::esimd;

constexpr unsigned width = 32, height = 20, row_bytes = 3 * width;
constexpr unsigned weight(unsigned dx, unsigned dy) { return (1 + dx % 2) * (1 + dy % 2); }

void blur(sycl::queue &queue, sycl::image<2> source, sycl::image<2> target) {
    // expect next: image-format
    queue.submit([&](sycl::handler &handler) {
        auto in = source.get_access<sycl::uint4, sycl::access::mode::read>(handler);
        auto out = target.get_access<sycl::uint4, sycl::access::mode::write>(handler);
        // A work-item writes 6 rows of 8 pixels. Media blocks count bytes, and may reach past the image.
        handler.parallel_for(sycl::range<2>(width / 8, (height + 5) / 6), [=](sycl::id<2> id) SYCL_ESIMD_KERNEL {
            unsigned x = id[0] * 24, y = id[1] * 6;
            esimd::simd<uint8_t, 8 * 32> block = esimd::media_block_load<uint8_t, 8, 32>(in, x, y);
            esimd::simd<uint16_t, 6 * 24> sum = 8;
            for (unsigned dy = 0; dy < 3; dy++)
                for (unsigned dx = 0; dx < 3; dx++)
                    sum += block.bit_cast_view<uint8_t, 8, 32>().select<6, 1, 24, 1>(dy, 3 * dx).read() * weight(dx, dy);
            esimd::media_block_store<uint8_t, 6, 24>(out, x, y, sum / 16);
        });
    });
}

int main(int argument_count, char **) {
    std::vector<uint8_t> photo(row_bytes * height), blurred(row_bytes * height);
    for (size_t i = 0; i < photo.size(); i++) photo[i] = uint8_t(i * i % 251);

    bool is_repaired = argument_count > 1;
    auto order = is_repaired ? sycl::image_channel_order::rgba : sycl::image_channel_order::rgb;
    auto type = sycl::image_channel_type::unsigned_int8;
    sycl::range<2> size(is_repaired ? row_bytes / 4 : width, height);
    sycl::queue queue(sycl::gpu_selector_v);
    try {
        blur(queue, {photo.data(), order, type, size}, {blurred.data(), order, type, size});
    } catch (const sycl::exception &) {
        std::puts("the blur failed");
        return 1;
    }

    // Pixel (x, y) of the result is centred on (x + 1, y + 1), so the last two rows and columns are not compared.
    for (unsigned y = 0; y + 2 < height; y++)
        for (unsigned x = 0; x + 6 < row_bytes; x++) {
            unsigned sum = 8;
            for (unsigned dy = 0; dy < 3; dy++)
                for (unsigned dx = 0; dx < 3; dx++) sum += photo[(y + dy) * row_bytes + x + 3 * dx] * weight(dx, dy);
            if (blurred[y * row_bytes + x] != sum / 16) return 2;
        }
}
