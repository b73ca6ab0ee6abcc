// The wrappers of CUBAKE_CUDA_CALLS. Calls reach them in three ways: a lazy object's own calls are
// renamed, a link with a static CUDA runtime has `--wrap`, and a shared one is redirected.

#include "lazy/embedded/cuda_runtime_calls.h"
#include "lazy/embedded/registry.h"

// NOLINTBEGIN(clang-diagnostic-reserved-identifier, bugprone-macro-parentheses)
#define CUBAKE_DECLARE(name, ...)                                      \
  extern "C" __attribute__((weak, visibility("default"))) void name(); \
  extern "C" __attribute__((weak, visibility("default"))) void __real_##name();
CUBAKE_CUDA_CALLS(CUBAKE_DECLARE)

namespace cubake::lazy {
namespace {

using Word = std::uintptr_t;
using Function = void (*)();

// Under `--wrap`, the plain name is the wrapper itself. Without it, the other name is null.
#define CUBAKE_ADDRESSES(name, ...) {__real_##name, name},
const volatile Function kOriginals[][2] = {CUBAKE_CUDA_CALLS(CUBAKE_ADDRESSES)};

Function original_of(std::size_t index) {
  const Function real = kOriginals[index][0];
  return real != nullptr ? real : kOriginals[index][1];
}

enum class How : std::uint8_t {
  kDirect,
  kFirstField,       ///< It is the first field of a structure.
  kNode,             ///< It is in a cudaGraphNodeParams, if that describes a kernel.
  kNodeSinceCuda13,  ///< The same, but one word earlier in CUDA 12.
};

struct NodeParameters {
  int type;  ///< 0 for a kernel.
  int reserved[3];
  const void* function;
};

template <How how>
const void* address_in(const Word* argument) {
  if constexpr (how == How::kDirect) {
    return reinterpret_cast<const void*>(*argument);
  } else if constexpr (how == How::kFirstField) {
    return *argument != 0 ? *reinterpret_cast<const void* const*>(*argument) : nullptr;
  } else if constexpr (how == How::kNode) {
    const auto* node = reinterpret_cast<const NodeParameters*>(*argument);
    return node != nullptr && node->type == 0 ? node->function : nullptr;
  } else {
    int version = 0;
    cudaRuntimeGetVersion(&version);
    return address_in<How::kNode>(version >= 13000 ? argument : argument - 1);
  }
}

template <std::size_t index, std::size_t position, How how, typename... Words>
int load_and_call(Words... words) {
  const Word arguments[] = {words...};
  Entry* entry = find_entry(address_in<how>(&arguments[position]), this_cuda_runtime());
  if (entry != nullptr && state_of(*entry) != State::kLoaded) {
    if (const int error = entry->load(*entry); error != kCudaSuccess) return error;
  }
  return reinterpret_cast<int (*)(Words...)>(original_of(index))(words...);
}

}  // namespace

// Six words always fit in registers. Those on the stack have to be counted exactly.
#define CUBAKE_WORDS_6(type) type a, type b, type c, type d, type e, type f
#define CUBAKE_WORDS_7(type) CUBAKE_WORDS_6(type), type g
#define CUBAKE_WORDS_8(type) CUBAKE_WORDS_7(type), type h
#define CUBAKE_WORDS_9(type) CUBAKE_WORDS_8(type), type i
// A program may have a `__wrap_` function of its own, which redirecting must not lead back to.
#define CUBAKE_DEFINE(name, words, position, how)                                 \
  extern "C" int wrapper_of_##name(CUBAKE_WORDS_##words(Word)) {                  \
    return load_and_call<k_##name, position, How::how>(CUBAKE_WORDS_##words());   \
  }                                                                               \
  extern "C" __attribute__((weak, alias("wrapper_of_" #name))) int __wrap_##name( \
      CUBAKE_WORDS_##words(Word));
CUBAKE_CUDA_CALLS(CUBAKE_DEFINE)

WrappedCall wrapped_call(std::size_t index) {
#define CUBAKE_WRAPPER(name, ...) reinterpret_cast<void*>(&wrapper_of_##name),
  void* const wrappers[] = {CUBAKE_CUDA_CALLS(CUBAKE_WRAPPER)};
  return {reinterpret_cast<void*>(original_of(index)), wrappers[index]};
}

bool is_in_table_of_originals(const void* place) {
  return reinterpret_cast<Word>(place) - reinterpret_cast<Word>(kOriginals) < sizeof kOriginals;
}

int raise_cuda_error() {
  const auto set_cache_config =
      reinterpret_cast<int (*)(const void*, int)>(original_of(k_cudaFuncSetCacheConfig));
  const int error = set_cache_config(nullptr, 0);
  return error != kCudaSuccess ? error : kCudaErrorInvalidDeviceFunction;
}

}  // namespace cubake::lazy
// NOLINTEND(clang-diagnostic-reserved-identifier, bugprone-macro-parentheses)
