// An intrinsic of each family, for the test that damages modules. It is never run.
#include <sycl/ext/intel/esimd.hpp>
#include <sycl/sycl.hpp>

using namespace sycl::ext::intel::esimd;

void submit(sycl::handler &handler, sycl::image<2> &image, int *p, int n) {
    auto pixels = image.get_access<sycl::uint4, sycl::access::mode::read>(handler);
    handler.single_task([=]() SYCL_ESIMD_KERNEL {
        slm_init<64>();
        simd<uint32_t, 8> at(n, 4);
        simd<int, 8> v = gather<int, 8>(p, at, at < 20);
        for (int i = 0; i < n; i++) v.select<2, 2>(i) += v.iselect(simd<uint16_t, 2>(i, 1));
        slm_scatter(at, v);
        barrier();
        named_barrier_signal(1, 0, n, n);
        named_barrier_wait(1);
        fence<memory_kind::local>();
        v += atomic_update<atomic_op::cmpxchg, int, 8>(p, at, v, slm_gather<int, 8>(at));
        v += media_block_load<int, 2, 4>(pixels, n, n) + load_2d<int, 4, 2>(p, n, n, n, 0, 1);
        v += shl<int>(dp4a<int>(v, v, v), v, saturation_on) + bfn<bfn_t::x & bfn_t::z>(v, v, v);
        v += saturate<short>(rndd<float>(convert<float>(v))) + fbh(v);
        v = xmx::dpas<8, 1, int>(v, simd<int8_t, 256>(1), v.bit_cast_view<int8_t>().read());
        store_2d<int, 4, 2>(p, n, n, n, 0, 1, v);
        block_store(p, v, simd_mask<1>(n));
    });
}

int main() {}
