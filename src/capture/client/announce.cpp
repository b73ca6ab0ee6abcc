#include "capture/client/announce.h"

#include <fcntl.h>

#include <filesystem>

#include "capture/socket.h"
#include "support/error.h"
#include "support/files.h"
#include "support/mirror/mirror.h"

namespace cubake {
namespace {

std::string announcements_file(const std::string& scratch) {
  return join_path(scratch, ".announcements");
}

bool compiles_into(const Words& argv, const std::string& scratch) {
  bool compiles = false;
  bool into_scratch = false;
  for (const std::string& word : argv) {
    if (is_one_of(word, {"-dlink", "--device-link"})) return false;
    compiles = compiles || is_one_of(word, {"-c", "--compile", "-dc", "--device-c"});
    into_scratch = into_scratch || contains(word, base_name(scratch));
  }
  return compiles && into_scratch;
}

// `model` is look-ahead's own copy of the command's folder. It has the folders that ninja makes for
// objects, and `-Icsrc` may name one of those.
bool needs_mirror(const Command& command, const std::string& model) {
  return !exists(command.cwd) || std::ranges::any_of(command.argv, [&](std::string_view word) {
    if (word.starts_with("-I")) word.remove_prefix(2);
    return exists(join_path(model, word)) && !exists(join_path(command.cwd, word));
  });
}

}  // namespace

void record_announcement(const Request& request, const std::string& scratch) {
  if (!compiles_into(request.command.argv, scratch)) return;
  const std::string path = announcements_file(scratch);
  const Fd file(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600));
  if (!file || !write_all(file.get(), encode(request))) throw system_error("cannot write " + path);
}

Command as_in_real_build(Command command, const LookAheadFolders& folders) {
  const auto map = [&](std::string_view text) {
    return replace_all(replace_all(text, folders.scratch_build_temp, folders.real_build_temp),
                       folders.scratch, "");
  };
  for (std::string& word : command.argv) word = map(word);
  if (!is_inside(command.cwd, folders.scratch)) return command;

  const std::string model = command.cwd;
  const std::string cwd = std::filesystem::weakly_canonical(model.substr(folders.scratch.size()));
  // Shells and wrapper scripts copy the current folder into variables.
  Words entries = command.env.entries();
  for (std::string& entry : entries) entry = replace_all(entry, model, cwd);
  command.env = Environment(std::move(entries));
  command.cwd = cwd;
  if (!needs_mirror(command, model)) return command;
  return with_mirror(std::move(command), join_path(folder_of(folders.scratch), "mirrors"), model);
}

void send_announcements(const LookAheadFolders& folders, const std::string& early_package,
                        const std::string& launch_folder) {
  const std::string path = announcements_file(folders.scratch);
  std::string recorded = try_read_file(path).value_or("");
  ::unlink(path.c_str());
  Words frames;
  while (const std::optional<std::string> body = take_frame(recorded)) {
    Request request = decode_request(*body);
    request.command = as_in_real_build(std::move(request.command), folders);
    request.text = early_package;
    frames.push_back(encode(request));
  }
  for (const std::string& frame : frames) send_frame(connect_to_engine(launch_folder), frame);
}

}  // namespace cubake
