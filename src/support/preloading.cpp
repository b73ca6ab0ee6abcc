#include "support/preloading.h"

#include <fcntl.h>
#include <unistd.h>

#include "support/installation.h"

namespace cubake {

std::string path_for_children(const Fd& file) {
  return "/proc/" + std::to_string(::getpid()) + "/fd/" + std::to_string(file.get());
}

PreloadedLibrary::PreloadedLibrary(std::string_view name)
    : path_(helper_path(name)), file_(::open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  // LD_PRELOAD has no way to quote these.
  if (path_.find_first_of(" :") != std::string::npos) path_ = path_for_children(file_);
}

Environment PreloadedLibrary::added_to(const Environment& env) const {
  const std::string others = env.get("LD_PRELOAD");
  return env.with("LD_PRELOAD", others.empty() ? path_ : path_ + ":" + others);
}

}  // namespace cubake
