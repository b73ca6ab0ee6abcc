#include "cache/key_maker.h"

#include <algorithm>

#include "cache/debug_options.h"
#include "cache/environment_inputs.h"
#include "cache/fields.h"
#include "cache/message_style.h"
#include "compiler/gcc/options.h"
#include "support/error.h"
#include "support/files.h"
#include "support/installation.h"
#include "toolchain/translations.h"

namespace cubake {
namespace {

// Results outlive an upgrade. Raise this only if some that were stored may be wrong.
constexpr std::string_view kRulesVersion = "3";
constexpr std::string_view kLazyRulesVersion = "1";

bool asks_for_this_processor(const Words& options) {
  return any_starts_with(options, {"-march=native", "-mtune=native", "-mcpu=native"});
}

// nvlink copies its options and the toolkit's folders into the code, and the host compiler's debug
// information has the current folder. Both may be compressed, so no search would find them.
void add_real_paths_of_device_link(Key& key, const Compile& link) {
  Words options = {link.original.program};
  for (const std::string& word : link.arguments) {
    if (is_one_of(word, {"native", "-arch=native", "--gpu-architecture=native"}))
      throw Error("its targets depend on this machine's GPUs");
    const bool is_input = !word.starts_with('-') && is_one_of(extension_of(word), {".o", ".a"});
    if (!is_input && !is_style_option(word)) options.push_back(word);
  }
  key.add("a folder that nvlink records", join(options, "\n"));
  if (records_folder(loose_options(link.arguments))) {
    key.add("the real name of the current folder",
            recorded_folder(link.original, StableNames({}, kStableWorkFolder)));
  }
}

}  // namespace

void KeyMaker::add_file(Key& key, std::string_view name, const std::string& path,
                        DigestScope scope) const {
  const std::optional<FileState> state = digests_.state_of(path, scope);
  if (!state) throw Error(path + " cannot be read");
  key.add(name, bytes_of(state->digest));
}

Key KeyMaker::of_tool_and_flags(const Command& command, const Words& flags,
                                bool shortcuts_apply) const {
  Key key;
  key.add("the version of the cache's rules", kRulesVersion);
  if (shortcuts_apply && settings_.shortcuts) {
    key.add("the use of shortcuts", std::to_string(kShortcutsVersion));
  }
  const std::string tool(base_name(command.argv.front()));
  add_file(key, "the program " + tool, command.program);
  for (const std::string& flag : flags) {
    if (is_style_option(flag)) continue;
    key.add_flag(
        replace_all(names_.stable_argument(flag), names_.work().real, names_.work().stable));
  }

  Words variables = command.env.entries();
  std::sort(variables.begin(), variables.end());
  for (const std::string_view entry : variables) {
    const std::string name(entry.substr(0, entry.find('=')));
    if (asks_for_side_effects(name)) throw Error(name + " is set");
    if (is_keyed_variable(name)) {
      key.add("the variable " + name, digest_of_variable(name, command.env, names_));
    }
  }

  const Words options = loose_options(flags);
  if (any_starts_with(options, {"-fplugin", "-fpass-plugin", "-load", "-fmodule"})) {
    throw Error("it uses a compiler plugin or modules");
  }
  if (asks_for_this_processor(options)) key.add("the processor", this_processor());
  if (records_folder(options)) key.add("the current folder", recorded_folder(command, names_));
  // gcc translates the file name <built-in> in debug information, and iconv follows the locale.
  const bool may_debug = records_folder(options) || any_starts_with(options, {"-specs", "--specs"});
  if ((may_debug && gcc_has_translation(command.env)) ||
      any_starts_with(options, {"-fexec-charset", "-fwide-exec-charset", "-finput-charset"})) {
    for (const std::string name : {"LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES", "LANG"})
      key.add("the variable " + name, command.env.get(name));
  }
  return key;
}

Key KeyMaker::of_command_with(const Compile& compile, const Words& flags) const {
  const Command& command = compile.original;

  Key key = of_tool_and_flags(command, flags, true);
  // A driver finds its headers and programs from where it is.
  key.add("the compiler's path", names_.stable_path(command.program) + '\0' +
                                     names_.stable_path(real_path(command.program).value_or("")));
  const std::string source = join_path(command.cwd, compile.source);
  add_file(key, base_name(source), source, scope_read_by(compile, compile.source));
  if (compile.compiler->traits.records_source_path) {
    key.add("the source's path", names_.embedded_path(source) + '\0' +
                                     names_.embedded_path(real_path(source).value_or("")));
  }

  if (compile.other_output == "pch") key.add("the folder of the precompiled header", command.cwd);
  if (const std::string targets = compile.compiler->targets_from_machine(compile);
      !targets.empty()) {
    key.add("this machine's GPUs", targets);
  }

  if (compile.defers_kernels) {
    add_file(key, "the use of --lazy", helper_path("cubake-lazy.o"));
    key.add("the rules of --lazy", kLazyRulesVersion);
  }

  Words roots;
  for (const Root& root : names_.roots()) roots.push_back(root.stable);
  std::sort(roots.begin(), roots.end());
  key.add("the use of stable paths", join(roots, ":"));

  if (compile.depfile && !depfile_names_object(compile)) {
    key.add("the depfile's target",
            names_.stable_text(compile.depfile->target.empty() ? compile.object
                                                               : compile.depfile->target));
  }
  key.add("the variable LD_PRELOAD", digest_of_variable("LD_PRELOAD", command.env, names_));
  return key;
}

Key KeyMaker::of_command(const Compile& compile) const {
  return of_command_with(compile, compile.arguments);
}

std::optional<Key> KeyMaker::of_command_in_any_order(const Compile& compile) const {
  if (settings_.exact_paths || compile.defers_kernels || !compile.other_output.empty())
    return std::nullopt;
  const std::optional<SortedTargets> sorted = compile.compiler->sort_targets(compile);
  if (!sorted) return std::nullopt;
  Key key = of_command_with(compile, sorted->other_arguments);
  key.add("the targets", join(sorted->targets, " "));
  return key;
}

Key KeyMaker::of_step(const Compiler& compiler, const Step& step) const {
  const Command& command = step.command;
  compiler.check_cacheable(step);
  const bool parses = step.kind != StepKind::kAssemble && step.kind != StepKind::kBundle;
  Key key = of_tool_and_flags(command, Words(command.argv.begin() + 1, command.argv.end()), parses);
  key.add("the step", name_of(step.kind));
  // The flags above have this path under its stable name, but private names come from the real one.
  if (const auto path = compiler.private_name_argument(step)) {
    key.add("the source's path", command.argv[*path]);
  }
  if (runs_host_compiler(step)) {
    key.add("the compiler's path", names_.stable_path(real_path(command.program).value_or("")));
  } else {
    for (const std::string& path : compiler.tool_accesses(step).read) {
      add_file(key, names_.stable_path(path), join_path(command.cwd, path));
    }
  }
  for (const std::string& name : step.inputs) {
    add_file(key, "its input " + name, join_path(step.work_folder, name));
  }
  return key;
}

Key KeyMaker::of_link(const Compile& link) const {
  const Command& command = link.original;
  const Words options = loose_options(link.arguments);
  if (std::any_of(options.begin(), options.end(), [](const std::string& option) {
        return is_one_of(option, {"binary", "-bbinary"}) || option.ends_with("=binary");
      })) {
    throw Error("it links raw data");
  }
  if (any_starts_with(options, {"--build-id=uuid"})) throw Error("it asks for a random build ID");
  Key key = of_tool_and_flags(command, link.arguments, false);
  key.add("the compiler's path", names_.stable_path(real_path(command.program).value_or("")));
  key.add("the output's name",
          (contains(link.object, "/") ? "/" : "") + std::string(base_name(link.object)));
  if (link.is_device_link) add_real_paths_of_device_link(key, link);
  // Conditions would check the objects too, but one key holds only a few results, and links of many
  // different objects would then evict each other.
  for (const std::string& word : link.arguments) {
    if (word.ends_with(".o") && !word.starts_with('-')) {
      add_file(key, names_.stable_path(word), join_path(command.cwd, word),
               DigestScope::kInterface);
    }
  }
  return key;
}

std::string processor_named_by(const Words& flags) {
  return asks_for_this_processor(loose_options(flags)) ? this_processor() : "";
}

DigestScope scope_read_by(const Compile& compile, std::string_view path) {
  if (compile.links) return DigestScope::kInterface;
  const bool only_code =
      path == compile.source && compile.compiler->ignores_closing_comments(compile);
  return only_code ? DigestScope::kCode : DigestScope::kBytes;
}

}  // namespace cubake
