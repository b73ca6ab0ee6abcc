#pragma once

#include <string>
#include <string_view>

namespace cubake::dropping {

/// A file that includes one of torch's headers.
inline std::string preprocessed(std::string_view header, std::string_view own) {
  return "# 1 \"a.cu\"\n# 1 \"/t/c10/macros/Macros.h\" 1\n" + std::string(header) +
         "\n# 2 \"a.cu\" 2\n" + std::string(own) + "\n";
}

}  // namespace cubake::dropping
