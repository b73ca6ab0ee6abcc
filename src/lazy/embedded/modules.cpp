// What nvcc's generated code calls in place of the CUDA runtime. Registrations are held back, and
// are made with real code when a kernel or a variable is first named to the runtime.

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "lazy/embedded/code.h"
#include "lazy/embedded/cuda_runtime_calls.h"
#include "lazy/embedded/redirect.h"
#include "lazy/embedded/registry.h"

// NOLINTBEGIN(clang-diagnostic-reserved-identifier): the entry points are named after NVIDIA's.
namespace cubake::lazy {
namespace {

struct Registration;
struct Symbol;

/// One source file.
struct Module {
  const RecipeHeader* recipe;
  Symbol* symbols;
  Registration* registrations;
};

/// A kernel or a variable, with the arguments of its registration.
struct Symbol : Entry {
  Module* module;
  Symbol* next;
  const char* device_address;
  const char* name;
  bool is_variable;
  int thread_limit, is_extern, is_constant, is_global;
  std::size_t size;
};

/// What was given to the CUDA runtime.
struct Registration {
  struct {
    int magic = 0x466243b1;
    int version = 1;
    const void* fatbin = nullptr;
    const void* unused = nullptr;
  } wrapper;
  void** handle = nullptr;
  Registration* next = nullptr;
};

// Null if memory has run out. Its kernels are then unknown to the CUDA runtime, which says so.
template <typename Type>
Type* allocate() {
  void* memory = std::malloc(sizeof(Type));
  return memory != nullptr ? new (memory) Type{} : nullptr;
}

void report(const char* message) {
  std::uint64_t hash = 0;
  for (const char* next = message; *next != 0; ++next) hash = hash * 131 + *next;
  if (__atomic_exchange_n(&cubake_lazy_v1_registry.last_message, hash, __ATOMIC_RELAXED) != hash) {
    std::fprintf(stderr, "cubake: %s\n", message);
  }
}

// `format` gets the library's path twice.
void report_about_library(const char* format) {
  char path[PATH_MAX];
  find_own_file(path, sizeof path);
  for (char* next = path; *next != 0; ++next) {
    if (static_cast<unsigned char>(*next) < ' ') *next = '?';
  }
  char* message = nullptr;
  if (asprintf(&message, format, path, path) < 0) return;
  report(message);
  std::free(message);
}

// The runtime takes one registration for all GPUs, so it has to serve every one that is visible.
int find_gpus(GpuSet& gpus) {
  constexpr int kMajor = 75;
  constexpr int kMinor = 76;
  int count = 0;
  int error = cudaGetDeviceCount(&count);
  for (int device = 0; device < count && error == kCudaSuccess; ++device) {
    int major = 0;
    int minor = 0;
    error = cudaDeviceGetAttribute(&major, kMajor, device);
    if (error == kCudaSuccess) error = cudaDeviceGetAttribute(&minor, kMinor, device);
    gpus.add(major * 10 + minor);
  }
  return error;
}

void register_symbol(void** handle, const Symbol& symbol) {
  if (symbol.is_variable) {
    __cudaRegisterVar(handle, symbol.host_address, symbol.device_address, symbol.name,
                      symbol.is_extern, symbol.size, symbol.is_constant, symbol.is_global);
  } else {
    __cudaRegisterFunction(handle, symbol.host_address, symbol.device_address, symbol.name,
                           symbol.thread_limit, nullptr, nullptr, nullptr, nullptr, nullptr);
  }
}

bool is_unregistered(const Symbol& symbol) {
  return state_of(symbol) == State::kHeldBack || state_of(symbol) == State::kFailed;
}

// A whole file brings all that is still held back, so it is registered only once, and there is one
// copy of each variable.
int register_code(Symbol& wanted, const Code& code) {
  const Lock lock;
  auto* registration = is_unregistered(wanted) ? allocate<Registration>() : nullptr;
  if (registration == nullptr) {
    std::free(code.bytes);
    return is_unregistered(wanted) ? kCudaErrorMemoryAllocation : kCudaSuccess;
  }
  const auto is_in_code = [&](const Symbol& symbol) {
    return (code.answer == Answer::kWholeFile || &symbol == &wanted) && is_unregistered(symbol);
  };
  registration->wrapper.fatbin = code.bytes;
  registration->next = wanted.module->registrations;
  wanted.module->registrations = registration;
  registration->handle = __cudaRegisterFatBinary(&registration->wrapper);
  for (Symbol* symbol = wanted.module->symbols; symbol != nullptr; symbol = symbol->next) {
    if (is_in_code(*symbol)) register_symbol(registration->handle, *symbol);
  }
  __cudaRegisterFatBinaryEnd(registration->handle);
  for (Symbol* symbol = wanted.module->symbols; symbol != nullptr; symbol = symbol->next) {
    if (is_in_code(*symbol)) set_state(*symbol, State::kLoaded);
  }
  return kCudaSuccess;
}

int fail(Symbol& symbol, const Code& code) {
  if (code.bytes != nullptr) {
    report(code.bytes);
  } else if (code.answer == Answer::kInterrupted) {
    report_about_library("cubake was killed while it compiled a kernel of %s");
  } else {
    report_about_library(
        "%s was built with --lazy, and no cubake here could compile its kernels. Install "
        "cubake, or run `cubake lazy finish %s` where it was built.");
  }
  std::free(code.bytes);
  if (code.answer == Answer::kFailed) {
    const Lock lock;
    if (is_unregistered(symbol)) set_state(symbol, State::kFailed);
  }
  return raise_cuda_error();
}

int fetch_and_register(Symbol& symbol) {
  if (state_of(symbol) == State::kFailed) return raise_cuda_error();
  if (state_of(symbol) != State::kHeldBack) return kCudaSuccess;
  const RecipeHeader& recipe = *symbol.module->recipe;
  GpuSet gpus;
  if (const int error = find_gpus(gpus); error != kCudaSuccess) return error;
  gpus = gpus.shared_with(recipe.served);
  if (gpus.empty()) {
    report_about_library("%s has no target that runs on this GPU. Build it again for this GPU.");
    return raise_cuda_error();
  }
  // Threads that ask for one kernel each run cubake, and only one of those compiles it.
  const char* name = symbol.is_variable ? "" : symbol.name;
  Code code = read_stored_code(recipe, name, gpus);
  if (code.bytes == nullptr) code = ask_cubake(recipe, name, gpus);
  const bool has_code = code.answer == Answer::kKernel || code.answer == Answer::kWholeFile;
  return has_code ? register_code(symbol, code) : fail(symbol, code);
}

int load(Entry& entry) {
  const int earlier_errno = errno;
  const int error = fetch_and_register(static_cast<Symbol&>(entry));
  errno = earlier_errno;
  return error;
}

void hold_back(Module* module, const void* host, const Symbol& described) {
  auto* symbol = module != nullptr ? allocate<Symbol>() : nullptr;
  if (symbol == nullptr) return;
  *symbol = described;
  static_cast<Entry&>(*symbol) = {host, this_cuda_runtime(), load, State::kHeldBack};
  const Lock lock;
  symbol->module = module;
  symbol->next = module->symbols;
  module->symbols = symbol;
  add_entry(*symbol);
}

/// What the generated code of CUDA 13 holds in place of a cudaKernel_t.
struct LaunchHandle {
  Entry* entry;
  void* kernel;  ///< The CUDA runtime's handle, after the first launch.
};

template <typename... Words>
int launch(decltype(__cudaLaunchKernel)* original, LaunchHandle* handle, Words... words) {
  void* kernel = handle != nullptr ? __atomic_load_n(&handle->kernel, __ATOMIC_ACQUIRE) : nullptr;
  if (kernel == nullptr && handle != nullptr) {
    int error = handle->entry->load(*handle->entry);
    if (error == kCudaSuccess) error = __cudaGetKernel(&kernel, handle->entry->host_address);
    if (error != kCudaSuccess) return error;
    __atomic_store_n(&handle->kernel, kernel, __ATOMIC_RELEASE);
  }
  return original(kernel, words...);
}

}  // namespace

#define CUBAKE_ENTRY_POINT extern "C" __attribute__((weak))
using Word = std::uintptr_t;

CUBAKE_ENTRY_POINT Module* cubake_lazy_v1__cudaRegisterFatBinary(const RecipeHeader* recipe) {
  redirect_other_callers();
  auto* module = allocate<Module>();
  if (module != nullptr) module->recipe = recipe;
  return module;
}

CUBAKE_ENTRY_POINT void cubake_lazy_v1__cudaRegisterFatBinaryEnd(Module* /*module*/) {}

CUBAKE_ENTRY_POINT void cubake_lazy_v1__cudaUnregisterFatBinary(Module* module) {
  if (module == nullptr) return;
  const Lock lock;
  for (Symbol* symbol = module->symbols; symbol != nullptr; symbol = symbol->next) {
    set_state(*symbol, State::kUnloaded);
  }
  for (Registration* next = module->registrations; next != nullptr; next = next->next) {
    __cudaUnregisterFatBinary(next->handle);
  }
}

CUBAKE_ENTRY_POINT void cubake_lazy_v1__cudaRegisterFunction(Module* module, const void* host,
                                                             const char* device, const char* name,
                                                             int thread_limit) {
  hold_back(module, host, {.device_address = device, .name = name, .thread_limit = thread_limit});
}

CUBAKE_ENTRY_POINT void cubake_lazy_v1__cudaRegisterVar(Module* module, const void* host,
                                                        const char* device, const char* name,
                                                        int is_extern, std::size_t size,
                                                        int is_constant, int is_global) {
  hold_back(module, host,
            {.device_address = device,
             .name = name,
             .is_variable = true,
             .is_extern = is_extern,
             .is_constant = is_constant,
             .is_global = is_global,
             .size = size});
}

// The generated code asks once and keeps the answer. So the kernel is loaded at the launch, where a
// failure such as Ctrl-C does not last.
CUBAKE_ENTRY_POINT int cubake_lazy_v1__cudaGetKernel(LaunchHandle** handle, const void* host) {
  Entry* entry = find_entry(host, this_cuda_runtime());
  *handle = entry != nullptr ? allocate<LaunchHandle>() : nullptr;
  if (*handle == nullptr) return raise_cuda_error();
  (*handle)->entry = entry;
  return kCudaSuccess;
}

CUBAKE_ENTRY_POINT int cubake_lazy_v1__cudaLaunchKernel(LaunchHandle* handle, Word a, Word b,
                                                        Word c, Word d, void** arguments,
                                                        std::size_t shared, void* stream) {
  return launch(__cudaLaunchKernel, handle, a, b, c, d, arguments, shared, stream);
}

CUBAKE_ENTRY_POINT int cubake_lazy_v1__cudaLaunchKernel_ptsz(LaunchHandle* handle, Word a, Word b,
                                                             Word c, Word d, void** arguments,
                                                             std::size_t shared, void* stream) {
  return launch(__cudaLaunchKernel_ptsz, handle, a, b, c, d, arguments, shared, stream);
}

}  // namespace cubake::lazy
// NOLINTEND(clang-diagnostic-reserved-identifier)
