#include "cache/stable_steps.h"

#include "run/watch/quoting.h"
#include "support/digest.h"
#include "support/files.h"

namespace cubake {
namespace {

bool is_current_folder(const std::string& folder, const Command& command) {
  return folder == command.cwd || folder == command.env.get("PWD");
}

// The shortest first, since the last one that matches wins.
Words prefix_maps(const StableNames& names, const Command& command) {
  const Words& argv = command.argv;
  // From gcc 13 on, a map for files beats one for macros, wherever the two stand.
  const Words kinds =
      any_starts_with(argv, {"-fmacro-prefix-map="}) ? Words{"debug", "macro"} : Words{"file"};
  Words options;
  for (const Root& root : names.roots()) {
    if (root.stays_real()) continue;
    // The compiler matches characters, not folders: /include must not claim /include2. The other
    // roots have random names, and may be the current folder, which is recorded with no slash.
    const bool is_base = root.kind == RootKind::kBase;
    // clang would let this map beat the user's own.
    if (is_base && any_starts_with(argv, {"-ffile-prefix-map=" + root.real + "="})) continue;
    const char* end = root.kind == RootKind::kLibrary || is_base ? "/" : "";
    for (const std::string& kind : kinds) {
      options.insert(options.begin(), "-f" + kind + "-prefix-map=" + root.real + end + "=" +
                                          (is_base ? "." : root.stable) + end);
    }
    if (is_base && is_current_folder(root.real, command)) {
      // That map would also claim a neighbour whose name only starts alike.
      for (const std::string& word : argv) {
        const std::string path = word.substr(std::min(start_of_search_path(word), word.size()));
        if (!path.starts_with(root.real) || is_inside(path, root.real) || contains(path, "="))
          continue;
        const std::string neighbour = path.substr(0, path.find('/', root.real.size()));
        options.insert(options.begin(), "-fdebug-prefix-map=" + neighbour + "=" + neighbour);
      }
      options.insert(options.begin(), "-fdebug-prefix-map=" + root.real + "=.");
    }
  }
  return options;
}

// The names that `__FILE__` has for the files below the base folder, such as `./src/a.cu`.
Words relative_names(const Accesses& accesses, const StableNames& names) {
  Words relative;
  for (const std::string& path : accesses.read) {
    const Root* root = names.root_of(path);
    if (root == nullptr || root->kind != RootKind::kBase) continue;
    relative.push_back('.' + path.substr(root->real.size()));
  }
  return relative;
}

// Whether the tool looked for a file by such a name, and did not get the file that it stands for.
bool missed_by_relative_name(const Step& step, const Accesses& accesses, const StableNames& names) {
  const auto base = std::ranges::find(names.roots(), RootKind::kBase, &Root::kind);
  if (base == names.roots().end()) return false;
  const Words relative = relative_names(accesses, names);
  const auto is_missed = [&](const std::string& path, bool is_assemblers) {
    // The preprocessor puts a folder in front of the name, and the assembler takes it as it is.
    const size_t dot = is_assemblers ? 0 : path.rfind("/./") + 1;
    if (dot == 0 && !is_assemblers) return false;
    const std::string name = path.substr(dot);
    // Of an absent path, only the part up to its first missing folder is known.
    return std::ranges::any_of(relative, [&](const auto& file) { return is_inside(file, name); }) &&
           real_path(join_path(step.command.cwd, path)) != real_path(join_path(base->real, name));
  };
  return std::ranges::any_of(accesses.absent + accesses.read,
                             [&](const auto& path) { return is_missed(path, false); }) ||
         std::ranges::any_of(accesses.embedded,
                             [&](const auto& path) { return is_missed(path, true); });
}

// nvcc's assembler runs in a later step, when the name can no longer be changed.
bool embeds_by_stable_name(const Step& step) {
  if (step.kind != StepKind::kPreprocess || step.outputs.empty()) return false;
  const std::string text =
      try_read_file(join_path(step.work_folder, step.outputs.front())).value_or("");
  return contains(text, ".incbin") && contains_any(text, {"\"./", kStablePrefix});
}

}  // namespace

void give_stable_names(const Compiler& compiler, Step& step, const StableNames& names) {
  Words& argv = step.command.argv;
  if (runs_host_compiler(step)) {
    Words options = prefix_maps(names, step.command);
    if (step.kind == StepKind::kHostCompile && !contains(names.work().real, "=")) {
      options.push_back("-fdebug-prefix-map=" + names.work().real + "=" + names.work().stable);
    }
    if (step.kind == StepKind::kHostCompile) {
      for (const Root& root : names.roots()) {
        if (root.stays_real()) continue;
        step.command.env = quoting_from(step.command.env, root.stable + '/', root.real + '/');
        // Its input's line markers have the stable name.
        if (root.kind == RootKind::kBase)
          options.push_back("-ffile-prefix-map=" + root.stable + "/=./");
      }
    }
    // In front, so that the user's own maps win.
    argv.insert(argv.begin() + 1, options.begin(), options.end());
    return;
  }
  compiler.rename_source(step, [&](std::string_view path) { return names.embedded_path(path); });
}

Step with_own_private_names(const Compiler& compiler, Step step) {
  const std::optional<size_t> index = compiler.private_name_argument(step);
  if (!index || step.inputs.empty()) return step;
  std::string& path = step.command.argv[*index];
  if (path.starts_with(kStablePrefix)) {
    const std::string text = read_file(join_path(step.work_folder, step.inputs.front()));
    path.insert(kStablePrefix.size(), digest_of(text).hex() + '/');
  }
  return step;
}

bool failed_for_stable_names(const Step& step, const Outcome& outcome, const StableNames& names) {
  if (outcome.status.code == 0 || names.roots().empty() || !runs_host_compiler(step)) return false;
  const bool has_base = std::ranges::count(names.roots(), RootKind::kBase, &Root::kind) != 0;
  // As after `#include __FILE__`.
  if (has_base && step.kind != StepKind::kHostCompile && contains_any(outcome.err, {" ./", "'./"}))
    return true;
  // All of the host step's messages have stable names, from its input's line markers.
  return step.kind == StepKind::kHostCompile ? contains(outcome.err, "-prefix-map=")
                                             : contains(outcome.err, kStablePrefix);
}

bool opens_stable_name(const Step& step, const Accesses& accesses, const StableNames& names) {
  const auto renames_sources = [](const Root& root) {
    return root.kind == RootKind::kBase || root.kind == RootKind::kTemporary;
  };
  if ((step.kind != StepKind::kPreprocess && step.kind != StepKind::kCompile) ||
      std::ranges::none_of(names.roots(), renames_sources)) {
    return false;
  }
  const auto is_stable = [](const std::string& path) {
    return (path + '/').starts_with(kStablePrefix);
  };
  return std::ranges::any_of(accesses.absent, is_stable) ||
         missed_by_relative_name(step, accesses, names) || embeds_by_stable_name(step);
}

Step without_stable_names(Step step, const StableNames& names) {
  for (const std::string& option : prefix_maps(names, step.command))
    std::erase(step.command.argv, option);
  return step;
}

bool stabilise_outputs(const Step& step, const StableNames& names) {
  if (step.kind == StepKind::kBundle ||
      (step.kind == StepKind::kPreprocess && names.roots().empty())) {
    return true;
  }
  bool reusable = true;
  for (const std::string& name : step.outputs) {
    if (!is_one_of(extension_of(name), {".ii", ".i", ".c", ".cpp", ".gpu", ".ptx"})) continue;
    const std::string path = join_path(step.work_folder, name);
    const std::optional<std::string> text = try_read_file(path);
    if (!text) continue;
    const std::string stable = names.stable_markers(*text);
    if (stable != *text) write_file(path, stable);
    reusable =
        reusable && (step.kind == StepKind::kPreprocess || !contains(stable, step.work_folder));
  }
  return reusable;
}

}  // namespace cubake
