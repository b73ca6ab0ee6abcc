#include "run/watch/log_reader.h"

#include <cstring>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "run/watch/log_format.h"
#include "support/files.h"
#include "support/mirror/mirror.h"
#include "system/magic_links.h"

namespace cubake {
namespace {

struct Event {
  WatchEvent kind;
  std::string_view path;
  FileIdentity identity;
};

std::optional<std::vector<Event>> parse_events(std::string_view bytes) {
  std::vector<Event> events;
  while (!bytes.empty()) {
    Event event{static_cast<WatchEvent>(bytes.front())};
    bytes.remove_prefix(1);
    if (event.kind == WatchEvent::kRead || event.kind == WatchEvent::kFolderFound) {
      if (bytes.size() < sizeof event.identity) return std::nullopt;
      std::memcpy(&event.identity, bytes.data(), sizeof event.identity);
      bytes.remove_prefix(sizeof event.identity);
    }
    const size_t end = bytes.find('\0');
    if (end == std::string_view::npos) return std::nullopt;
    event.path = bytes.substr(0, end);
    bytes.remove_prefix(end + 1);
    events.push_back(event);
  }
  return events;
}

std::string_view output_of(const Words& argv) {
  const auto option = std::find(argv.rbegin(), argv.rend(), "-o");
  if (option == argv.rend() || option == argv.rbegin()) return {};
  return *std::prev(option);
}

// clang writes `name-1234abcd.o.tmp` and renames it.
bool is_output(std::string_view path, std::string_view output) {
  return path == output || (path.ends_with(".tmp") && path.starts_with(without_extension(output)));
}

bool covers_whole_compile(const std::vector<Event>& events, const Step& step, bool failed) {
  const Words& argv = step.command.argv;
  const std::unordered_set<std::string_view> words(argv.begin(), argv.end());
  const std::string folder = real_path(step.command.cwd).value_or(step.command.cwd);
  const std::string_view output = output_of(argv);
  bool read_input = false;
  bool wrote_output = false;
  for (const Event& event : events) {
    if (event.kind == WatchEvent::kFolder && event.path != folder) return false;
    if (event.kind == WatchEvent::kRead) read_input = read_input || words.contains(event.path);
    if (event.kind == WatchEvent::kWritten) {
      wrote_output = wrote_output || is_output(event.path, output);
    }
  }
  return read_input && (wrote_output || failed);
}

// /dev/stdin or /proc/self/cwd means another file in each process, so the engine cannot check it.
bool uses_own_paths(const std::vector<Event>& events, const std::string& cwd) {
  std::unordered_set<std::string_view> folders;
  return std::ranges::any_of(events, [&](const Event& event) {
    if (event.kind != WatchEvent::kRead && event.kind != WatchEvent::kAbsent) return false;
    const std::string_view folder = event.path.substr(0, event.path.rfind('/') + 1);
    return starts_with_any(event.path, {"/dev/stdin", "/dev/tty", "/dev/fd/", "/proc/self/fd/"}) ||
           (folders.insert(folder).second && leads_through_magic_link(join_path(cwd, folder)));
  });
}

// Not all of /dev: builds do run in /dev/shm.
bool is_device_or_status(std::string_view path) {
  return starts_with_any(path, {"/proc/", "/sys/", "/dev/fd/", "/dev/pts/"}) ||
         folder_of(path) == "/dev";
}

/// Thousands of failed look-ups lie below a few folders that do not exist.
class MissingFolders {
 public:
  explicit MissingFolders(const Command& command)
      : cwd_(working_folder(command)), real_cwd_(command.cwd) {}

  /// The first part of `path` that is missing.
  std::string_view shorten(std::string_view path) {
    const size_t slash = path.rfind('/');
    if (slash == 0 || slash == std::string_view::npos) return path;
    const std::string_view folder = path.substr(0, slash);
    auto known = missing_part_.find(folder);
    if (known == missing_part_.end()) {
      // The build will make the folders that lead to a mirrored one.
      const bool is_there = exists(join_path(cwd_, folder)) || is_inside(real_cwd_, folder);
      const std::string_view part = is_there ? "" : shorten(folder);
      known = missing_part_.emplace(folder, part).first;
    }
    return known->second.empty() ? path : known->second;
  }

 private:
  std::string cwd_;
  std::string real_cwd_;
  std::unordered_map<std::string_view, std::string_view> missing_part_;
};

}  // namespace

std::optional<Accesses> read_watch_log(std::string_view bytes, const Step& step, bool failed) {
  const std::optional<std::vector<Event>> events = parse_events(bytes);
  const std::string cwd = working_folder(step.command);
  if (events && uses_own_paths(*events, cwd)) return Accesses{.used_own_streams = true};
  if (!events || !covers_whole_compile(*events, step, failed)) return std::nullopt;

  const std::string real_work_folder = real_path(step.work_folder).value_or(step.work_folder);
  const std::string_view output = output_of(step.command.argv);
  const auto is_private = [&](std::string_view path) {
    return is_inside(path, step.work_folder) || is_inside(path, real_work_folder) ||
           path == output || is_device_or_status(path);
  };

  Accesses accesses;
  std::unordered_set<std::string_view> written;
  for (const Event& event : *events) {
    if (event.kind != WatchEvent::kWritten || !written.insert(event.path).second) continue;
    if (!is_private(event.path) && exists(join_path(cwd, event.path))) {
      accesses.written.emplace_back(event.path);
    }
  }

  MissingFolders missing(step.command);
  std::unordered_set<std::string_view> absent;
  std::unordered_set<std::string_view> programs;
  std::unordered_set<std::string_view> resolved;
  std::unordered_set<std::string_view> variables;
  Words started;
  std::string_view last_variable;
  for (const Event& event : *events) {
    const std::string_view variable_before = std::exchange(last_variable, {});
    if (is_private(event.path) || written.contains(event.path)) continue;
    // Tools check the folders that PWD and TMPDIR name, and search neither.
    const bool checks_variable = is_one_of(variable_before, {"PWD", "TMPDIR"}) &&
                                 event.path == step.command.env.get(variable_before);
    switch (event.kind) {
      case WatchEvent::kRead: {
        const std::string path(event.path);
        if (!accesses.identities.contains(path)) accesses.read.push_back(path);
        accesses.note_identity(path, event.identity);
        break;
      }
      case WatchEvent::kAbsent: {
        if (checks_variable) break;
        const std::string_view path = missing.shorten(event.path);
        if (absent.insert(path).second) accesses.absent.emplace_back(path);
        break;
      }
      case WatchEvent::kProgram:
        if (programs.insert(event.path).second) accesses.programs.emplace_back(event.path);
        break;
      case WatchEvent::kStarted:
        if (auto path = find_program(event.path, step.command.env.get("PATH"), cwd)) {
          started.push_back(contains(event.path, "/") ? std::string(event.path) : *path);
        }
        break;
      case WatchEvent::kFolderFound:
        if (!checks_variable) accesses.note_folder(std::string(event.path), event.identity);
        break;
      case WatchEvent::kEmbedded:
        accesses.embedded.emplace_back(event.path);
        break;
      case WatchEvent::kResolved:
        if (resolved.insert(event.path).second) accesses.resolved.emplace_back(event.path);
        break;
      case WatchEvent::kVariable:
        last_variable = event.path;
        if (variables.insert(event.path).second) accesses.variables.emplace_back(event.path);
        break;
      case WatchEvent::kClock:
        accesses.used_clock = true;
        break;
      case WatchEvent::kFolder:
        break;
      default:
        return std::nullopt;
    }
  }
  accesses.merge({.programs = started});
  return accesses;
}

}  // namespace cubake
