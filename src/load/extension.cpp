#include "load/extension.h"

#include <unistd.h>

#include "arch/launch_setup.h"
#include "cache/input_record.h"
#include "load/flags.h"
#include "load/scan.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake::load {
namespace {

// Relative paths in flags start there, as they do under torch. Where the caller named no folder,
// it is an empty one. It stays the same from edit to edit, since `-g` puts it in a compile's key.
std::string working_folder(const Request& request, const Environment& env, const Store& store) {
  std::string chosen = request.build_directory;
  if (const std::string root = env.get("TORCH_EXTENSIONS_DIR"); chosen.empty() && !root.empty()) {
    chosen = join_path(join_path(current_folder(), root), request.name);
  }
  try {
    if (!chosen.empty()) make_folders(chosen);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): then no path can start there.
  }
  if (const auto real = real_path(chosen + "/."); real && !chosen.empty()) return *real;
  const std::string own = folder_of(store.file_with(
      join_path(folder_name(request.name, digest_of("cwd")), ".keep"), "", Store::Kind::kShared));
  return real_path(own).value_or(own);
}

std::string resolved_arch(const std::string& arch, const Environment& env, Gpus& gpus) {
  if (!contains(to_lower(arch), "native") || gpus.present().empty()) return resolve_arch(arch, env);
  return resolve_arch(replace_all(to_lower(arch), "native", format_target_list(gpus.present())),
                      env);
}

std::string name_in_store(const Request& request, const std::string& file) {
  const Digest digest =
      Hasher().add_field(file).add_field(request.inline_sources.at(file)).finish();
  return join_path(folder_name(request.name, digest), file);
}

// torch writes an inline source there, so that its `#include "x.h"` looks there first. No flag has
// just that effect. Empty for a text that can lie in the store.
std::string path_in_build_directory(const Request& request, const std::string& file) {
  if (request.build_directory.empty()) return "";
  const Mentions mentions = mentions_in(request.inline_sources.at(file));
  if (!mentions.has_computed_include &&
      std::ranges::none_of(mentions.includes, &Include::is_quoted)) {
    return "";
  }
  return join_path(request.build_directory,
                   '.' + replace_all(name_in_store(request, file), "/", "-"));
}

std::string readable_file_of(const Request& request, const std::string& file, const Store& store) {
  const std::string& text = request.inline_sources.at(file);
  std::string path = path_in_build_directory(request, file);
  if (path.empty())
    return store.file_with(name_in_store(request, file), text, Store::Kind::kPrivate);
  if (try_read_file(path, text.size()) != text) place_file(path, text, S_IRUSR | S_IWUSR);
  return path;
}

std::string file_of_inline_source(const Request& request, const std::string& file,
                                  const Store& store) {
  if (std::string path = path_in_build_directory(request, file); !path.empty()) {
    const bool can_write = ::access(request.build_directory.c_str(), W_OK) == 0;
    return can_write && !exists(path) ? readable_file_of(request, file, store) : path;
  }
  const std::string name = name_in_store(request, file);
  for (const std::string& path : store.paths_of(name)) {
    if (::access(path.c_str(), R_OK) == 0) break;
    if (exists(path)) return path;
  }
  return store.file_with(name, request.inline_sources.at(file), Store::Kind::kPrivate);
}

}  // namespace

Words Extension::inline_files() const {
  return {sources.begin() + std::ssize(request.sources), sources.end()};
}

void Extension::make_inline_files_readable(const Store& store) {
  sources = request.sources;
  for (const auto& [file, text] : request.inline_sources) {
    sources.push_back(readable_file_of(request, file, store));
  }
}

bool Extension::is_in_build_directory(const std::string& source) const {
  return std::ranges::count(request.sources, source) == 0 &&
         folder_of(source) == request.build_directory;
}

bool Extension::has_cuda_source() const {
  return std::ranges::any_of(
      sources, [](const std::string& source) { return language_of(source) == Language::kCuda; });
}

bool Extension::needs_targets() const {
  const std::string added = env.get("NVCC_PREPEND_FLAGS") + ' ' + env.get("NVCC_APPEND_FLAGS");
  const auto words = split_fields(added);
  return has_cuda_source() && !names_targets(cuda_flags + Words(words.begin(), words.end()));
}

Words Extension::own_folders() const {
  Words folders = request.include_paths +
                  values_of(cflags + cuda_flags, {"-I", "-isystem", "-iquote", "-idirafter",
                                                  "--include-path", "--system-include"});
  for (const char* name : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"}) {
    const std::string list = env.get(name);
    for (const std::string_view folder : split_fields(list, ":")) folders.emplace_back(folder);
  }
  for (std::string& folder : folders) folder = join_path(cwd, folder);
  return folders;
}

Digest Extension::key() const {
  Hasher hasher;
  for (const Words* words :
       {&request.sources, &request.include_paths, &cflags, &cuda_flags, &ldflags}) {
    hasher.add_field(std::to_string(words->size()));
    for (const std::string& word : *words) hasher.add_field(word);
  }
  for (const std::string& source : request.sources) {
    if (exists(source) && !is_regular_file(source)) {
      throw Error("cannot read " + source + ": it is not a regular file");
    }
    hasher.add_field(read_file(source));
  }
  for (const auto& [name, text] : request.inline_sources) hasher.add_field(name).add_field(text);
  for (const std::string& source : sources) {
    if (is_in_build_directory(source)) hasher.add_field(source);
  }
  for (const bool choice : {request.with_torch.has_value(), request.with_torch.value_or(false),
                            request.with_cuda, request.is_standalone, settings.shortcuts}) {
    hasher.add_field(choice ? "1" : "0");
  }
  return hasher.add_field(request.python_abi)
      .add_field(settings_behind_result(settings, true))
      .finish();
}

Extension settle(const Request& request, const Settings& settings, const Environment& env,
                 const Store& store, Gpus& gpus) {
  Extension extension{request, settings, working_folder(request, env, store)};
  extension.env = env.with("PWD", extension.cwd);
  extension.sources = request.sources;
  for (const auto& [file, text] : request.inline_sources) {
    extension.sources.push_back(file_of_inline_source(request, file, store));
  }
  const auto expand = [&](std::string_view argument, const std::string& flags) {
    return expand_flags(argument, flags, extension.cwd, extension.env);
  };
  extension.cflags = expand("extra_cflags", request.cflags);
  extension.ldflags = expand("extra_ldflags", request.ldflags);
  extension.settings.arch.clear();
  extension.settings.lazy &= extension.has_cuda_source();
  if (extension.has_cuda_source()) {
    extension.cuda_flags = without_native(expand("extra_cuda_cflags", request.cuda_flags), gpus);
    if (!settings.arch.empty()) extension.settings.arch = resolved_arch(settings.arch, env, gpus);
  }
  extension.compilers = find_compilers(extension.sources, request.with_cuda, env);
  return extension;
}

}  // namespace cubake::load
