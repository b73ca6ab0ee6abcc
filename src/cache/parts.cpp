#include "cache/parts.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "support/fd.h"
#include "support/files.h"
#include "support/text.h"

namespace cubake {
namespace {

bool file_starts_with(const std::string& path, std::string_view start) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  std::string bytes(start.size(), '\0');
  return file && ::pread(file.get(), bytes.data(), bytes.size(), 0) > 0 && bytes == start;
}

// A second user's record has that user's number in its name.
bool is_record_name(std::string_view name) {
  constexpr std::string_view kStart = "last-build-";
  return name == "last-build.json" ||
         (name.starts_with(kStart) && name.ends_with(".json") &&
          parse_number<unsigned>(without_extension(name).substr(kStart.size())));
}

}  // namespace

bool is_hex_of_size(std::string_view name, size_t size) {
  return name.size() == size && name.find_first_not_of("0123456789abcdef") == name.npos;
}

bool is_library_folder(std::string_view name) {
  constexpr size_t kKeyDigits = 24;
  return is_hex_of_size(name.substr(name.rfind('-') + 1), kKeyDigits) || name.ends_with("-sources");
}

std::vector<CachePart> parts_of_cache(const std::string& cache_dir) {
  using Kind = CachePart::Kind;
  std::vector<CachePart> parts;
  struct stat info {};
  const auto add_versions = [&](Kind kind, const std::string& folder, std::string_view stem) {
    for (const std::string& name : list_folder(folder)) {
      const std::string path = join_path(folder, name);
      if (name.starts_with(stem) && parse_number<unsigned>(name.substr(stem.size())) &&
          ::lstat(path.c_str(), &info) == 0 && S_ISDIR(info.st_mode)) {
        parts.push_back({kind, path});
      }
    }
  };
  add_versions(Kind::kEntries, cache_dir, "compiles-v");
  add_versions(Kind::kHeaders, cache_dir, "headers-v");
  add_versions(Kind::kLibraries, join_path(cache_dir, "libraries"), "v");
  add_versions(Kind::kSelfTests, join_path(cache_dir, "self-tests"), "dropping-v");

  const std::string history = join_path(cache_dir, "history");
  const bool has_history = file_starts_with(history, "cubake history ");
  if (has_history) parts.push_back({Kind::kFile, history});
  const std::string lock = history + ".lock";
  if ((has_history || !exists(history)) && ::lstat(lock.c_str(), &info) == 0 &&
      S_ISREG(info.st_mode) && info.st_size == 0) {
    parts.push_back({Kind::kFile, lock});
  }
  for (const std::string& name : list_folder(cache_dir)) {
    const std::string path = join_path(cache_dir, name);
    if (is_record_name(name) && file_starts_with(path, R"({"version":1,"build":)")) {
      parts.push_back({Kind::kFile, path});
    }
  }
  return parts;
}

}  // namespace cubake
