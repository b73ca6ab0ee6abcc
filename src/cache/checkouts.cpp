#include "cache/checkouts.h"

#include "cache/debug_options.h"
#include "cache/input_record.h"
#include "cache/stable_names.h"
#include "compiler/gcc/gcc.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "toolchain/ask.h"

namespace cubake {
namespace {

constexpr Seconds kLongestPreprocessing = 60;

// The folders of -ffile-prefix-map, and of the map for `kind`.
Words mapped_folders(const Compile& compile, const std::string& kind) {
  Words folders;
  for (const std::string& word : compile.arguments) {
    if (starts_with_any(word, {"-ffile-prefix-map=", "-f" + kind + "-prefix-map="})) {
      folders.emplace_back(text_after(word, "=", "="));
    }
  }
  return folders;
}

// The source's folder, or the one above it if that or a neighbour is an include folder.
std::string folder_around_sources(const Compile& compile, const std::string& source) {
  const std::string own = folder_of(source);
  const std::string above = folder_of(own);
  const bool has_neighbour = std::ranges::any_of(compile.arguments, [&](const std::string& word) {
    if (!word.starts_with("-I/")) return false;
    const std::string folder = word.substr(2);
    return folder != own && (folder == above || folder_of(folder) == above);
  });
  return has_neighbour && above != "/" ? above : own;
}

std::string top_folder_of(const Compile& compile) {
  const std::string& cwd = compile.original.cwd;
  const std::string source = join_path(cwd, compile.source);
  for (std::string folder : mapped_folders(compile, "debug") + mapped_folders(compile, "macro")) {
    if (folder.ends_with('/')) folder.pop_back();
    if (folder.starts_with('/') && is_inside(source, folder)) return folder;
  }
  std::string around_both;
  for (std::string folder = folder_of(source); folder != "/"; folder = folder_of(folder)) {
    if (exists(folder + "/.git")) return folder;
    if (around_both.empty() && is_inside(cwd, folder)) around_both = folder;
  }
  // `cubake.load` compiles in a folder that has nothing to do with the sources.
  const bool is_loaded = compile.original.env.find(kInputRecordsVariable).has_value();
  return is_loaded ? folder_around_sources(compile, source) : around_both;
}

bool is_mapped(const std::string& checkout, const Compile& compile, const std::string& kind) {
  const Words folders = mapped_folders(compile, kind);
  const bool needs_own_name = kind == "debug" && (compile.original.cwd == checkout ||
                                                  compile.original.env.get("PWD") == checkout);
  return has_word(folders, checkout) || (!needs_own_name && has_word(folders, checkout + '/'));
}

// With these, a path can reach the object only through the code or through debug information.
bool is_known_to_hide_paths(std::string_view option) {
  if (!option.starts_with('-')) return true;
  if (starts_with_any(option, {"-gz", "-mllvm", "-Wp", "-Wa"})) {
    return option.size() > 3 && option[1] == 'W' && option[3] != ',';
  }
  return is_one_of(option, {"-c", "-w", "-pipe", "-pthread", "-fPIC", "-fpic", "-fPIE", "-fpie",
                            "-fwrapv", "-fexceptions", "-frtti", "-ffast-math", "-fpermissive"}) ||
         (option.starts_with("-f") && contains(option, "-prefix-map=")) ||
         starts_with_any(option, {"-I",
                                  "-D",
                                  "-U",
                                  "-O",
                                  "-W",
                                  "-M",
                                  "-g",
                                  "-m",
                                  "-x",
                                  "-std",
                                  "-pedantic",
                                  "-isystem",
                                  "-iquote",
                                  "-idirafter",
                                  "-include",
                                  "-fno-",
                                  "-fvisibility",
                                  "-fdiagnostics-",
                                  "-fcolor-",
                                  "-fstack-",
                                  "-fstrict-",
                                  "-fdata-sections",
                                  "-ffunction-sections",
                                  "-fomit-",
                                  "-funroll-",
                                  "-ftree-",
                                  "-fcf-protection",
                                  "-fasynchronous-",
                                  "-ffp-contract"});
}

}  // namespace

std::string portable_checkout_of(const Compile& compile) {
  if (compile.compiler == nullptr || compile.links || !compile.other_output.empty() ||
      compile.compiler->traits.records_source_path)
    return "";
  const Words options = loose_options(compile.arguments);
  if (!std::ranges::all_of(options, is_known_to_hide_paths)) return "";
  std::string checkout = top_folder_of(compile);
  if (checkout.empty() || contains(checkout + '/', "/../") || contains(checkout + '/', "/./"))
    return "";
  const bool is_named = std::ranges::any_of(compile.arguments, [&](std::string_view word) {
    const size_t start = start_of_search_path(word);
    return start != word.npos && word.substr(start).starts_with(checkout);
  });
  // The map of a folder above leaves a part of the path, which no search would find.
  const auto is_half_mapped = [&](const std::string& folder) {
    return folder != checkout && checkout.starts_with(folder);
  };
  if (!is_named ||
      std::ranges::any_of(mapped_folders(compile, "macro") + mapped_folders(compile, "debug"),
                          is_half_mapped))
    return "";
  return !records_folder(options) || is_mapped(checkout, compile, "debug") ? checkout : "";
}

bool has_namesake(const std::string& checkout, const Command& command, const Words& files) {
  return std::ranges::any_of(files + Words{command.cwd, command.env.get("PWD")},
                             [&](const std::string& path) {
                               return path.starts_with(checkout) && !is_inside(path, checkout);
                             });
}

bool is_code_free_of(const std::string& checkout, const Compile& compile) try {
  const bool is_gcc = compile.compiler == &gcc_compiler();
  if (is_gcc && is_mapped(checkout, compile, "macro")) return true;
  Command preprocessor = compile.original;
  preprocessor.argv = Words{preprocessor.argv[0], "-E", "-P", "-w"};
  const Words& words = compile.arguments;
  for (size_t i = 0; i < words.size(); ++i) {
    // These would write a depfile.
    if (is_one_of(words[i], {"-MT", "-MQ"})) {
      ++i;
    } else if (!starts_with_any(words[i], {"-MD", "-MMD", "-MP", "-MT", "-MQ"})) {
      preprocessor.argv.push_back(words[i]);
    }
  }
  const Outcome outcome = run_captured(preprocessor, {.timeout = kLongestPreprocessing});
  // clang names a lambda after its file, and only some versions map that name.
  return outcome.status.ok() &&
         !contains_any(outcome.out, {checkout, "__builtin_FILE", "__builtin_source_location"}) &&
         (is_gcc || !contains_any(outcome.out, {"__PRETTY_FUNCTION__", "__builtin_FUNC",
                                                "__FUNCSIG__", "__builtin_dump_struct"}));
} catch (const Error&) {
  return false;
}

}  // namespace cubake
