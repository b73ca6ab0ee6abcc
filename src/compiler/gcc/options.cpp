#include "compiler/gcc/options.h"

#include <array>

#include "plan/words.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

bool takes_separate_gcc_value(std::string_view option) {
  return is_one_of(option, {"-D",
                            "-U",
                            "-I",
                            "-L",
                            "-l",
                            "-B",
                            "-x",
                            "-o",
                            "-MF",
                            "-MT",
                            "-MQ",
                            "-include",
                            "-imacros",
                            "-isystem",
                            "-iquote",
                            "-idirafter",
                            "-isysroot",
                            "-iprefix",
                            "-iwithprefix",
                            "-target",
                            "--param",
                            "--sysroot",
                            "-Xlinker",
                            "-u",
                            "-z",
                            "-T",
                            "-mllvm",
                            "-imultilib",
                            "-iwithprefixbefore",
                            "-Xassembler",
                            "-Xpreprocessor",
                            "-Xclang"});
}

bool is_source_name(std::string_view path) {
  return is_one_of(extension_of(path), {".c", ".cc", ".cpp", ".cxx", ".c++", ".cp", ".C", ".CPP"});
}

Words with_response_files(const Command& command) {
  Words words(command.argv.begin() + 1, command.argv.end());
  int files = 0;
  for (size_t i = 0; i < words.size();) {
    if (!words[i].starts_with('@')) {
      ++i;
      continue;
    }
    if (++files > kMaxOptionsFiles) throw Error("too many response files");
    const Words inner =
        split_response_file(read_options_file(join_path(command.cwd, words[i].substr(1))));
    words.insert(words.erase(words.begin() + i), inner.begin(), inner.end());
  }
  return words;
}

// The words that CMake hands to clang's front end. `i` is the index of one, after its -Xclang.
bool is_about_precompiling(const Words& words, size_t i) {
  return is_one_of(words[i], {"-emit-pch", "-include-pch", "-include", "-fno-pch-timestamp"}) ||
         (i >= 3 && words[i - 3] == "-Xclang" &&
          is_one_of(words[i - 2], {"-include-pch", "-include"}));
}

// Specs can add any option. The cache watches the file itself, and the variables that it reads.
void check_specs(Compile& compile, const std::string& name) {
  const std::optional<std::string> text =
      try_read_file(join_path(compile.original.cwd, name), kMiB);
  const auto is_doubtful = [](std::string_view word) {
    // cubake gives the driver an -o, -MF and -MQ of its own, which a condition could see.
    const std::string_view tested =
        word.substr(std::min(word.find_first_not_of("!%<>"), word.size()));
    return has_side_effects(word) || is_one_of(tested, {"o", "o*", "M*"}) ||
           starts_with_any(tested, {"MF", "MQ"}) ||
           starts_with_any(word, {"--", "-flto", "-X", "-Wp,", "-Wa,", "-o", "-specs"});
  };
  // A `%` before a letter stands for a file's name, or includes other specs.
  const auto has_letter = [&](const char* letter) {
    return contains(*text, std::string("%") + letter);
  };
  if (!text || std::ranges::any_of(split_fields(*text, " \t\r\n{}:;|&"), is_doubtful) ||
      std::ranges::any_of(std::array{"i", "b", "B", "w", "W", "o", "O", "u", "U", "g", "j", "d",
                                     "{o", "{M", ":include"},
                          has_letter)) {
    compile.pass_through("its specs file " + name + " may write files or use their names");
  }
}

}  // namespace

bool has_side_effects(std::string_view option) {
  if (option.starts_with("-Wa,")) return contains(option, ",-a") || contains(option, ",--MD");
  if (option.starts_with("-Wp,")) return contains(option, ",-M");
  if (option.starts_with("-fdiagnostics-format=")) return option.ends_with("-file");
  return is_one_of(option, {"-v", "-H", "-E", "-S", "-###", "--coverage", "-coverage"}) ||
         starts_with_any(option, {"-M",
                                  "-fprofile",
                                  "-fcs-profile",
                                  "-fauto-profile",
                                  "-fbranch-probabilities",
                                  "-ftest-coverage",
                                  "-fcoverage",
                                  "-gsplit-dwarf",
                                  "-save-temps",
                                  "--save-temps",
                                  "-fdump-",
                                  "-fstack-usage",
                                  "-fcallgraph-info",
                                  "-ftime-",
                                  "-fmem-report",
                                  "-fopt-info",
                                  "-fsave-optimization",
                                  "-foptimization-record",
                                  "-fplugin",
                                  "-fpass-plugin",
                                  "-fmodule",
                                  "-fprebuilt-module",
                                  "-fdeps-",
                                  "-fsyntax-only",
                                  "-fcompare-debug",
                                  "-fproc-stat",
                                  "-frecord-",
                                  "-grecord-command-line",
                                  "-fthin",
                                  "-gen-",
                                  "-fdiagnostics-add-output",
                                  "-fdiagnostics-set-output"});
}

bool asks_for_side_effects(std::string_view variable) {
  return is_one_of(variable, {"DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES"}) ||
         starts_with_any(variable, {"CC_PRINT_", "CC_LOG_DIAGNOSTICS"});
}

bool is_plain_gcc_option(std::string_view option) {
  if (has_side_effects(option)) return false;
  return is_one_of(option, {"-w", "-pipe", "-pthread", "-ansi", "-shared", "-rdynamic", "-pie",
                            "-no-pie", "-s", "-pg", "-undef", "-trigraphs", "-Qunused-arguments",
                            "-no-canonical-prefixes"}) ||
         starts_with_any(option, {"-D",         "-U",
                                  "-I",         "-L",
                                  "-l",         "-B",
                                  "-O",         "-W",
                                  "-f",         "-g",
                                  "-m",         "-std=",
                                  "--std=",     "-stdlib=",
                                  "-pedantic",  "--pedantic",
                                  "-nostd",     "-static",
                                  "-isystem",   "-iquote",
                                  "-idirafter", "-isysroot",
                                  "--sysroot=", "--param=",
                                  "--target=",  "--gcc-toolchain="});
}

void settle_files(Compile& compile, const Words& inputs, std::string_view language,
                  std::string_view own_language) {
  const auto is_source = [&](const std::string& path) {
    if (!language.empty()) return is_one_of(language, {"c", "c++", own_language});
    return is_source_name(path) ||
           (!own_language.empty() && extension_of(path) == "." + std::string(own_language));
  };
  const auto is_linker_input = [](const std::string& path) {
    return is_one_of(extension_of(path), {".o", ".obj", ".a", ".lo", ".cubin"}) ||
           contains(base_name(path), ".so");
  };
  const auto source = std::find_if(inputs.begin(), inputs.end(), is_source);
  compile.links =
      source == inputs.end() && std::any_of(inputs.begin(), inputs.end(), is_linker_input);
  if (compile.links) compile.reason = "it is a link";
  if (source == inputs.end()) {
    if (!compile.links && !inputs.empty()) compile.source = inputs.front();
    compile.pass_through("it has no C, C++ or CUDA source");
    return;
  }
  compile.source = *source;
  std::copy_if(source + 1, inputs.end(), std::back_inserter(compile.other_sources), is_source);
  if (inputs.size() > 1) compile.pass_through("it has several inputs");
  if (compile.handling != Handling::kPlanned) return;
  if (compile.object.empty()) {
    compile.object = std::string(without_extension(base_name(compile.source))) + ".o";
  }
  if (compile.depfile && compile.depfile->path.empty()) {
    compile.depfile->path = std::string(without_extension(compile.object)) + ".d";
  }
}

void read_gcc_options(Compile& compile, std::initializer_list<std::string_view> recording_options) {
  const Words words = with_response_files(compile.original);
  Words inputs;
  std::string language;
  Depfile depfile;
  bool compiles_only = false;
  bool writes_depfile = false;
  for (size_t i = 0; i < words.size(); ++i) {
    std::string option = words[i];
    std::string value;
    const size_t first = i;
    if (takes_separate_gcc_value(option)) {
      if (++i == words.size()) throw Error(option + " has no value");
      value = words[i];
    } else if (starts_with_any(option, {"-o", "-x", "-MF", "-MT", "-MQ"})) {
      value = option.substr(option[1] == 'M' ? 3 : 2);
      option.resize(option.size() - value.size());
    }

    if (option == "-o" || option == "-MF") {
      (option == "-o" ? compile.object : depfile.path) = value;
      continue;
    }
    compile.arguments.insert(compile.arguments.end(), words.begin() + first, words.begin() + i + 1);
    if (!option.starts_with('-')) {
      inputs.push_back(option);
    } else if (option == "-c") {
      compiles_only = true;
    } else if (option == "-x") {
      if (inputs.empty()) language = value == "none" ? "" : value;
    } else if (option == "-MD" || option == "-MMD") {
      writes_depfile = true;
      depfile.system_headers = option == "-MD";
    } else if (option == "-MT" || option == "-MQ") {
      depfile.target = value;
    } else if (option == "-MP") {
      depfile.phony_targets = true;
    } else if (option == "-Xclang" && is_about_precompiling(words, i)) {
      if (value == "-emit-pch") compile.other_output = "pch";
    } else if (starts_with_any(option, {"-specs=", "--specs="})) {
      check_specs(compile, option.substr(option.find('=') + 1));
    } else if (is_one_of(option, recording_options)) {
      compile.pass_through("it records its output's name");
    } else if (first == i ? !is_plain_gcc_option(option)
                          : option.starts_with("-X") && option != "-Xlinker") {
      compile.pass_through("it has the option " + option);
    }
  }
  if (writes_depfile) {
    compile.depfile = depfile;
  } else if (!depfile.path.empty()) {
    compile.pass_through("it has -MF without -MD");
  }
  for (const std::string& entry : compile.original.env.entries()) {
    const std::string name = entry.substr(0, entry.find('='));
    if (asks_for_side_effects(name) ||
        is_one_of(name, {"GCC_COMPARE_DEBUG", "CCC_OVERRIDE_OPTIONS"})) {
      compile.pass_through(name + " is set");
    }
  }
  const bool names_header = language.empty() && inputs.size() == 1 &&
                            is_one_of(extension_of(inputs[0]), {".h", ".hh", ".hpp", ".hxx"});
  if ((names_header || is_one_of(language, {"c-header", "c++-header"})) &&
      !compile.object.empty()) {
    compile.other_output = "pch";
    compiles_only = true;
    language = "c++";  // So that the header counts as the source.
  }
  if (!compiles_only) compile.pass_through("it also links");
  settle_files(compile, inputs, language);
}

}  // namespace cubake
