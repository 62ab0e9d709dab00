// Launches SPIR-V without debug information from a second thread, and sets USM pointers with `clSetKernelArg`.
#include "runtime.h"

#include <thread>
#include <vector>

#include "case.h"

#include <CL/cl_ext.h>

namespace {

struct Device {
    cl_platform_id platform;
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;

    Device() {
        OK(clGetPlatformIDs(1, &platform, nullptr));
        OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &id, nullptr));
        context = clCreateContext(nullptr, 1, &id, nullptr, nullptr, nullptr);
        queue = clCreateCommandQueueWithProperties(context, id, nullptr, nullptr);
    }
    template <class Function> Function extension(const char *name) {
        return reinterpret_cast<Function>(clGetExtensionFunctionAddressForPlatform(platform, name));
    }
} device;

struct Module {
    std::vector<uint32_t> words{0x07230203, 0x10000, 0, 32, 0};

    void add(uint32_t opcode, std::vector<uint32_t> operands, const std::string &text = "") {
        size_t before = operands.size();
        if (!text.empty()) operands.resize(before + text.size() / 4 + 1);
        memcpy(operands.data() + before, text.data(), text.size());
        words.push_back(uint32_t(operands.size() + 1) << 16 | opcode);
        words.insert(words.end(), operands.begin(), operands.end());
    }
};

// `(local_count ? local : argument)[get_global_id(0)] = 0`
std::vector<uint32_t> compile(const std::string &symbol, unsigned local_count) {
    enum : uint32_t { Void = 1, Int, Long, Ids, IdsPointer, GlobalPointer, LocalPointer, Array, ArrayPointer, Signature };
    enum : uint32_t { Zero = Signature + 1, Length, GlobalId, Local, Kernel, Argument, Entry, Loaded, Index, Element };
    enum : uint32_t { Input = 1, Workgroup = 4, CrossWorkgroup = 5 };
    Module module;
    for (uint32_t capability : {4, 6, 11}) module.add(17, {capability});     // OpCapability
    module.add(14, {2, 2});                                                  // OpMemoryModel
    module.add(15, {6, Kernel}, symbol);                                     // OpEntryPoint
    module.add(5, {Local}, "__acpp_sscp_spirv_dynamic_local_mem.resized");   // OpName
    module.add(71, {GlobalId, 11, 28});                                      // OpDecorate
    module.add(19, {Void});                                                  // OpTypeVoid
    module.add(21, {Int, 32, 0});                                            // OpTypeInt
    module.add(21, {Long, 64, 0});
    module.add(43, {Int, Zero, 0});                                          // OpConstant
    module.add(43, {Int, Length, local_count ? local_count : 1});
    module.add(23, {Ids, Long, 3});                                          // OpTypeVector
    module.add(28, {Array, Int, Length});                                    // OpTypeArray
    module.add(32, {IdsPointer, Input, Ids});                                // OpTypePointer
    module.add(32, {GlobalPointer, CrossWorkgroup, Int});
    module.add(32, {LocalPointer, Workgroup, Int});
    module.add(32, {ArrayPointer, Workgroup, Array});
    module.add(33, {Signature, Void, GlobalPointer});                        // OpTypeFunction
    module.add(59, {IdsPointer, GlobalId, Input});                           // OpVariable
    module.add(59, {ArrayPointer, Local, Workgroup});
    module.add(54, {Void, Kernel, 0, Signature});                            // OpFunction
    module.add(55, {GlobalPointer, Argument});                               // OpFunctionParameter
    module.add(248, {Entry});                                                // OpLabel
    module.add(61, {Ids, Loaded, GlobalId});                                 // OpLoad
    module.add(81, {Long, Index, Loaded, 0});                                // OpCompositeExtract
    if (local_count) module.add(67, {LocalPointer, Element, Local, Zero, Index}); // OpPtrAccessChain
    else module.add(67, {GlobalPointer, Element, Argument, Index});
    module.add(62, {Element, Zero});                                         // OpStore
    module.add(253, {});                                                     // OpReturn
    module.add(56, {});                                                      // OpFunctionEnd
    return module.words;
}

} // namespace

int *malloc_device(size_t count) {
    auto allocate = device.extension<clDeviceMemAllocINTEL_fn>("clDeviceMemAllocINTEL");
    return static_cast<int *>(allocate(device.context, device.id, nullptr, count * sizeof(int), 0, nullptr));
}

void free_device(int *block) {
    OK(device.extension<clMemBlockingFreeINTEL_fn>("clMemBlockingFreeINTEL")(device.context, block));
}

int *allocate_buffer(size_t count) {
    int *block;
    std::thread([&] { block = malloc_device(count); }).join();
    return block;
}

void launch(const std::string &symbol, size_t items, Work work) {
    std::thread([&] {
        std::vector<uint32_t> words = compile(symbol, work.local_count);
        cl_program program = clCreateProgramWithIL(device.context, words.data(), 4 * words.size(), nullptr);
        OK(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
        cl_kernel kernel = clCreateKernel(program, symbol.c_str(), nullptr);
        OK(clSetKernelArg(kernel, 0, sizeof work.global, &work.global));
        OK(clEnqueueNDRangeKernel(device.queue, kernel, 1, nullptr, &items, &items, 0, nullptr, nullptr));
        OK(clFinish(device.queue));
    }).join();
}
