#include "gpu/kernel_names.h"

#include <cxxabi.h>

#include <memory>

#include "support/text.h"

namespace cubake {

std::string demangled(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text ? text.get() : name;
}

std::string short_name_of(const std::string& name) {
  constexpr size_t kLongest = 80;
  std::string text = replace_all(demangled(name), "(anonymous namespace)::", "");
  text.resize(std::min(text.size(), text.find_first_of("<(")));
  return text.substr(text.rfind(' ') + 1, kLongest);
}

}  // namespace cubake
