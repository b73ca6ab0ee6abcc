#include "cache/key_maker.h"

#include <algorithm>
#include <map>

#include "cache/fields.h"
#include "cache/tool_accesses.h"
#include "plan/gcc_options.h"
#include "plan/nvidia_tools.h"
#include "plan/seed.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

// Results outlive an upgrade. Raise this only if some that were stored may be wrong.
constexpr std::string_view kRulesVersion = "1";

// The options one by one, those too that are handed on in a list: `-Xcompiler=-g,-march=native`.
Words loose_options(const Words& flags, std::string_view script) {
  Words options;
  for (const std::string_view word : split_fields(script, " \t\n\"'")) options.emplace_back(word);
  for (const std::string& flag : flags) {
    const std::string list = replace_all(flag, "=-", " -");
    for (const std::string_view word : split_fields(list, " ,\"'")) options.emplace_back(word);
  }
  return options;
}

bool records_folder(const Words& options) {
  return std::any_of(options.begin(), options.end(), [](const std::string& option) {
    return !option.starts_with("-gencode") &&
           starts_with_any(option,
                           {"-g", "-G", "--debug", "--device-debug", "-lineinfo", "--gdwarf",
                            "--generate-line-info", "-flto", "-fprofile", "-fcoverage"});
  });
}

bool is_read_by_compilers(std::string_view name) {
  // The first two are already among the arguments. The third is a convention of packages.
  if (is_one_of(name, {"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_THREADS"})) return false;
  return is_read_by_nvidia_tools(name) || name.ends_with("_INCLUDE_PATH") ||
         is_one_of(name, {"CPATH", "COMPILER_PATH", "SDKROOT", "INCLUDES", "SYSTEM_INCLUDES",
                          "CUDAFE_FLAGS"}) ||
         starts_with_any(name, {"GCC_", "CCC_", "CLANG_", "NVCC_", "NIX_", "OMPI_", "MPICH_"});
}

// By digest, since keys are stored and a value may be a secret.
void add_variable(Key& key, std::string_view name, std::string_view value) {
  key.add("the variable " + std::string(name), bytes_of(digest_of(value)));
}

bool script_mentions(std::string_view script, std::string_view variable) {
  if (is_one_of(variable, {"PATH", "PWD", "_"})) return false;
  const auto words = split_fields(script, " \t\n\"'`$(){}[]:;=/\\%#+-,.|&<>?!*@");
  return std::find(words.begin(), words.end(), variable) != words.end();
}

// What `-march=native` is worked out from.
const std::string& processor() {
  static const std::string description = [] {
    const std::string text = try_read_file("/proc/cpuinfo").value_or("");
    std::string kept;
    for (const std::string_view line :
         split(std::string_view(text).substr(0, text.find("\n\n")), '\n')) {
      if (starts_with_any(line, {"vendor_id", "cpu family", "model", "flags", "cache size",
                                 "Features", "CPU ", "cpu\t"})) {
        kept.append(line);
      }
    }
    return kept;
  }();
  if (description.empty()) throw Error("the processor that `native` stands for is unknown");
  return description;
}

bool asks_for_this_processor(const Words& options) {
  return any_starts_with(options, {"-march=native", "-mtune=native", "-mcpu=native"});
}

bool asks_for_this_gpu(const Words& flags) {
  return std::any_of(flags.begin(), flags.end(), [](const std::string& flag) {
    return is_one_of(flag, {"native", "-arch=native", "--gpu-architecture=native"});
  });
}

// A GPU takes either of sm_90 and sm_90a.
bool has_rival_targets(const Words& gencodes) {
  std::map<std::string_view, std::string_view> by_number;
  for (const std::string_view gencode : gencodes) {
    const size_t code = gencode.find("code=");
    if (code == std::string_view::npos) return true;
    for (const std::string_view name : split_fields(gencode.substr(code + 5), "[],\"\\")) {
      if (!by_number.emplace(name.substr(0, name.find_last_not_of("af") + 1), name).second)
        return true;
    }
  }
  return false;
}

}  // namespace

void KeyMaker::add_file(Key& key, std::string_view name, const std::string& path,
                        Aspect aspect) const {
  const std::optional<FileState> state = digests_.state_of(path, aspect);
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
    key.add_flag(
        replace_all(names_.stable_argument(flag), names_.work().real, names_.work().stable));
  }

  const std::string script = script_text(command.program);
  Words variables = command.env.entries();
  std::sort(variables.begin(), variables.end());
  for (const std::string_view entry : variables) {
    const std::string name(entry.substr(0, entry.find('=')));
    if (asks_for_side_effects(name)) throw Error(name + " is set");
    if (is_read_by_compilers(name)) {
      add_variable(key, name, names_.stable_text(entry));
    } else if (script_mentions(script, name)) {
      add_variable(key, name, entry);
    }
  }

  const Words options = loose_options(flags, script);
  if (any_starts_with(options, {"-fplugin", "-fpass-plugin", "-load", "-fmodule"})) {
    throw Error("it uses a compiler plugin or modules");
  }
  if (asks_for_this_processor(options)) key.add("the processor", processor());
  if (records_folder(options) || !script.empty()) {
    // Compilers prefer PWD if it leads to the same folder.
    const std::string pwd = command.env.get("PWD");
    const bool same = pwd.starts_with('/') && real_path(pwd) == real_path(command.cwd);
    key.add("the current folder",
            names_.stable_path(command.cwd) + '\0' + names_.stable_path(same ? pwd : command.cwd));
  }
  return key;
}

Key KeyMaker::of_command_with(const Compile& compile, const Words& flags) const {
  const Command& command = compile.original;
  const bool is_nvcc = compile.compiler == Compiler::kNvcc;
  if (is_nvcc && asks_for_this_gpu(flags)) throw Error("its targets depend on this machine's GPUs");

  Key key = of_tool_and_flags(command, flags, true);
  // A driver finds its headers and programs from where it is.
  key.add("the compiler's path", names_.stable_path(command.program) + '\0' +
                                     names_.stable_path(real_path(command.program).value_or("")));
  const std::string source = join_path(command.cwd, compile.source);
  add_file(key, base_name(source), source, aspect_read_by(compile, compile.source));
  if (is_nvcc) {
    key.add("the source's path",
            names_.stable_path(source) + '\0' + names_.stable_path(real_path(source).value_or("")));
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
  if (const std::string name = object_name_in_seed(compile); !name.empty()) {
    key.add("the object's name", name);
  }
  return key;
}

Key KeyMaker::of_command(const Compile& compile) const {
  return of_command_with(compile, compile.arguments);
}

std::optional<Key> KeyMaker::of_command_in_any_order(const Compile& compile) const {
  if (compile.compiler != Compiler::kNvcc || settings_.exact_paths) return std::nullopt;
  const Words& words = compile.arguments;
  Words flags;
  Words gencodes;
  for (size_t i = 0; i < words.size(); ++i) {
    if (is_one_of(words[i], {"-gencode", "--generate-code"}) && i + 1 < words.size()) {
      gencodes.push_back(words[++i]);
    } else if (starts_with_any(words[i], {"-gencode=", "--generate-code="})) {
      gencodes.push_back(words[i].substr(words[i].find('=') + 1));
    } else {
      flags.push_back(words[i]);
    }
  }
  if (gencodes.size() < 2 || has_rival_targets(gencodes) ||
      any_starts_with(flags, {"-arch", "--gpu-architecture"})) {
    return std::nullopt;
  }
  std::sort(gencodes.begin(), gencodes.end());
  Key key = of_command_with(compile, flags);
  key.add("the targets", join(gencodes, " "));
  return key;
}

Key KeyMaker::of_step(const Step& step) const {
  const Command& command = step.command;
  if (any_starts_with(command.argv, {"-show-src"})) throw Error("it quotes from the sources");
  const bool parses = step.kind != StepKind::kAssemble && step.kind != StepKind::kBundle;
  Key key = of_tool_and_flags(command, Words(command.argv.begin() + 1, command.argv.end()), parses);
  key.add("the step", name_of(step.kind));
  if (step.kind == StepKind::kHostCompile || step.kind == StepKind::kCompile) {
    key.add("the compiler's path", names_.stable_path(real_path(command.program).value_or("")));
  } else {
    for (const std::string& path : accesses_of_nvidia_tool(step).read) {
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
  const Words options = loose_options(link.arguments, "");
  if (std::any_of(options.begin(), options.end(), [](const std::string& option) {
        return is_one_of(option, {"binary", "-bbinary"}) || option.ends_with("=binary");
      })) {
    throw Error("it links raw data");
  }
  Key key = of_tool_and_flags(command, link.arguments, false);
  key.add("the compiler's path", names_.stable_path(real_path(command.program).value_or("")));
  key.add("the output's name", base_name(link.object));
  for (const char* name : {"LIBRARY_PATH", "LD_LIBRARY_PATH", "LD_RUN_PATH", "LDEMULATION",
                           "GNUTARGET", "COLLECT_NO_DEMANGLE"}) {
    if (const auto value = command.env.find(name))
      add_variable(key, name, names_.stable_text(*value));
  }
  // Conditions would cover these, but a key lists only its latest results.
  for (const std::string& word : link.arguments) {
    if (word.ends_with(".o") && !word.starts_with('-')) {
      add_file(key, names_.stable_path(word), join_path(command.cwd, word), Aspect::kInterface);
    }
  }
  return key;
}

std::string processor_named_by(const Words& flags) {
  return asks_for_this_processor(loose_options(flags, "")) ? processor() : "";
}

Aspect aspect_read_by(const Compile& compile, std::string_view path) {
  if (compile.links) return Aspect::kInterface;
  // nvcc's steps see no comments anyway, and clang records a checksum of the source.
  if (compile.compiler != Compiler::kGcc || path != compile.source) return Aspect::kBytes;
  const bool minds_comments = any_starts_with(
      compile.arguments,
      {"-ansi", "-std=c89", "-std=c90", "-std=gnu89", "-std=gnu90", "-std=iso", "--std", "-Wc90",
       "-Wtrailing-", "-Wleading-", "-Werror=c90", "-Wp,", "-fpreprocessed", "-finput-charset"});
  const bool is_wrapped = !script_text(compile.original.program).empty();
  return minds_comments || is_wrapped ? Aspect::kBytes : Aspect::kCode;
}

std::optional<std::string> inputs_of_script(const std::string& program, const Command& command,
                                            const StableNames& names) {
  const std::string script = script_text(join_path(command.cwd, program));
  if (script.empty()) return std::nullopt;
  Words variables = command.env.entries();
  std::sort(variables.begin(), variables.end());
  Hasher hasher;
  for (const std::string_view entry : variables) {
    const std::string_view name = entry.substr(0, entry.find('='));
    if (!is_read_by_compilers(name) && script_mentions(script, name)) hasher.add_field(entry);
  }
  const Words options = loose_options({}, script);
  if (asks_for_this_processor(options)) hasher.add_field(processor());
  if (records_folder(options)) hasher.add_field(names.stable_path(command.cwd));
  return hasher.finish().hex();
}

}  // namespace cubake
