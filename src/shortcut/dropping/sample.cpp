#include "shortcut/dropping/sample.h"

#include <fmt/format.h>

#include "plan/line_markers.h"
#include "shortcut/dropping/sources.h"
#include "support/text.h"

namespace cubake::dropping {
namespace {

// The external function gives the module a name that is the same in both runs.
constexpr std::string_view kKernels = R"(
# 1 "cubake-sample.cu"
int cubake_sample() { return 0; }
namespace cubake_sampled {
template <class T, class Size> __attribute__((global)) void soft_max(T* data, int count) {
  __attribute__((shared)) float parts[64];
  T most = data[0];
  float sum = 0;
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    const T next = data[i] * data[i] - most / data[i];
    if (Size()(next) > Size()(most)) most = next;
    sum += expf(Size()(next + most));
  }
  parts[threadIdx.x % 64] = sum;
  __syncthreads();
  data[blockIdx.x] = most * T(parts[count % 64]);
}
struct Real {
  template <class T> __attribute__((device)) float operator()(T x) const { return x; }
};
struct Complex {
  template <class T> __attribute__((device)) float operator()(T x) const {
    return (x / (x + x * x)).real();
  }
};
)";

struct NumberType {
  std::string_view header;
  std::string_view name;
  std::string_view size;
};

constexpr NumberType kNumberTypes[] = {
    {"/c10/util/Half.h\"", "c10::Half", "Real"},
    {"/c10/util/BFloat16.h\"", "c10::BFloat16", "Real"},
    {"/c10/util/complex.h\"", "c10::complex<float>", "Complex"},
};

std::string_view through_last_torch_header(std::string_view text) {
  const std::string_view folder = torch_folder_in(text);
  size_t end = 0;
  size_t depth = 0;  // Of includes, from the outermost of torch's.
  for_each_line_marker(text, [&](const LineMarker& marker) {
    if (marker.enters && (depth > 0 || marker.quoted.starts_with(folder))) ++depth;
    if (marker.returns && depth > 0 && --depth == 0)
      end = marker.line.data() + marker.line.size() - text.data();
  });
  return text.substr(0, end);
}

}  // namespace

std::string sample_from(std::string_view text, bool has_relaxed_constexpr) {
  const std::string_view headers = through_last_torch_header(text);
  std::string instances;
  for (const NumberType& type : kNumberTypes) {
    if (!contains(headers, type.header) || (type.size == "Complex" && !has_relaxed_constexpr))
      continue;
    instances +=
        fmt::format("template __attribute__((global)) void soft_max<{0}, {1}>({0}*, int);\n",
                    type.name, type.size);
  }
  return instances.empty() ? "" : fmt::format("{}{}{}}}\n", headers, kKernels, instances);
}

}  // namespace cubake::dropping
