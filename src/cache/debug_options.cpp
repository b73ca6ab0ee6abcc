#include "cache/debug_options.h"

namespace cubake {

Words loose_options(const Words& flags) {
  Words options;
  for (const std::string& flag : flags) {
    const std::string list = replace_all(flag, "=-", " -");
    for (const std::string_view word : split_fields(list, " ,\"'")) options.emplace_back(word);
  }
  return options;
}

bool records_folder(const Words& options) {
  return std::any_of(options.begin(), options.end(), [](const std::string& option) {
    return !option.starts_with("-gencode") &&
           starts_with_any(option, {"-g", "-G", "--debug", "--device-debug", "-lineinfo",
                                    "--gdwarf", "--gstabs", "--gen-debug", "--generate-line-info",
                                    "-flto", "-fprofile", "-fcoverage"});
  });
}

}  // namespace cubake
