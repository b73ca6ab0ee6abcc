#include "config/options.h"

#include <cctype>

#include "gpu/target.h"
#include "support/error.h"
#include "support/text.h"

namespace cubake {
namespace {

constexpr unsigned kMaxJobs = 4096;

bool read_switch(std::string_view value) {
  const std::string word = to_lower(trim(value));
  if (is_one_of(word, {"1", "true", "yes", "on"})) return true;
  if (is_one_of(word, {"0", "false", "no", "off"})) return false;
  throw Error("true or false");
}

Bytes read_size(std::string_view value) {
  const auto size = parse_size(value);
  if (!size || *size < kMiB) throw Error("a size of at least 1M, such as 800M or 24G");
  return *size;
}

std::string read_path(std::string_view value) {
  if (value.empty()) throw Error("a path");
  return std::string(value);
}

void apply_jobs(Settings& settings, std::string_view value) {
  const auto jobs = parse_number<unsigned>(trim(value));
  if (!jobs || *jobs == 0 || *jobs > kMaxJobs) throw Error("a whole number from 1 to 4096");
  settings.jobs = jobs;
  settings.jobs_from_max_jobs = false;
}

// It is checked here, where an error can name the flag, the variable or the file.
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

using Value = std::string_view;

constexpr Option kOptions[] = {
    {"jobs", "N", "steps at once (default: your MAX_JOBS, else all CPUs)", apply_jobs, 'j'},
    {"memory", "SIZE", "budget for all steps together (default: what is free)",
     [](Settings& s, Value v) { s.memory = read_size(v); }},
    {"arch", "LIST", "keep only the targets that these GPUs need, or native", apply_arch},
    {"cache-dir", "DIR", "where results are kept (default: ~/.cache/cubake)",
     [](Settings& s, Value v) { s.cache_dir = read_path(v); }},
    {"cache-size", "SIZE", "the cache's limit (default: 20G)",
     [](Settings& s, Value v) { s.cache_size = read_size(v); }},
    {"no-cache", "", "neither read nor keep results",
     [](Settings& s, Value v) { s.cache = !read_switch(v); }},
    {"remote-cache", "URL", "a shared cache: file://, http(s):// or s3://",
     [](Settings& s, Value v) { s.remote_cache = trim(v); }},
    {"remote-read-only", "", "upload nothing to it",
     [](Settings& s, Value v) { s.remote_read_only = read_switch(v); }},
    {"exact-paths", "", "embed real paths, at the price of hits across folders",
     [](Settings& s, Value v) { s.exact_paths = read_switch(v); }},
    {"no-shortcuts", "", "give the compilers their full input",
     [](Settings& s, Value v) { s.shortcuts = !read_switch(v); }},
    {"verify", "", "also run each plain command, and fail on any difference",
     [](Settings& s, Value v) { s.verify = read_switch(v); }},
    {"cluster", "KIND", "ray: also run heavy steps on your Ray cluster", apply_cluster},
    {"summary", "FILE", "write the build's totals as JSON",
     [](Settings& s, Value v) { s.summary = read_path(v); }},
    {"debug", "DIR", "keep each step's command, messages, files, cache key and decisions",
     [](Settings& s, Value v) { s.debug_dir = read_path(v); }},
    {"quiet", "", "no progress and no closing lines",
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
