#include "shortcut/precompiled_header/precompiled_header.h"

#include <unistd.h>

#include "shortcut/precompiled_header/warnings.h"
#include "shortcut/shared_start/known_commands.h"
#include "support/error.h"
#include "system/installer_folders.h"

namespace cubake {
namespace {

// Each install has other folders. Those that a header uses show in its text.
bool leaves_header_unchanged(std::string_view flag, const PrecompiledHeader::Recipe& recipe) {
  if (starts_with_any(flag, {"-frandom-seed=", "-I"})) return true;
  if (!flag.starts_with("-f") || !contains(flag, "-prefix-map=/")) return false;
  const std::string_view folder = split(flag, '=')[1];
  return !contains(recipe.header, folder) && !contains(recipe.preprocessed, folder);
}

// Empty if the header is for this build only.
std::string key_to_keep(const PrecompiledHeader::Recipe& recipe, const SharingStep& current) {
  if (!current.uses_kept_headers()) return "";
  const Command& command = current.step.command;
  Hasher hasher;
  hasher.add_field(std::to_string(kShortcutsVersion));
  hasher.add_field(real_path(command.program).value_or("")).add_field(recipe.language);
  hasher.add_field(recipe.header).add_field(recipe.preprocessed);
  for (const char* variable : {"GCC_EXEC_PREFIX", "COMPILER_PATH", "LANG", "LANGUAGE", "LC_ALL",
                               "LC_CTYPE", "LC_MESSAGES"}) {
    hasher.add_field(command.env.get(variable));
  }
  for (const std::string& flag : recipe.flags) {
    if (leaves_header_unchanged(flag, recipe)) continue;
    hasher.add_field(replace_all(flag, current.step.work_folder, "WORK"));
  }
  return hasher.finish().hex();
}

// A header is tied to its files, and no later package finds those that an installer deletes.
bool read_temporary_files(const Accesses& making, const std::string& cwd) {
  return std::ranges::any_of(making.read, [&](const std::string& name) {
    const std::string path = join_path(cwd, name);
    return lies_in(is_unpacked_package, path) || lies_in(is_temporary_build, path);
  });
}

// gcc collects garbage when its heap has doubled, which is near the end of most files, and then
// walks all of the header. This lets the heap triple. The size is rounded, as debug information
// records the option.
Words later_collection(const std::string& header, const Words& flags) {
  constexpr Bytes kStep = 128 * kMiB;
  const Bytes size = identity_at(header).value_or(FileIdentity{}).size;
  const auto is_own_choice = [](const std::string& flag) { return contains(flag, "ggc-min-"); };
  if (size < kStep || std::ranges::any_of(flags, is_own_choice)) return {};
  const Bytes heap = (size + size / 2 + kStep / 2) / kStep * kStep;
  return {"--param", "ggc-min-heapsize=" + std::to_string(heap / 1024)};
}

}  // namespace

std::optional<CompileLine> read_compile_line(const Command& command, const std::string& input) {
  const Words& argv = command.argv;
  CompileLine line;
  for (size_t i = 0; i < argv.size(); ++i) {
    const std::string& word = argv[i];
    const std::string value = i + 1 < argv.size() ? argv[i + 1] : "";
    if (word == "-o") {
      line.object = value;
      ++i;
    } else if (word.starts_with("-x")) {
      if (word != "-x" || !is_one_of(value, {"c", "c++"})) return std::nullopt;
      ++i;
    } else if (is_one_of(word, {"-MF", "-MT", "-MQ"})) {
      ++i;
    } else if (!is_one_of(word, {"-c", "-MD", "-MMD", "-MP", input}) &&
               !starts_with_any(word, {"-MT", "-MQ"})) {
      line.flags.push_back(word);
    }
  }
  if (line.object.empty() || std::count(argv.begin(), argv.end(), input) != 1 ||
      !are_known_options(line.flags) || !runs_gcc(command)) {
    return std::nullopt;
  }
  return line;
}

PrecompiledHeader::PrecompiledHeader(const Recipe& recipe, const TemporaryFolder& folder,
                                     SharingStep& current)
    : folder_(folder.path()),
      path_(folder / "start.h"),
      made_as_(path_),
      pragmas_(recipe.preprocessed),
      check_(recipe.check) {
  const std::string result = path_ + ".gch";
  make(recipe, result, current);
  remove_tree(path_);  // Otherwise gcc could silently parse it instead.
  write_file(folder / "pragmas.h", pragmas_.to_repeat());
  flags_to_use_ = Words{"-include", path_, "-include", folder / "pragmas.h"} +
                  later_collection(result, recipe.flags);
}

// The header moves to the cache only now, because the cache could then evict a header that this
// build still uses.
PrecompiledHeader::~PrecompiledHeader() {
  if (keep_at_end_) keep_at_end_();
}

bool PrecompiledHeader::is_kept(const Recipe& recipe, const SharingStep& current) {
  const std::string key = key_to_keep(recipe, current);
  return !key.empty() && current.setup.kept.find(key, current.step.command.cwd);
}

void PrecompiledHeader::make(const Recipe& recipe, const std::string& result,
                             SharingStep& current) {
  const std::string key = key_to_keep(recipe, current);
  std::optional<std::string> kept_file;
  if (const auto kept =
          key.empty() ? std::nullopt : current.setup.kept.find(key, current.step.command.cwd)) {
    current.context.explain(current.shortcut, "an earlier build left the header in the cache");
    kept_file = kept->file;
    made_as_ = kept->made_as;
    making_.outcome.err = kept->messages;
    making_.accesses.emplace();
  } else {
    write_file(path_, recipe.header);
    making_ = current.run_extra(
        recipe.flags + Words{"-x", recipe.language + "-header", path_, "-o", result},
        "the shared headers do not compile by themselves");
    if (key.empty() || !making_.accesses) return;
    const auto keep = [kept = current.setup.kept, key, accesses = *making_.accesses,
                       header = KeptHeader{result, path_, making_.outcome.err, current.opening}] {
      return kept.keep(key, header, accesses);
    };
    if (current.opening.empty()) {
      kept_file = keep();
    } else if (!read_temporary_files(*making_.accesses, current.step.command.cwd)) {
      keep_at_end_ = keep;
    }
  }
  if (kept_file && ::symlink(kept_file->c_str(), result.c_str()) != 0) {
    throw system_error("cannot link to " + *kept_file);
  }
}

void PrecompiledHeader::check_rest(std::string_view rest) const {
  if (const auto refusal = check_.refusal_of_rest(rest))
    throw StartMismatch("it has " + refusal->what);
}

bool PrecompiledHeader::has_more_messages(const StepResult& result) const {
  return result.outcome.err != joined_messages(making_.outcome.err, "");
}

std::optional<StepResult> PrecompiledHeader::compile(const Words& argv,
                                                     const SharingStep& current) const {
  Step step = current.step;
  step.command.argv = argv + flags_to_use_;
  StepResult result = current.setup.plain.run(step, current.context);
  std::string& messages = result.outcome.err;
  if (!result.outcome.status.ok() && contains(messages, path_ + ": ")) {
    current.context.keep_failure(current.shortcut, result.outcome);
    return std::nullopt;
  }
  messages = joined_messages(making_.outcome.err, without_silenced(messages, pragmas_));

  if (!making_.accesses) result.accesses.reset();
  if (!result.accesses) return result;
  Accesses& accesses = *result.accesses;
  const auto is_ours = [&](const std::string& path) { return is_inside(path, folder_); };
  std::erase_if(accesses.read, is_ours);
  std::erase_if(accesses.absent, is_ours);
  // A header that was edited after it was precompiled then counts as changed under the step.
  for (const auto& [path, identity] : making_.accesses->identities) {
    accesses.note_identity(path, identity);
  }
  std::erase_if(accesses.identities, [&](const auto& entry) { return is_ours(entry.first); });
  return result;
}

}  // namespace cubake
