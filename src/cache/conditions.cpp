#include "cache/conditions.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "cache/aliases.h"
#include "cache/checkouts.h"
#include "cache/dependency_pragma.h"
#include "cache/environment_inputs.h"
#include "cache/fields.h"
#include "cache/key_maker.h"
#include "compiler/known_tools.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

// Each condition is three fields: one of these, a name and a value.
constexpr std::string_view kFileRead = "r";
constexpr std::string_view kProgramRun = "p";
constexpr std::string_view kPathAbsent = "a";
constexpr std::string_view kFolderFound = "d";
constexpr std::string_view kPathResolved = "l";
constexpr std::string_view kFileDated = "t";
constexpr std::string_view kSameAliases = "i";
constexpr std::string_view kProgramFound = "f";
constexpr std::string_view kVariableRead = "v";
constexpr std::string_view kSameFolder = "w";
constexpr std::string_view kSameProcessor = "c";
constexpr std::string_view kSameObject = "o";
constexpr std::string_view kSameEmbeddedName = "n";
constexpr std::string_view kAnyCheckout = "x";
constexpr std::string_view kSameRoots = "=";

void add_condition(std::string& recorded, std::string_view kind, std::string_view name,
                   std::string_view value) {
  for (const std::string_view field : {kind, name, value}) append_field(recorded, field);
}

bool may_have_changed_since(const FileIdentity& file, std::int64_t time_ns) {
  const bool in_whole_seconds = file.changed_ns % kNanosecondsPerSecond == 0;
  return file.changed_ns >= time_ns - (in_whole_seconds ? 2 * kNanosecondsPerSecond : 0);
}

std::string size_and_time_of(const std::optional<FileIdentity>& file) {
  return file ? fmt::format("{} {}", file->size, file->modified_ns / kNanosecondsPerSecond) : "";
}

bool collect_empty_folders(const std::string& path, Words& folders) {
  constexpr size_t kMostFolders = 16;
  if (folders.size() == kMostFolders || ::access((path + "/.").c_str(), R_OK) != 0) return false;
  folders.push_back(path);
  const Words names = list_folder(path);
  return std::all_of(names.begin(), names.end(), [&](const std::string& name) {
    return collect_empty_folders(join_path(path, name), folders);
  });
}

bool is_library_name(std::string_view path) { return contains(base_name(path), ".so"); }

// gcc's specs and clang's configuration files add options that the command does not show.
bool adds_options(const Compile& compile, std::string_view path) {
  return path.ends_with("specs") || path.ends_with(".cfg") ||
         std::ranges::any_of(compile.arguments, [&](const std::string& word) {
           return contains_any(word, {"-specs", "--config"}) && contains(word, base_name(path));
         });
}

[[noreturn]] void refuse_dependency_pragma(const std::string& place) {
  throw Error(place + " may use #pragma GCC dependency, which compares the dates of files");
}

// The tools read these from their own installation, and put their paths into nothing.
bool is_part_of_a_tool(std::string_view path) {
  return path.ends_with("/nvcc.profile") || path.ends_with("/libdevice.10.bc");
}

}  // namespace

// No header can be found in an empty tree, so it is as good as absent. Python's venv makes an empty
// `include/python3.x`, and uv's does not.
Words Conditions::empty_folders_of_venv(const std::string& path) const {
  Words folders;
  const Root* root = names_.root_of(path);
  const bool may_be_empty = root != nullptr && is_inside(path, root->real + "/include");
  return may_be_empty && collect_empty_folders(path, folders) ? folders : Words();
}

std::string Conditions::where_search_leads(std::string_view name) const {
  std::optional<std::string> found;
  if (is_library_name(name)) {
    const std::string folders = command_.env.get("LD_LIBRARY_PATH");
    for (const std::string_view folder : split_fields(folders, ":")) {
      if (!found) found = real_path(join_path(folder_, join_path(folder, name)));
    }
  } else {
    found = find_program(name, command_.env.get("PATH"), folder_);
  }
  return found ? names_.stable_path(real_path(*found).value_or(*found)) : "";
}

std::string Conditions::real_roots() const {
  std::string roots;
  for (const Root& root : names_.roots()) roots += root.real + ':';
  return roots;
}

std::string Conditions::object_name() const {
  return names_.stable_path(join_path(command_.cwd, compile_.object));
}

// Installers give headers arbitrary times, and the verified libraries' equal headers only repeat
// declarations.
bool Conditions::may_be_skipped_as_alias(const std::string& path) const {
  const Root* root = names_.root_of(path);
  return !compile_.links && (root == nullptr || root->kind != RootKind::kLibrary);
}

// `#include "/one/venv/x.h"` reads that venv's header whichever venv the command names. The headers
// of the system and of known libraries cannot know where they will be, so they are not searched.
bool Conditions::spells_out_a_root(const std::string& path) const {
  const Root* holder = names_.root_of(path);
  if (names_.roots().empty() || compile_.links ||
      (holder != nullptr && holder->kind == RootKind::kLibrary) ||
      starts_with_any(path, {"/usr/include/", "/usr/lib/gcc/", "/usr/local/cuda"}) ||
      contains(path, "-packages/torch/include/")) {
    return false;
  }
  const std::string text = try_read_file(path).value_or("");
  return std::ranges::any_of(names_.roots(), [&](const Root& root) {
    if (root.is_users()) return contains(text, root.real + '/');
    return contains(text, '"' + root.real) || contains(text, '<' + root.real);
  });
}

// The same holds for a macro or an option whose path keeps its spelling in the key.
bool Conditions::inputs_spell_out_a_root(const Accesses& accesses) const {
  const auto has_root = [&](const std::string& word) {
    const std::string stable = names_.stable_argument(word);
    return std::ranges::any_of(names_.roots(),
                               [&](const Root& root) { return contains(stable, root.real); });
  };
  return std::ranges::any_of(compile_.arguments, has_root) ||
         std::ranges::any_of(accesses.read, [&](const std::string& path) {
           return spells_out_a_root(join_path(folder_, path));
         });
}

FileState Conditions::unchanged_state(const std::string& path, DigestScope scope,
                                      const Accesses& accesses, std::int64_t started_ns) const {
  const std::optional<FileState> state = digests_.state_of(join_path(folder_, path), scope);
  const auto opened = accesses.identities.find(path);
  if (!state || may_have_changed_since(state->identity, started_ns) ||
      (opened != accesses.identities.end() && opened->second != state->identity)) {
    throw Error(path + " changed while it was compiled");
  }
  return *state;
}

std::string Conditions::record_programs(const Accesses& accesses, std::int64_t started_ns) const {
  std::string recorded;
  for (const std::string& path : accesses.programs) {
    const std::string program = join_path(folder_, path);
    if (!is_library_name(path) && !is_known_tool(program) && !is_ccache(program)) {
      throw Error("it runs " + path + ", which is a wrapper or an unknown tool");
    }
    const FileState state = unchanged_state(path, DigestScope::kBytes, accesses, started_ns);
    add_condition(recorded, kProgramRun, names_.stable_path(path), bytes_of(state.digest));
    add_condition(recorded, kProgramFound, base_name(path), where_search_leads(base_name(path)));
  }
  return recorded;
}

std::string Conditions::record_paths(const Accesses& accesses, std::int64_t started_ns) const {
  std::string recorded;
  const auto add = [&](std::string_view kind, const std::string& path, std::string_view value) {
    add_condition(recorded, kind, names_.stable_path(path), value);
  };
  Words absent = accesses.absent;
  Aliases aliases;
  for (const std::string& path : accesses.read) {
    const FileState state =
        unchanged_state(path, scope_read_by(compile_, path), accesses, started_ns);
    if (!empty_folders_of_venv(path).empty()) {
      absent.push_back(path);
      continue;
    }
    if (state.may_have_dependency_pragma && !compile_.links) refuse_dependency_pragma(path);
    add(kFileRead, path, bytes_of(state.digest));
    if (may_be_skipped_as_alias(path)) aliases.add_header(state);
  }
  for (const auto& [path, seen] : accesses.folders) {
    const std::optional<FileIdentity> folder = folder_at(join_path(folder_, path));
    if (folder != seen) throw Error(path + " changed while it was compiled");
    add(kFolderFound, path, "");
    aliases.add_folder(seen);
  }
  add_condition(recorded, kSameAliases, "", aliases.pattern());
  ShorterPaths shorter(folder_);
  for (const std::string& path : accesses.resolved) {
    add(kPathResolved, path, names_.stable_path(shorter.of(path)));
  }
  for (const std::string& path : absent) add(kPathAbsent, path, "");
  // The tool had just these names. Under a stable name it found nothing, and it never will.
  for (const std::string& path : accesses.dated) {
    const std::optional<FileIdentity> file = identity_at(join_path(folder_, path));
    if (file && may_have_changed_since(*file, started_ns)) {
      throw Error(path + " changed while it was compiled");
    }
    add_condition(recorded, kFileDated, path, size_and_time_of(file));
  }
  return recorded;
}

std::string Conditions::record_environment(const Accesses& accesses) const {
  std::string hidden_options;
  for (const std::string& path : accesses.read) {
    if (adds_options(compile_, path)) hidden_options += read_file(join_path(folder_, path));
  }
  std::string recorded;
  for (const std::string& name : accesses.variables) {
    const bool is_covered = is_keyed_variable(name) || is_harmless_variable(name, compile_.links);
    if (is_covered && !contains(hidden_options, "getenv(" + name)) continue;
    add_condition(recorded, kVariableRead, name, digest_of_variable(name, command_.env, names_));
  }
  // Link-time optimisation writes debug information if the objects asked for it.
  const bool compiles_objects = std::ranges::any_of(
      accesses.programs, [](const std::string& path) { return base_name(path) == "lto1"; });
  if (!hidden_options.empty() || compiles_objects) {
    add_condition(recorded, kSameFolder, "", recorded_folder(command_, names_));
  }
  if (contains(hidden_options, "=native")) {
    add_condition(recorded, kSameProcessor, "", this_processor());
  }
  return recorded;
}

// A source or header can put its own path into the object, in forms that no search would find.
std::string Conditions::record_embedded_names(const Accesses& accesses) const {
  std::string recorded;
  if (compile_.links) return recorded;
  for (const Root& root : names_.roots()) {
    const auto is_embedded = [&](const std::string& path) {
      return names_.root_of(path) == &root && !is_part_of_a_tool(path) &&
             empty_folders_of_venv(path).empty();
    };
    if (root.kind == RootKind::kCheckout) {
      const bool is_portable =
          !has_namesake(root.real, command_, accesses.read) &&
          std::ranges::none_of(accesses.read, [&](const std::string& path) {
            return adds_options(compile_, path) || path.ends_with(".gch") || path.ends_with(".pch");
          });
      add_condition(recorded, is_portable ? kAnyCheckout : kSameEmbeddedName, root.stable,
                    root.real);
    } else if (root.kind != RootKind::kLibrary && std::ranges::any_of(accesses.read, is_embedded)) {
      add_condition(recorded, kSameEmbeddedName, root.stable, names_.embedded_path(root.real));
    }
  }
  return recorded;
}

std::string Conditions::record(const Accesses& accesses, std::int64_t started_ns,
                               bool tied_to_roots) const {
  if (accesses.used_own_streams) throw Error("it uses the caller's streams");
  if (accesses.used_clock) throw Error("it uses __DATE__, __TIME__ or __TIMESTAMP__");
  if (std::ranges::any_of(compile_.arguments, may_have_dependency_pragma)) {
    refuse_dependency_pragma("an option");
  }
  if (!accesses.written.empty()) throw Error("it also writes " + accesses.written.front());
  for (const std::string& path : accesses.embedded) {
    const DigestScope scope = scope_read_by(compile_, path);
    if (scope == DigestScope::kCode ||
        (scope == DigestScope::kInterface && is_library_name(path))) {
      throw Error("it embeds " + path + ", of which the cache checks only a part");
    }
  }
  std::string recorded = record_programs(accesses, started_ns);
  recorded += record_environment(accesses);
  recorded += record_paths(accesses, started_ns);
  recorded += record_embedded_names(accesses);
  if (tied_to_roots || inputs_spell_out_a_root(accesses)) {
    add_condition(recorded, kSameRoots, "", real_roots());
  }
  return recorded;
}

std::string Conditions::record_same_object() const {
  if (!compile_.replaces_its_object) {
    throw Error("it has random private names, and this build might link it twice");
  }
  std::string recorded;
  add_condition(recorded, kSameObject, "", object_name());
  return recorded;
}

std::string Conditions::describe(const Accesses& accesses) const {
  std::set<std::string> lines;
  const auto add_file = [&](const std::string& path, DigestScope scope) {
    const std::optional<FileState> state = digests_.state_of(join_path(folder_, path), scope);
    lines.insert(printable(names_.stable_path(path)) + ": " +
                 (state ? state->digest.hex() : "unreadable"));
  };
  for (const std::string& path : accesses.read) add_file(path, scope_read_by(compile_, path));
  for (const std::string& path : accesses.programs) add_file(path, DigestScope::kBytes);
  for (const std::string& name : accesses.variables) {
    if (is_keyed_variable(name) || is_harmless_variable(name, compile_.links)) continue;
    lines.insert("the variable " + printable(name) + ": " +
                 digest_of(digest_of_variable(name, command_.env, names_)).hex());
  }
  std::string text;
  for (const std::string& line : lines) text += line + '\n';
  return text;
}

std::string Conditions::apart_from_paths(std::string_view recorded) {
  const std::vector<std::string_view> fields = read_fields(recorded, 3);
  std::string rest;
  for (size_t i = 0; i < fields.size(); i += 3) {
    if (!is_one_of(fields[i],
                   {kFileRead, kPathAbsent, kFolderFound, kPathResolved, kSameAliases})) {
      add_condition(rest, fields[i], fields[i + 1], fields[i + 2]);
    }
  }
  return rest;
}

std::optional<std::string> Conditions::first_broken(std::string_view recorded,
                                                    Accesses& accesses) const {
  const std::vector<std::string_view> fields = read_fields(recorded, 3);
  Aliases aliases;
  ShorterPaths shorter(folder_);
  std::string_view other_checkout;
  for (size_t i = 0; i < fields.size(); i += 3) {
    const std::string_view kind = fields[i];
    const std::string_view value = fields[i + 2];
    std::string name = names_.real_path(fields[i + 1]);
    const std::string path = join_path(folder_, name);
    if (kind == kFileRead || kind == kProgramRun) {
      const std::optional<FileState> state = digests_.state_of(
          path, kind == kFileRead ? scope_read_by(compile_, name) : DigestScope::kBytes);
      if (!state) return name + " is gone";
      if (bytes_of(state->digest) != value) return name + " changed";
      if (kind == kFileRead) accesses.note_identity(name, state->identity);
      if (kind == kFileRead && may_be_skipped_as_alias(name)) aliases.add_header(*state);
      (kind == kFileRead ? accesses.read : accesses.programs).push_back(std::move(name));
    } else if (kind == kPathAbsent) {
      if (!exists(path)) {
        accesses.absent.push_back(std::move(name));
        continue;
      }
      const Words folders = empty_folders_of_venv(name);
      if (folders.empty()) return name + " has appeared";
      for (const std::string& folder : folders) {
        accesses.read.push_back(folder);
        accesses.note_identity(folder, identity_at(folder).value_or(FileIdentity()));
      }
    } else if (kind == kFolderFound) {
      const std::optional<FileIdentity> folder = folder_at(path);
      // What was found in it has conditions of its own, so only a warning could tell that it is
      // gone.
      if (!folder && (exists(path) || warns_of_missing_folders(compile_))) return name + " is gone";
      aliases.add_folder(folder);
      folder ? accesses.note_folder(name, *folder) : accesses.absent.push_back(name);
    } else if (kind == kPathResolved) {
      if (names_.stable_path(shorter.of(name)) != value) return name + " leads to another file";
      accesses.resolved.push_back(std::move(name));
    } else if (kind == kFileDated) {
      if (size_and_time_of(identity_at(join_path(folder_, fields[i + 1]))) != value) {
        return name +
               " has another size or date, which a line table or a precompiled header records";
      }
      accesses.dated.emplace_back(fields[i + 1]);
    } else if (kind == kVariableRead) {
      if (digest_of_variable(name, command_.env, names_) != value) {
        return "the variable " + name + " changed";
      }
      accesses.variables.push_back(std::move(name));
    } else if (kind == kSameAliases) {
      if (std::exchange(aliases, {}).pattern() != value) {
        return "other headers or include folders count as the same one";
      }
    } else if (kind == kAnyCheckout) {
      if (name != value) other_checkout = value;
    } else if (auto broken = check_other_condition(kind, name, value)) {
      return broken;
    }
  }
  // Last, because it may run the preprocessor.
  const Root* checkout = names_.checkout();
  if (!other_checkout.empty() &&
      (checkout == nullptr || has_namesake(checkout->real, command_, accesses.read) ||
       inputs_spell_out_a_root(accesses) || !is_code_free_of(checkout->real, compile_))) {
    return "it was built in " + printable(other_checkout) +
           ", and may hold that path; --base-dir shares it";
  }
  return std::nullopt;
}

std::optional<std::string> Conditions::check_other_condition(std::string_view kind,
                                                             const std::string& name,
                                                             std::string_view value) const {
  const auto unless = [](bool holds, std::string reason) {
    return holds ? std::nullopt : std::optional(std::move(reason));
  };
  if (kind == kProgramFound) {
    return unless(
        where_search_leads(name) == value,
        (is_library_name(name) ? "LD_LIBRARY_PATH" : "PATH") + (" leads to another " + name));
  }
  if (kind == kSameFolder) {
    return unless(recorded_folder(command_, names_) == value, "the current folder changed");
  }
  if (kind == kSameProcessor) return unless(this_processor() == value, "the processor changed");
  if (kind == kSameEmbeddedName) {
    return unless(names_.embedded_path(name) == value,
                  "it reads files under " + name + ", which keep their real paths");
  }
  if (kind == kSameObject) {
    return unless(compile_.replaces_its_object && object_name() == value,
                  "it has random private names, which no other object may share");
  }
  return unless(kind == kSameRoots && value == real_roots(),
                "it holds the path of another build's folder");
}

}  // namespace cubake
