#include "report/compile_commands.h"

#include <fcntl.h>
#include <sys/file.h>

#include <filesystem>
#include <nlohmann/json.hpp>

#include "compiler/compiler.h"
#include "support/error.h"
#include "support/fd.h"
#include "support/file_identity.h"
#include "support/files.h"

namespace cubake {
namespace {

constexpr Bytes kLargestDatabase = 256 * kMiB;

// Links stay, since an editor knows a file by the name under which it was opened.
std::string absolute_source(const std::string& folder, const std::string& name) {
  const std::string path = join_path(folder, name);
  const std::string plain = std::filesystem::path(path).lexically_normal();
  return identity_at(plain) == identity_at(path) ? plain : real_path(path).value_or(path);
}

nlohmann::json read_database(const std::string& path) {
  if (!exists(path)) return nlohmann::json::array();
  const std::optional<std::string> text = try_read_file(path, kLargestDatabase);
  if (!text) throw Error("cannot add to " + path + ": it is not a readable file of at most 256 MB");
  if (trim(*text).empty()) return nlohmann::json::array();
  nlohmann::json list = nlohmann::json::parse(*text, nullptr, false);
  const auto is_entry = [](const nlohmann::json& entry) {
    return entry.is_object() && entry.contains("file") && entry["file"].is_string() &&
           entry.contains("directory") && entry["directory"].is_string();
  };
  if (!list.is_array() || !std::all_of(list.begin(), list.end(), is_entry)) {
    throw Error("cannot add to " + path + ": it is not a list of compile commands");
  }
  return list;
}

}  // namespace

void CompileCommands::add(const Compile& compile) {
  if (compile.compiler == nullptr || compile.source.empty()) return;
  for (const std::string& name : Words{compile.source} + compile.other_sources) {
    const std::string source = absolute_source(compile.original.cwd, name);
    entries_[source] = {compile.original.cwd,
                        compile.compiler->arguments_for_clang(compile, name) + Words{"-c", source}};
  }
}

void CompileCommands::merge_into(const std::string& path) const {
  if (entries_.empty()) return;
  // Several builds may share the file, which is replaced and so cannot hold the lock itself.
  const Fd folder(::open(folder_of(path).c_str(), O_RDONLY | O_CLOEXEC));
  ::flock(folder.get(), LOCK_EX);
  const nlohmann::json old = read_database(path);
  nlohmann::json list = nlohmann::json::array();
  for (const nlohmann::json& entry : old) {
    const std::string source = absolute_source(entry["directory"], entry["file"]);
    if (!entries_.contains(source) && exists(source)) list.push_back(entry);
  }
  for (const auto& [source, entry] : entries_) {
    if (!is_regular_file(source)) continue;
    // clangd cannot work in a folder that is gone, as that of an editable install is.
    list.push_back({{"directory", exists(entry.folder) ? entry.folder : folder_of(source)},
                    {"file", source},
                    {"arguments", entry.arguments}});
  }
  std::stable_sort(list.begin(), list.end(),
                   [](auto& a, auto& b) { return a["file"] < b["file"]; });
  if (list == old) return;
  write_file_atomically(real_path(path).value_or(path),
                        list.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + '\n');
}

}  // namespace cubake
