#include "report/import_causes.h"

#include <fmt/format.h>

#include "support/files.h"
#include "toolchain/ask.h"

namespace cubake {
namespace {

// The word that ends where `mark` begins.
std::string_view word_before(std::string_view text, std::string_view mark) {
  text = text.substr(0, text.find(mark));
  return text.substr(text.rfind(' ') + 1);
}

Cause old_runtime(std::string_view library, std::string_view version) {
  Cause cause{
      "old_runtime",
      fmt::format("this process has loaded {}, which lacks {} and so is older than the compiler's",
                  library, version),
      "build on this system, or on an older one"};
  if (!version.starts_with("GLIBC_")) {
    cause.fix = fmt::format(
        "update it, under conda with `conda install -c conda-forge libstdcxx-ng libgcc-ng`, or "
        "start Python with "
        "LD_PRELOAD=$(c++ -print-file-name={})",
        base_name(library));
  }
  return cause;
}

Cause missing_at_import(std::string_view library) {
  Cause cause{"missing_at_import", fmt::format("the loader finds no {}", library),
              "add its folder to LD_LIBRARY_PATH"};
  if (starts_with_any(library, {"libc10", "libtorch"})) cause.fix = "import torch first";
  if (starts_with_any(library, {"libc10_cuda", "libtorch_cuda"})) {
    cause.fix =
        "import torch first, and one that has CUDA; `cubake doctor` shows which is installed";
  }
  if (library.starts_with("libcuda."))
    cause.fix = "install NVIDIA's driver, or give the container a GPU";
  if (library.starts_with("libcudart.so.")) {
    cause.fix = fmt::format(
        "it was built with CUDA {}; import a torch for that version first, or build it again",
        library.substr(library.rfind('.') + 1));
  }
  return cause;
}

// By its own name. A function of the user's may well take torch's types.
bool is_torchs(std::string_view symbol) {
  const size_t nested = symbol.find('N');
  if (starts_with_any(symbol, {"aoti_torch_", "THPVariable"}) ||
      (symbol.starts_with("_Z") && symbol.substr(2, 5).ends_with("THP")))
    return true;
  if (!symbol.starts_with("_Z") || nested > 4) return false;
  const std::string_view name =
      symbol.substr(std::min(symbol.find_first_not_of("NKR", nested), symbol.size()));
  return starts_with_any(name, {"2at", "3c10", "4c10d", "5torch", "6caffe2"}) ||
         (name.starts_with("8pybind11") && contains_any(name, {"N2at", "N3c10"}));
}

Cause undefined_at_import(std::string_view symbol) {
  if (is_torchs(symbol)) {
    return {"other_torch",
            "the library needs a function of torch's that is not loaded, most often because it was "
            "built for another torch",
            "build it again with this torch, as with `pip install --force-reinstall --no-deps "
            "--no-cache-dir --no-build-isolation`"};
  }
  return undefined_symbol();
}

}  // namespace

std::optional<Cause> cause_of_failed_import(std::string_view exception) {
  if (contains(exception, ": version `") && contains(exception, "' not found")) {
    const std::string_view version = text_after(exception, ": version `", "'");
    if (starts_with_any(version, {"GLIBC", "CXXABI_", "GCC_", "GOMP_"}))
      return old_runtime(word_before(exception, ": version `"), version);
  }
  constexpr std::string_view kMissing = ": cannot open shared object file: No such file";
  const std::string_view library = word_before(exception, kMissing);
  if (contains(exception, kMissing) && !contains(library, "/")) return missing_at_import(library);
  const std::string_view symbol = text_after(exception, ": undefined symbol: ", " ,");
  // For ctypes, this is only a name that the program asked for.
  if (!symbol.empty() && !exception.starts_with("AttributeError"))
    return undefined_at_import(symbol);
  if (contains(exception, "does not define module export function")) {
    return Cause{
        "not_a_module",
        fmt::format("the library has no {}, so it is not a Python module of that name",
                    text_after(exception, "export function (", ")")),
        "write PYBIND11_MODULE(TORCH_EXTENSION_NAME, m), or load it with is_python_module=False"};
  }
  return std::nullopt;
}

}  // namespace cubake
