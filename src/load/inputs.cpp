#include "load/inputs.h"

#include "cache/conditions.h"
#include "cache/input_record.h"
#include "cache/key_maker.h"
#include "cache/store/entry.h"
#include "compiler/read_compile.h"
#include "load/stamp.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake::load {
namespace {

bool is_inside_any(std::string_view path, const Words& folders) {
  return std::ranges::any_of(folders, [&](const auto& folder) { return is_inside(path, folder); });
}

Words with_real_paths(const Words& folders) {
  Words both = folders;
  for (const std::string& folder : folders) both.push_back(real_path(folder).value_or(folder));
  return both;
}

// Where the files are that an image drops together with its compilers.
Words folders_of_toolchain(const Compilers& compilers) {
  Words folders = {"/usr", "/lib", "/lib64", "/etc"};
  for (const Words* compiler : {&compilers.c, &compilers.cpp, &compilers.nvcc, &compilers.host}) {
    if (compiler->empty()) continue;
    const std::string bin = folder_of(real_path(compiler->front()).value_or("/"));
    if (base_name(bin) == "bin" && bin != "/bin") folders.push_back(folder_of(bin));
  }
  return folders;
}

void forget_inside(const std::string& folder, Accesses& accesses) {
  const Words spellings = with_real_paths({folder});
  // `folder/../x.h` is not in it.
  const auto is_there = [&](const std::string& path) {
    return is_inside_any(path, spellings) &&
           !contains(path.substr(std::min(folder.size(), path.size())), "/..");
  };
  std::erase_if(accesses.read, is_there);
  std::erase_if(accesses.absent, is_there);
  std::erase_if(accesses.resolved, is_there);
  std::erase_if(accesses.dated, is_there);
  std::erase_if(accesses.folders, [&](const auto& entry) { return is_there(entry.first); });
}

}  // namespace

Words arguments_of_all(const std::vector<Command>& commands) {
  Words arguments;
  for (const Command& command : commands) {
    std::ranges::copy(read_compile(command).arguments, std::back_inserter(arguments));
  }
  return arguments;
}

InputChecker::InputChecker(const Extension& extension, const FileDigests& digests)
    : extension_(extension), digests_(digests) {}

// The compiles share most of their headers, so their conditions are checked as those of one.
Compile InputChecker::stand_in(bool links) const {
  return {.links = links, .original = {.cwd = extension_.cwd, .env = extension_.env}};
}

std::string InputChecker::digest_of_commands(const Recipe& recipe) const {
  const KeyMaker keys(extension_.settings, digests_, real_names_);
  Hasher hasher;
  for (const Command& command : recipe.compiles(kStableWorkFolder)) {
    Compile compile = read_compile(command);
    if (compile.handling != Handling::kPlanned) throw Error(compile.reason);
    // Its path names its text, and it may be another user's. Any other file will do for the key.
    if (std::ranges::count(extension_.inline_files(), compile.source) != 0) {
      compile.source = command.program;
    }
    hasher.add_field(keys.of_command(compile).digest().hex());
  }
  // Its objects follow from the compiles.
  hasher.add_field(keys.of_link(read_compile(recipe.link({}, kStableWorkFolder))).digest().hex());
  return hasher.finish().hex();
}

void InputChecker::record(const Recipe& recipe, const std::vector<Command>& commands,
                          const std::string& scratch, std::int64_t started_ns,
                          Record& record) const {
  Accesses of_compiles;
  Accesses of_link;
  std::string gap;
  bool failure_is_explained = false;
  for (const Command& command : commands) {
    const Compile compile = read_compile(command);
    try {
      const InputRecord input_record =
          InputRecordFile{compile, extension_.settings, digests_}.read();
      (compile.links ? of_link : of_compiles).merge(input_record.accesses);
      if (input_record.failed && record.error.empty()) throw Error("a step had to be run again");
      // A link that fails has read the objects of all.
      failure_is_explained |= input_record.failed && (!compile.links || gap.empty());
    } catch (const Error& error) {
      if (gap.empty()) gap = error.what();
    }
  }
  if (record.error.empty() ? !gap.empty() : !failure_is_explained) throw Error(gap);

  forget_inside(scratch, of_link);
  for (const std::string& file : extension_.inline_files()) {
    forget_inside(extension_.is_in_build_directory(file) ? file : folder_of(file), of_compiles);
  }
  for (const bool links : {false, true}) {
    Compile compile = stand_in(links);
    compile.arguments = arguments_of_all(commands);
    const Conditions conditions(compile, digests_, real_names_);
    const Accesses& accesses = links ? of_link : of_compiles;
    Inputs& inputs = links ? record.link : record.compiles;
    const std::string all = conditions.record(accesses, started_ns);
    inputs.all = seal_entry({}, all);
    inputs.apart_from_files = Conditions::apart_from_paths(all);
  }
  const std::string python_header = join_path(extension_.request.python_include, "Python.h");
  if (of_compiles.identities.contains(python_header) ||
      of_compiles.identities.contains(real_path(python_header).value_or(""))) {
    record.prerequisites.push_back(python_header);
  }
  of_compiles.merge(of_link);
  record_own(recipe, of_compiles, started_ns, record);
}

void InputChecker::record_own(const Recipe& recipe, const Accesses& accesses,
                              std::int64_t started_ns, Record& record) const {
  Words own = extension_.own_folders();
  for (const std::string& source : extension_.sources) own.push_back(folder_of(source));
  own = with_real_paths(own);
  const Words packages = with_real_paths(recipe.system_folders());
  const Words toolchain = folders_of_toolchain(extension_.compilers);

  const Compile compile = stand_in(false);
  const Conditions conditions(compile, digests_, real_names_);
  for (const std::string& name : accesses.read) {
    const std::string path = join_path(extension_.cwd, name);
    // A shared library is not copied in.
    if (path.ends_with(".so") || contains(base_name(path), ".so.") || !is_regular_file(path) ||
        is_inside_any(path, packages) ||
        (is_inside_any(path, toolchain) && !is_inside_any(path, own))) {
      continue;
    }
    record.own_files.push_back(name);
    record.own_files.push_back(conditions.record({.read = {name}}, started_ns));
  }
  Accesses absences;
  std::ranges::copy_if(accesses.absent, std::back_inserter(absences.absent), [&](const auto& name) {
    return is_inside_any(join_path(extension_.cwd, name), own);
  });
  record.own_absences = conditions.record(absences, started_ns);
}

std::optional<std::string> InputChecker::first_changed(const Record& record, Words& stamps) const {
  stamps.resize(2);
  for (const bool links : {false, true}) {
    const Inputs& inputs = links ? record.link : record.compiles;
    std::string& stamp = stamps[links ? 1 : 0];
    const Compile compile = stand_in(links);
    const bool is_vouched_for = stamp_holds(stamp, extension_.cwd);
    const std::optional<std::string> recorded =
        is_vouched_for ? inputs.apart_from_files : open_entry({}, inputs.all);
    if (!recorded) return "its record is damaged";
    Accesses accesses;
    const Conditions conditions(compile, digests_, real_names_);
    if (auto broken = conditions.first_broken(*recorded, accesses)) return broken;
    if (!is_vouched_for) stamp = make_stamp(accesses, extension_.cwd).value_or("");
  }
  return std::nullopt;
}

std::optional<std::string> InputChecker::first_changed_of_own(const Record& record) const {
  const Compile compile = stand_in(false);
  const Conditions conditions(compile, digests_, real_names_);
  Accesses unused;
  for (size_t i = 0; i + 1 < record.own_files.size(); i += 2) {
    if (!exists(join_path(extension_.cwd, record.own_files[i]))) continue;
    if (auto broken = conditions.first_broken(record.own_files[i + 1], unused)) return broken;
  }
  return conditions.first_broken(record.own_absences, unused);
}

}  // namespace cubake::load
