#include "config/options.h"

#include <cctype>

#include "config/values.h"
#include "gpu/target.h"
#include "support/error.h"
#include "support/text.h"

namespace cubake {
namespace {

constexpr unsigned kMaxJobs = 4096;

void apply_jobs(Settings& settings, std::string_view value) {
  settings.jobs = read_count(value, kMaxJobs);
  settings.jobs_from_max_jobs = false;
}

// The list is checked this early because here an error can name the flag, the variable or the file.
void apply_arch(Settings& settings, std::string_view value) try {
  const auto items = split_fields(value, " \t\r\n,;");
  if (items.empty() && !trim(value).empty()) throw Error("it names no GPU");
  for (const std::string_view item : items) {
    if (to_lower(item) != "native") parse_target_list(item);
  }
  settings.arch = trim(value);
} catch (const Error& error) {
  throw Error(std::string("a list of GPUs: ") + error.what());
}

void apply_cluster(Settings& settings, std::string_view value) {
  const std::string kind = to_lower(trim(value));
  if (!is_one_of(kind, {"ray", "none"})) throw Error("ray or none");
  settings.cluster = kind == "none" ? "" : kind;
}

void apply_toolkit(Settings& settings, std::string_view value) {
  const std::string word = to_lower(trim(value));
  settings.toolkit = word.empty()                             ? "auto"
                     : is_one_of(word, {"auto", "installed"}) ? word
                                                              : read_path(value);
}

using Value = std::string_view;

constexpr Option kOptions[] = {
    {"jobs", "N", "how many steps run at once", "your MAX_JOBS, else all CPUs", apply_jobs, 'j'},
    {"memory", "SIZE", "the memory budget for all steps together", "what is free",
     [](Settings& s, Value v) { s.memory = read_size(v); }},
    {"arch", "LIST", "keep only the targets that these GPUs need, or native", "every target",
     apply_arch},
    {"lazy", "", "compile each kernel when it is first launched", "",
     [](Settings& s, Value v) { s.lazy = read_switch(v); }},
    {"toolkit", "WHICH",
     "auto may fetch a CUDA toolkit, installed never does, and a path names one", "auto",
     apply_toolkit},
    {"cache-dir", "DIR", "where results are kept", "~/.cache/cubake",
     [](Settings& s, Value v) { s.cache_dir = read_path(v); }},
    {"cache-size", "SIZE", "the size limit of the cache", "20G",
     [](Settings& s, Value v) { s.cache_size = read_size(v); }},
    {"no-cache", "", "neither read nor keep results", "",
     [](Settings& s, Value v) { s.cache = !read_switch(v); }},
    {"remote-cache", "URL", "use a shared cache at file://, http(s):// or s3://", "",
     [](Settings& s, Value v) { s.remote_cache = trim(v); }},
    {"remote-read-only", "", "upload nothing to the shared cache", "",
     [](Settings& s, Value v) { s.remote_read_only = read_switch(v); }},
    {"base-dir", "DIR", "give the paths under DIR relative names, so that checkouts share results",
     "", [](Settings& s, Value v) { s.base_dir = read_path(v); }},
    {"exact-paths", "", "embed real paths, at the price of hits across folders", "",
     [](Settings& s, Value v) { s.exact_paths = read_switch(v); }},
    {"no-shortcuts", "", "give the compilers their full input", "",
     [](Settings& s, Value v) { s.shortcuts = !read_switch(v); }},
    {"verify", "", "also run each plain command, and fail on any difference", "",
     [](Settings& s, Value v) { s.verify = read_switch(v); }},
    {"cluster", "KIND", "with ray, also run heavy steps on your Ray cluster", "none",
     apply_cluster},
    {"summary", "FILE", "write the build's totals as JSON", "",
     [](Settings& s, Value v) { s.summary = read_path(v); }},
    {"compile-commands", "FILE", "add each compile to this compile_commands.json, for clangd", "",
     [](Settings& s, Value v) { s.compile_commands = read_path(v); }},
    {"debug", "DIR", "keep each step's command, messages, files, cache key and decisions", "",
     [](Settings& s, Value v) { s.debug_dir = read_path(v); }},
    {"quiet", "", "print no progress and no closing lines", "",
     [](Settings& s, Value v) { s.quiet = read_switch(v); }, 'q'},
};

}  // namespace

std::string Option::variable() const {
  std::string text = "CUBAKE_" + replace_all(name, "-", "_");
  for (char& c : text) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
  return text;
}

std::span<const Option> all_options() { return kOptions; }

const Option* find_option(std::string_view name) {
  const std::string wanted = replace_all(to_lower(name), "_", "-");
  for (const Option& option : kOptions) {
    if (option.name == wanted) return &option;
  }
  return nullptr;
}

}  // namespace cubake
