#include "compiler/nvcc/options.h"

#include "compiler/gcc/options.h"
#include "compiler/nvcc/option_table.h"
#include "compiler/nvcc/tools.h"
#include "plan/words.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

constexpr std::string_view kPrependFlags = "NVCC_PREPEND_FLAGS";
constexpr std::string_view kAppendFlags = "NVCC_APPEND_FLAGS";

class NvccReader {
 public:
  explicit NvccReader(Compile& compile) : compile_(compile) {}

  void read(const Words& words) {
    for (size_t i = 0; i < words.size(); ++i) {
      const NvccWord word = read_nvcc_word(words[i]);
      const size_t first = i;
      if (word.value_follows && ++i == words.size()) throw Error(words[first] + " has no value");
      const std::string value(word.value_follows ? words[i] : word.value);
      if (word.option == nullptr) {
        (words[i].starts_with('-') ? unknown_ : inputs_).push_back(words[i]);
      } else if (!apply(word.option->role, words[first], value)) {
        continue;
      }
      compile_.arguments.insert(compile_.arguments.end(), words.begin() + first,
                                words.begin() + i + 1);
    }
  }

  void finish() {
    for (const std::string& option : unknown_) {
      if (!device_link_.empty() && option.starts_with("-l")) continue;
      // The value of an unknown option shows up as a second input, which passes it through too.
      if (!forwards_unknown_ || !is_plain_gcc_option(option)) refuse(option);
    }
    for (const std::string_view entry : compile_.original.env.entries()) {
      const std::string_view name = entry.substr(0, entry.find('='));
      if (is_tool_flags_variable(name)) check_tool_options(compile_.original.env.get(name));
    }
    if (writes_depfile_) compile_.depfile = depfile_;
    if (!writes_depfile_ && !depfile_.path.empty()) compile_.pass_through("it has -MF without -MD");
    if (!device_link_.empty()) return finish_device_link();
    const std::string& kind = compile_.other_output;
    if (!compiles_only_ && kind.empty()) compile_.pass_through(std::string(kAlsoLinks));
    if (!kind.empty() && (compiles_only_ || compile_.object.empty() ||
                          any_starts_with(compile_.arguments, {"-G", "--device-debug"}))) {
      // nvcc may then write several files, or name its output in the code.
      compile_.pass_through("it has -" + kind + " with -c or -G, or without -o");
    }
    settle_files(compile_, inputs_, language_, "cu");
    if (compile_.depfile && depfile_.target.empty()) compile_.depfile->target = compile_.object;
  }

 private:
  void finish_device_link() {
    if (compiles_only_ || writes_depfile_ || !compile_.other_output.empty()) refuse(device_link_);
    const std::string obstacle = compile_.reason;
    refuse(device_link_);
    settle_files(compile_, inputs_, language_, "cu");
    compile_.is_device_link = compile_.links && obstacle.empty();
    if (!obstacle.empty()) compile_.reason = obstacle;
  }

  void refuse(const std::string& option) { compile_.pass_through("it has the option " + option); }

  // NVIDIA's tools are not watched, so they must not be told to read or write other files.
  void check_tool_options(std::string_view list) {
    if (const std::string option = first_unknown_tool_option(list); !option.empty()) refuse(option);
  }

  static bool has_doubtful_quoting(std::string_view text) {
    return contains_any(text, {"\\", "'"});
  }

  // Whichever way nvcc cuts such a file, it may have only options that cubake need not see.
  void leave_to_nvcc(const std::string& name) {
    if (++files_ > kMaxOptionsFiles) throw Error("too many options files");
    compile_.unread_files.push_back(name);
    const std::string text = read_options_file(join_path(compile_.original.cwd, name));
    for (const std::string_view line : split_fields(text, "\r\n")) {
      if (starts_with_any(trim(line), {"--options-file ", "-optf "})) {
        const Words words = split_nvcc_flags(line);
        if (words.size() != 2 || contains(words[1], ","))
          throw Error(name + " has quoting that is in doubt");
        leave_to_nvcc(words[1]);
        continue;
      }
      for (const std::string_view piece : split_fields(line, " \t\f\v\"'\\")) {
        if (piece.starts_with('-') && !starts_with_any(piece, {"-D", "-U", "-I", "-isystem"})) {
          throw Error(
              name +
              " has a backslash or a single quote, and more than macros and include folders");
        }
      }
    }
  }

  // nvcc warns of a repeated option, and only the plain command can say that in its words.
  void set_once(std::string& field, const std::string& option, const std::string& value) {
    if (!field.empty() && field != value) compile_.pass_through("it repeats " + option);
    field = value;
  }

  // Returns whether the option stays among the arguments.
  bool apply(NvccRole role, const std::string& option, const std::string& value) {
    switch (role) {
      case NvccRole::kOutput:
        set_once(compile_.object, option, value);
        return false;
      case NvccRole::kDepfilePath:
        set_once(depfile_.path, option, value);
        return false;
      case NvccRole::kThreads:
        compile_.has_own_threads |= value != "1";
        return false;
      case NvccRole::kOptionsFile:
        if (!contains(value, ",") &&
            has_doubtful_quoting(read_options_file(join_path(compile_.original.cwd, value)))) {
          leave_to_nvcc(value);
          return true;
        }
        for (const std::string_view name : split(value, ',')) {
          if (++files_ > kMaxOptionsFiles) throw Error("too many options files");
          read(split_nvcc_flags(read_options_file(join_path(compile_.original.cwd, name))));
        }
        return false;
      case NvccRole::kCompile:
        compiles_only_ = true;
        break;
      case NvccRole::kDeviceOutput:
        set_once(compile_.other_output, option, option.substr(option.find_first_not_of('-')));
        break;
      case NvccRole::kDeviceLink:
        device_link_ = option;
        break;
      case NvccRole::kLanguage:
        language_ = value;
        break;
      case NvccRole::kDepfileWithoutSystem:
        depfile_.system_headers = false;
        [[fallthrough]];
      case NvccRole::kDepfile:
        writes_depfile_ = true;
        break;
      case NvccRole::kDepfileTarget:
        set_once(depfile_.target, option, value);
        break;
      case NvccRole::kDepfilePhony:
        depfile_.phony_targets = true;
        break;
      case NvccRole::kHostOptions:
        for (const std::string_view host_option : split_fields(value, ", \t'\"")) {
          if (has_side_effects(host_option) || host_option.starts_with('@')) {
            refuse(std::string(host_option));
          }
        }
        break;
      case NvccRole::kToolOptions:
        check_tool_options(value);
        break;
      case NvccRole::kForwardUnknown:
        forwards_unknown_ = true;
        break;
      case NvccRole::kUnplannable:
        refuse(option);
        break;
      case NvccRole::kRunsProgram:
        compile_.pass_through("it runs its program", Handling::kLeftToCaller);
        break;
      case NvccRole::kTargets:
      case NvccRole::kPlain:
        break;
    }
    return true;
  }

  Compile& compile_;
  Words inputs_;
  Words unknown_;
  std::string language_;
  std::string device_link_;  ///< The option, as it is spelled.
  Depfile depfile_;
  int files_ = 0;
  bool compiles_only_ = false;
  bool writes_depfile_ = false;
  bool forwards_unknown_ = false;
};

Words flags_in(const Environment& env, std::string_view variable) {
  return split_nvcc_variable(variable, env.get(variable));
}

}  // namespace

void read_nvcc_options(Compile& compile) {
  const Command& command = compile.original;
  NvccReader reader(compile);
  reader.read(flags_in(command.env, kPrependFlags));
  reader.read(Words(command.argv.begin() + 1, command.argv.end()));
  reader.read(flags_in(command.env, kAppendFlags));
  reader.finish();
}

Command nvcc_with(const Compile& compile, const Words& arguments) {
  Command command = compile.original;
  command.argv.resize(1);
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  command.env = command.env.without(kPrependFlags).without(kAppendFlags);
  return command;
}

}  // namespace cubake
