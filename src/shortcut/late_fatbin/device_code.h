#pragma once
// Takes the traces of the device code out of the three files that nvcc's host compiler reads.

#include <optional>
#include <string>
#include <string_view>

namespace cubake::late_fatbin {

/// cudafe++'s output without the bodies of device functions, which it puts under `#if 0`.
std::string without_device_bodies(std::string_view host_text);

/// cicc's stub, with parameter names that do not depend on how much cicc has parsed.
std::string with_steady_names(std::string_view stub);

struct EmptiedFatbin {
  std::string source;  ///< It has a placeholder in place of the bytes.
  std::string bytes;
};
/// Nothing if fatbinary's C file is not in the known form. The array keeps its declared size if
/// `keeps_size`.
std::optional<EmptiedFatbin> take_fatbin_out(std::string_view source, bool keeps_size);
/// Throws Error unless the placeholder has a section of the object to itself.
std::string put_fatbin_in(std::string_view object, std::string_view bytes);

}  // namespace cubake::late_fatbin
