// A CUDA runtime without a GPU. It runs no kernel, but refuses one that was not registered with
// code for the present GPU, and logs each use as "call name module" to the file STAND_IN_LOG.
// STAND_IN_GPUS lists the GPUs, as in "90 80".

#include <cuda_runtime_api.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <mutex>
#include <set>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace {

struct Module {
  int number = 0;
  std::set<int> cubins;
  std::set<int> ptx;
};

struct Symbol {
  Module* module;
  std::string name;
};

struct Runtime {
  std::mutex mutex;
  std::map<const void*, Symbol> symbols;
  int modules = 0;
};

Runtime& runtime() {
  static auto* const instance = new Runtime;
  return *instance;
}

thread_local cudaError_t last_error = cudaSuccess;
thread_local int current_device = 0;

std::vector<int> gpus() {
  const char* list = std::getenv("STAND_IN_GPUS");
  std::istringstream words(list != nullptr ? list : "90");
  std::vector<int> numbers;
  for (int number = 0; words >> number;) numbers.push_back(number);
  return numbers;
}

template <typename Number>
Number read_at(const char* bytes) {
  Number number;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

bool runs_on(const Module& module, int gpu) {
  for (const int cubin : module.cubins) {
    if (cubin / 10 == gpu / 10 && cubin <= gpu) return true;
  }
  return !module.ptx.empty() && *module.ptx.begin() <= gpu;
}

cudaError_t use(const char* call, const void* address) {
  const std::lock_guard<std::mutex> lock(runtime().mutex);
  const auto found = runtime().symbols.find(address);
  if (found == runtime().symbols.end()) return last_error = cudaErrorInvalidDeviceFunction;
  const Module& module = *found->second.module;
  if (!runs_on(module, gpus().at(current_device)))
    return last_error = cudaErrorNoKernelImageForDevice;
  if (const char* log = std::getenv("STAND_IN_LOG")) {
    std::ostringstream line;
    line << call << ' ' << found->second.name << ' ' << module.number;
    for (const int cubin : module.cubins) line << " sm_" << cubin;
    for (const int ptx : module.ptx) line << " compute_" << ptx;
    std::ofstream(log, std::ios::app) << line.str() + '\n';
  }
  return cudaSuccess;
}

void add(void** module, const void* address, const char* name) {
  const std::lock_guard<std::mutex> lock(runtime().mutex);
  runtime().symbols.insert({address, {reinterpret_cast<Module*>(module), name}});
}

}  // namespace

#define USE(address) return use(__func__, address)

extern "C" {

int is_stand_in_runtime() { return 1; }

void** __cudaRegisterFatBinary(void* wrapper) {
  const char* fatbin = read_at<const char*>(static_cast<const char*>(wrapper) + 8);
  if (read_at<std::uint32_t>(fatbin) != 0xba55ed50) std::abort();
  auto* module = new Module;
  const char* end = fatbin + 16 + read_at<std::uint64_t>(fatbin + 8);
  for (const char* image = fatbin + 16; image != end;
       image += read_at<std::uint32_t>(image + 4) + read_at<std::uint64_t>(image + 8)) {
    (read_at<std::uint16_t>(image) == 2 ? module->cubins : module->ptx)
        .insert(read_at<int>(image + 28));
  }
  const std::lock_guard<std::mutex> lock(runtime().mutex);
  module->number = ++runtime().modules;
  return reinterpret_cast<void**>(module);
}
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void** module) {
  const std::lock_guard<std::mutex> lock(runtime().mutex);
  auto& symbols = runtime().symbols;
  for (auto next = symbols.begin(); next != symbols.end();) {
    next = next->second.module == reinterpret_cast<Module*>(module) ? symbols.erase(next) : ++next;
  }
}
void __cudaRegisterFunction(void** module, const void* host, char*, const char* name) {
  add(module, host, name);
}
void __cudaRegisterVar(void** module, const void* host, char*, const char* name) {
  add(module, host, name);
}
char __cudaInitModule(void**) { return 1; }
unsigned __cudaPushCallConfiguration(dim3, dim3, size_t, void*) { return 0; }
cudaError_t __cudaPopCallConfiguration(dim3*, dim3*, size_t*, void*) { return cudaSuccess; }
cudaError_t __cudaGetKernel(const void** kernel, const void* host) {
  *kernel = host;
  return cudaSuccess;
}
cudaError_t __cudaLaunchKernel(const void* kernel) { return use("cudaLaunchKernel", kernel); }

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }
cudaError_t cudaPeekAtLastError() { return last_error; }
cudaError_t cudaRuntimeGetVersion(int* version) { return *version = CUDART_VERSION, cudaSuccess; }
cudaError_t cudaGetDeviceCount(int* count) {
  *count = static_cast<int>(gpus().size());
  return *count != 0 ? cudaSuccess : last_error = cudaErrorNoDevice;
}
cudaError_t cudaSetDevice(int device) { return current_device = device, cudaSuccess; }
cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  const int gpu = gpus().at(device);
  *value = attribute == cudaDevAttrComputeCapabilityMajor ? gpu / 10 : gpu % 10;
  return cudaSuccess;
}
cudaError_t cudaMalloc(void** memory, size_t size) {
  return *memory = std::calloc(1, size), cudaSuccess;
}
cudaError_t cudaMemcpy(void* to, const void* from, size_t size, cudaMemcpyKind) {
  return std::memcpy(to, from, size), cudaSuccess;
}
cudaError_t cudaDeviceSynchronize() { return cudaSuccess; }
cudaError_t cudaStreamCreate(cudaStream_t*) { return cudaSuccess; }
cudaError_t cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode) { return cudaSuccess; }
cudaError_t cudaStreamEndCapture(cudaStream_t, cudaGraph_t*) { return cudaSuccess; }
cudaError_t cudaGraphCreate(cudaGraph_t*, unsigned) { return cudaSuccess; }
cudaError_t cudaGraphInstantiate(cudaGraphExec_t*, cudaGraph_t, unsigned long long) {
  return cudaSuccess;
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t, cudaStream_t) { return cudaSuccess; }

cudaError_t cudaLaunchKernel(const void* f, dim3, dim3, void**, size_t, cudaStream_t) { USE(f); }
cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t*, const void* f, void**) { USE(f); }
cudaError_t cudaLaunchCooperativeKernel(const void* f, dim3, dim3, void**, size_t, cudaStream_t) {
  USE(f);
}
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, const void* f) { USE(f); }
cudaError_t cudaFuncSetAttribute(const void* f, cudaFuncAttribute, int) { USE(f); }
cudaError_t cudaFuncSetCacheConfig(const void* f, cudaFuncCache) { USE(f); }
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int*, const void* f, int, size_t,
                                                                   unsigned) {
  USE(f);
}
cudaError_t cudaGetFuncBySymbol(cudaFunction_t*, const void* f) { USE(f); }
cudaError_t cudaGraphAddKernelNode(cudaGraphNode_t*, cudaGraph_t, const cudaGraphNode_t*, size_t,
                                   const cudaKernelNodeParams* node) {
  USE(node->func);
}
cudaError_t cudaGraphAddNode(cudaGraphNode_t*, cudaGraph_t, const cudaGraphNode_t*,
#if CUDART_VERSION >= 13000
                             const cudaGraphEdgeData*,
#endif
                             size_t, cudaGraphNodeParams* node) {
  USE(node->kernel.func);
}
cudaError_t cudaMemcpyToSymbol(const void* v, const void*, size_t, size_t, cudaMemcpyKind) {
  USE(v);
}
cudaError_t cudaMemcpyFromSymbol(void*, const void* v, size_t, size_t, cudaMemcpyKind) { USE(v); }

}  // extern "C"
