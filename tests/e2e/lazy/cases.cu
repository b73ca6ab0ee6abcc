// Kernels of every kind, and every way to name one to the CUDA runtime.

#include <dlfcn.h>

#include <cassert>
#include <cstring>

#include "cases.h"

template <int kValue>
__global__ void put(int* out) {
#pragma unroll
  for (int i = 0; i < 2; ++i) *out += i * kValue;
}

extern "C" __global__ void plain(int* out) { *out = 100; }
namespace {
__global__ void __launch_bounds__(64) unnamed(int* out) { *out = 101; }
}  // namespace

// One line defines two kernels.
#define DEFINE_PAIR(first, second)                \
  __global__ void first(int* out) { *out = 102; } \
  __global__ void second(int* out) { *out = 103; }
DEFINE_PAIR(first_of_line, second_of_line)

// These two instances have the same __PRETTY_FUNCTION__.
template <typename Function>
__global__ void apply(Function function, int* out) {
  *out = function();
}
static void launch_lambda(bool first, int* out) {
  if (first) apply<<<1, 1>>>([] __device__() { return 104; }, out);
  if (!first) apply<<<1, 1>>>([] __device__() { return 105; }, out);
}

template <int kSize>
__global__ void through_shared_memory(int* out) {
  __shared__ int fixed[kSize];
  __shared__ char flags[kSize];
  extern __shared__ int dynamic[];
  fixed[threadIdx.x] = dynamic[threadIdx.x] = flags[threadIdx.x] = 1;
  __syncthreads();
  const unsigned other = kSize - 1 - threadIdx.x;
  atomicAdd(out, fixed[other] + dynamic[other] + flags[other]);
}

__global__ void by_target(int* out) {
#ifdef __CUDA_ARCH__
  constexpr int kTargets[] = {__CUDA_ARCH_LIST__};
  *out = kTargets[0] + (__CUDA_ARCH__ >= kTargets[0]);
#endif
}

// Shared state.
__device__ int counter;
static __constant__ int factor;
template <int kStep>
__global__ void count(int* out) {
  *out = (counter += kStep * factor);
}

__device__ int next_ticket() {
  static int ticket = 0;
  return ++ticket;
}
template <int>
__global__ void take_ticket(int* out) {
  *out = next_ticket();
}

struct Shape {
  __device__ virtual int sides() const { return 0; }
};
struct Square : Shape {
  __device__ int sides() const override { return 4; }
};
__global__ void make_shape(Shape** shape) { *shape = new Square; }
__global__ void ask_shape(Shape** shape, int* out) { *out = (*shape)->sides(); }

__global__ void asserting(int* out) {
  assert(*out == 0);
  *out = 106;
}

// Only a body instantiates this.
template <int kValue>
__device__ int table = kValue;
template <int kValue>
__global__ void from_table(int* out) {
  *out = table<kValue>;
}

template <int kValue>
__global__ void broken(int* out) {
  static_assert(kValue != BROKEN_VALUE, "this kernel is broken");
  *out = kValue;
}

static void launch_graph(cudaGraph_t graph) {
  cudaGraphExec_t instance = nullptr;
  cudaGraphInstantiate(&instance, graph, 0);
  cudaGraphLaunch(instance, nullptr);
}

static int run_graph_case(const char* name, int* out) {
  void* arguments[] = {&out};
  cudaGraph_t graph = nullptr;
  cudaGraphNode_t node = nullptr;
  if (std::strcmp(name, "capture") == 0) {
    cudaStream_t stream = nullptr;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    put<20><<<1, 1, 0, stream>>>(out);
    cudaStreamEndCapture(stream, &graph);
    return launch_graph(graph), 20;
  }
  cudaGraphCreate(&graph, 0);
  if (std::strcmp(name, "kernel_node") == 0) {
    const cudaKernelNodeParams parameters{(void*)put<21>, dim3(1), dim3(1), 0, arguments};
    cudaGraphAddKernelNode(&node, graph, nullptr, 0, &parameters);
    return launch_graph(graph), 21;
  }
  if (std::strcmp(name, "node") != 0) return -1;
  cudaGraphNodeParams parameters{cudaGraphNodeTypeKernel};
  parameters.kernel.func = (void*)put<22>;
  parameters.kernel.gridDim = parameters.kernel.blockDim = dim3(1);
  parameters.kernel.kernelParams = arguments;
#if CUDART_VERSION >= 13000
  cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &parameters);
#else
  cudaGraphAddNode(&node, graph, nullptr, 0, &parameters);
#endif
  return launch_graph(graph), 22;
}

int run_case(const char* name, int* out) {
  const auto is = [name](const char* wanted) { return std::strcmp(name, wanted) == 0; };
  void* arguments[] = {&out};
  int number = 0;
  if (is("one")) return put<1><<<1, 1>>>(out), 1;
  if (is("two")) return put<2><<<1, 1>>>(out), 2;
  if (is("plain")) return plain<<<1, 1>>>(out), 100;
  if (is("unnamed")) return unnamed<<<1, 1>>>(out), 101;
  if (is("first_of_line")) return first_of_line<<<1, 1>>>(out), 102;
  if (is("second_of_line")) return second_of_line<<<1, 1>>>(out), 103;
  if (is("first_lambda")) return launch_lambda(true, out), 104;
  if (is("second_lambda")) return launch_lambda(false, out), 105;
  if (is("shared_memory")) return through_shared_memory<8><<<1, 8, 32>>>(out), 24;
  if (is("more_shared_memory")) return through_shared_memory<16><<<1, 16, 64>>>(out), 48;
  if (is("by_target")) return by_target<<<1, 1>>>(out), 801;
  if (is("asserting")) return asserting<<<1, 1>>>(out), 106;
  if (is("table")) return from_table<107><<<1, 1>>>(out), 107;
  if (is("broken")) return broken<1><<<1, 1>>>(out), 1;
  if (is("not_broken")) return broken<2><<<1, 1>>>(out), 2;

  if (is("variables")) {
    number = 10;
    cudaMemcpyToSymbol(factor, &number, sizeof number);
    count<1><<<1, 1>>>(out);
    count<2><<<1, 1>>>(out);
    cudaMemcpyFromSymbol(&number, counter, sizeof number);
    return number == 30 || number == 10 ? 30 : -1;
  }
  if (is("static")) return take_ticket<1><<<1, 1>>>(out), take_ticket<2><<<1, 1>>>(out), 2;
  if (is("virtual")) {
    Shape** shape = nullptr;
    cudaMalloc(&shape, sizeof *shape);
    return make_shape<<<1, 1>>>(shape), ask_shape<<<1, 1>>>(shape, out), 4;
  }

  if (is("by_call")) return cudaLaunchKernel(put<3>, 1, 1, arguments), 3;
  if (is("cooperative")) return cudaLaunchCooperativeKernel(put<4>, 1, 1, arguments), 4;
  if (is("extended")) {
    const cudaLaunchConfig_t configuration{dim3(1), dim3(1)};
    return cudaLaunchKernelEx(&configuration, put<5>, out), 5;
  }
  cudaFuncAttributes attributes;
  cudaFunction_t function = nullptr;
  if (is("attributes")) return cudaFuncGetAttributes(&attributes, put<6>), 0;
  if (is("set_attribute"))
    return cudaFuncSetAttribute(put<7>, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024), 0;
  if (is("occupancy"))
    return cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, put<8>, 32, 0), 0;
  if (is("by_symbol")) return cudaGetFuncBySymbol(&function, (const void*)put<9>), 0;
  if (is("other_object")) return launch_from_other_object((const void*)put<10>, out), 10;
  if (is("other_library")) {
    void* library = dlopen("libother.so", RTLD_NOW | RTLD_DEEPBIND);
    const auto launch =
        (decltype(&launch_from_other_object))dlsym(library, "launch_from_other_object");
    return launch((const void*)put<11>, out), 11;
  }
  return run_graph_case(name, out);
}
