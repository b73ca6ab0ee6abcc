#include "support/safe_values.h"

#include <cctype>

#include "support/files.h"
#include "support/text.h"

namespace cubake {
namespace {

bool has_only_alphanumerics_and(std::string_view text, std::string_view others) {
  return std::all_of(text.begin(), text.end(), [&](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || others.find(c) != others.npos;
  });
}

bool is_short_numbers(std::string_view value) {
  constexpr size_t kMostDigits = 6;
  if (value.ends_with("+PTX")) value.remove_suffix(4);
  const auto numbers = split_fields(value, ".;, ");
  return std::all_of(numbers.begin(), numbers.end(), [](std::string_view number) {
    if (number.starts_with('-')) number.remove_prefix(1);
    if (number.ends_with('a') || number.ends_with('f')) number.remove_suffix(1);  // GPU targets.
    return number.size() <= kMostDigits && parse_number<unsigned>(number);
  });
}

bool is_built_in_type(std::string_view value) {
  if (value.starts_with("std::")) value.remove_prefix(5);
  if (value.ends_with("_t")) value.remove_suffix(2);
  value = value.substr(0, value.find_last_not_of("123468") + 1);
  return is_one_of(value, {"bool", "char", "short", "int", "uint", "unsigned", "long", "size",
                           "float", "double", "half", "__half", "bfloat", "__nv_bfloat", "void"});
}

// Base64 and the tail of a URL may start with a slash too, but not with a folder that exists.
bool is_local_path(std::string_view value) {
  if (contains_any(value, {"=", "://", " "})) return false;
  if (is_one_of(value, {".", ".."}) || starts_with_any(value, {"./", "../", "/__cubake__/"})) {
    return true;
  }
  return value.starts_with('/') && exists(std::string(value.substr(0, value.find('/', 1))));
}

bool is_harmless_part_of_flag(std::string_view part) {
  if (starts_with_any(part, {"-MT", "-MQ"})) return part.size() == 3;
  if (starts_with_any(part, {"-I", "-L", "-B", "-isystem", "-iquote"})) {
    return !contains_any(part, {"=", "://"});
  }
  if (part.starts_with('-')) return has_only_alphanumerics_and(part, "-_+");
  const bool names_a_file = is_one_of(extension_of(part), {".c", ".cc", ".cpp", ".cxx", ".cu", ".h",
                                                           ".cuh", ".hpp", ".o", ".a", ".so"});
  return is_local_path(part) || (names_a_file && has_only_alphanumerics_and(part, "-_+./"));
}

}  // namespace

bool is_harmless_value(std::string_view value) {
  return is_short_numbers(value) || is_built_in_type(value) || is_local_path(value) ||
         is_one_of(to_lower(value), {"on", "off", "true", "false", "yes", "no", "all", "auto"});
}

bool has_harmless_values(std::string_view name) {
  if (name.starts_with("-D")) name.remove_prefix(2);
  // torch adds these itself.
  if (starts_with_any(name, {"TORCH_EXTENSION_NAME", "PYBIND11_", "Py_LIMITED_API"})) return true;
  if (is_one_of(name, {"CC", "CXX", "CMAKE_BUILD_TYPE", "TORCH_CUDA_ARCH_LIST", "arch", "code"})) {
    return true;
  }
  if (!name.starts_with('-')) return false;
  name.remove_prefix(name.starts_with("--") ? 2 : 1);
  return starts_with_any(name, {"fdiagnostics-", "fvisibility", "fsanitize", "fno-sanitize"}) ||
         is_one_of(name, {"std",
                          "stdlib",
                          "march",
                          "mtune",
                          "mcpu",
                          "mabi",
                          "arch",
                          "code",
                          "gencode",
                          "generate-code",
                          "gpu-code",
                          "gpu-architecture",
                          "ccbin",
                          "cudart",
                          "compiler-bindir",
                          "rdc",
                          "threads",
                          "maxrregcount",
                          "default-stream",
                          "diag_suppress",
                          "diag-suppress",
                          "Werror",
                          "Wno-error",
                          "flto",
                          "fuse-ld",
                          "ffp-contract",
                          "fopenmp",
                          "ftls-model",
                          "fcf-protection",
                          "target"});
}

std::string safe_form_of_flag(std::string_view flag) {
  const auto cut_at = [&](size_t end) { return std::string(flag.substr(0, end)) + "***"; };
  // One argument may forward a list of options, as in `-Xcompiler=-O2,-DX=1`.
  for (size_t start = 0; start < flag.size();) {
    const size_t end = std::min(flag.find_first_of("=, ", start), flag.size());
    const std::string_view part = flag.substr(start, end - start);
    if (end == flag.size() || flag[end] != '=') {
      if (!is_harmless_part_of_flag(part)) return cut_at(start);
      start = end + 1;
      continue;
    }
    // A part with no dash may be the name in `-D NAME=value`. If only more `=` signs follow, it is
    // taken for base64 instead.
    const bool is_name = has_only_alphanumerics_and(part, "-_+") &&
                         (part.starts_with('-') || flag.find_first_not_of('=', end) != flag.npos);
    if (!is_name) return cut_at(start);
    start = end + 1;
    if (starts_with_any(part, {"-X", "--"}) && flag.substr(start).starts_with('-') &&
        (part.starts_with("-X") || part.ends_with("-options"))) {
      continue;
    }
    if (part.starts_with("-D") || !has_harmless_values(part)) return cut_at(start);
    const size_t next = std::min({flag.find(",-", start), flag.find(' ', start), flag.size()});
    start = next + 1;
  }
  return std::string(flag);
}

}  // namespace cubake
