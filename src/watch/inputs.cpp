#include "watch/inputs.h"

#include <fcntl.h>

#include "support/fd.h"
#include "support/files.h"

namespace cubake::watch {

std::int64_t time_of_change(const std::string& path) {
  return identity_at(path).value_or(FileIdentity()).changed_ns;
}

bool wants_inputs(const Command& command) {
  return command.env.find(kInputListVariable).has_value();
}

void report_inputs(const Command& command, const std::optional<Accesses>& accesses, bool failed) {
  if (!wants_inputs(command)) return;
  const Accesses known = accesses.value_or(Accesses{.read = command.argv});
  std::string entries;
  const auto add = [&](const std::string& name, std::int64_t time) {
    entries += std::to_string(time) + ' ' + join_path(command.cwd, name) + '\0';
  };
  for (const std::string& name : known.read) {
    const std::string path = join_path(command.cwd, name);
    if (!is_regular_file(path)) continue;
    const auto opened = known.identities.find(name);
    // The identity is blank if the file changed while it was read, which calls for another run.
    add(name, opened == known.identities.end()
                  ? time_of_change(path)
                  : std::max<std::int64_t>(opened->second.changed_ns, 1));
  }
  for (const std::string& name : failed ? known.absent : Words()) add(name, 0);
  const Fd list(
      ::open(command.env.get(kInputListVariable).c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  write_all(list.get(), entries);
}

Inputs read_inputs(const std::string& list) {
  const std::string entries = try_read_file(list).value_or("");
  Inputs inputs;
  for (const std::string_view entry : split_fields(entries, {"\0", 1})) {
    const size_t space = entry.find(' ');
    if (const auto time = parse_number<std::int64_t>(entry.substr(0, space))) {
      inputs[std::string(entry.substr(space + 1))] = *time;
    }
  }
  return inputs;
}

}  // namespace cubake::watch
