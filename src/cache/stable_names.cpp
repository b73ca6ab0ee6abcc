#include "cache/stable_names.h"

#include <algorithm>
#include <cctype>

#include "support/files.h"

namespace cubake {
namespace {

using Side = std::string Root::*;

bool continues_name(char letter) {
  const auto byte = static_cast<unsigned char>(letter);
  return std::isalnum(byte) != 0 || byte >= 0x80 || contains("._-+@~", {&letter, 1});
}

// Whether a path can start after `before`, which may end in one of a compiler's colour codes.
bool path_can_follow(std::string_view before) {
  if (before.empty() || (!continues_name(before.back()) && before.back() != '/')) return true;
  if (before.back() != 'K' && before.back() != 'm') return false;
  const size_t start = before.substr(0, before.size() - 1).find_last_not_of("0123456789;");
  return start != std::string_view::npos && before.substr(0, start + 1).ends_with("\x1b[");
}

std::string translate_path(std::string_view path, const std::vector<Root>& roots, Side from,
                           Side to) {
  for (const Root& root : roots) {
    if (is_inside(path, root.*from))
      return std::string(root.*to).append(path.substr((root.*from).size()));
  }
  return std::string(path);
}

std::string translate_text(std::string_view text, const std::vector<Root>& roots, Side from,
                           Side to) {
  std::string result;
  size_t done = 0;
  for (size_t at = text.find('/'); at != std::string_view::npos; at = text.find('/', at + 1)) {
    if (at < done || !path_can_follow(text.substr(0, at))) continue;
    for (const Root& root : roots) {
      const size_t end = at + (root.*from).size();
      if (!text.substr(at).starts_with(root.*from)) continue;
      if (end < text.size() && continues_name(text[end])) continue;
      result.append(text, done, at - done).append(root.*to);
      done = end;
      break;
    }
  }
  return result.append(text, done);
}

// Where the name starts in `# 1 "name"`, `#line 1 "name"` or `.file 1 "name"`.
size_t start_of_marked_name(std::string_view line) {
  for (const std::string_view word : {"# ", "#line ", "\t.file"}) {
    if (!line.starts_with(word)) continue;
    const size_t quote = line.find_first_not_of("0123456789 \t", word.size());
    if (quote != std::string_view::npos && quote > word.size() && line[quote] == '"') {
      return quote + 1;
    }
  }
  return std::string_view::npos;
}

}  // namespace

StableNames::StableNames(std::vector<Root> roots, const std::string& work_folder)
    : roots_(std::move(roots)), work_{work_folder, kStableWorkFolder} {
  std::stable_sort(roots_.begin(), roots_.end(),
                   [](const Root& a, const Root& b) { return a.real.size() > b.real.size(); });
  all_ = roots_;
  all_.insert(all_.begin(), work_);
}

const Root* StableNames::root_of(std::string_view path) const {
  const auto root =
      std::ranges::find_if(roots_, [&](const Root& one) { return is_inside(path, one.real); });
  return root == roots_.end() ? nullptr : &*root;
}

std::string StableNames::embedded_path(std::string_view path) const {
  const Root* root = is_inside(path, work_.real) ? nullptr : root_of(path);
  return root != nullptr && root->stays_real() ? std::string(path) : stable_path(path);
}

std::string StableNames::recorded_path(std::string_view path) const {
  const Root* root = root_of(path);
  return root != nullptr && root == checkout() ? stable_path(path) : embedded_path(path);
}

const Root* StableNames::checkout() const {
  const auto root = std::ranges::find(roots_, RootKind::kCheckout, &Root::kind);
  return root == roots_.end() ? nullptr : &*root;
}

std::string StableNames::stable_path(std::string_view path) const {
  return translate_path(path, all_, &Root::real, &Root::stable);
}

std::string StableNames::real_path(std::string_view path) const {
  return translate_path(path, all_, &Root::stable, &Root::real);
}

std::string StableNames::stable_text(std::string_view text) const {
  return translate_text(text, all_, &Root::real, &Root::stable);
}

std::string StableNames::real_text(std::string_view text) const {
  return translate_text(text, all_, &Root::stable, &Root::real);
}

std::string StableNames::stable_argument(std::string_view word) const {
  const size_t start = start_of_search_path(word);
  if (start == std::string_view::npos) return std::string(word);
  const size_t end = std::min(word.find('=', start), word.size());
  return std::string(word.substr(0, start))
      .append(stable_path(word.substr(start, end - start)))
      .append(word.substr(end));
}

std::string StableNames::stable_markers(std::string_view text) const {
  std::string result;
  result.reserve(text.size());
  size_t done = 0;
  for (size_t at = 0; at < text.size();) {
    const std::string_view line = text.substr(at, text.find('\n', at) - at);
    if (const size_t start = start_of_marked_name(line); start != std::string_view::npos) {
      const std::string_view name = line.substr(start, line.find('"', start) - start);
      result.append(text, done, at + start - done).append(embedded_path(name));
      done = at + start + name.size();
    }
    at += line.size() + 1;
  }
  result.append(text, done);
  return result;
}

size_t start_of_search_path(std::string_view word) {
  const size_t slash = word.find('/');
  std::string_view option = word.substr(0, slash);
  if (option.ends_with('=')) option.remove_suffix(1);
  const bool names_a_place = is_one_of(option, {"",
                                                "-I",
                                                "-L",
                                                "-B",
                                                "-isystem",
                                                "-iquote",
                                                "-idirafter",
                                                "-include",
                                                "-imacros",
                                                "--sysroot",
                                                "-MT",
                                                "-MQ",
                                                "-ccbin",
                                                "--compiler-bindir",
                                                "--include-path",
                                                "--system-include",
                                                "--pre-include",
                                                "--dependency-target-name",
                                                "-ffile-prefix-map",
                                                "-fdebug-prefix-map",
                                                "-fmacro-prefix-map"});
  return names_a_place ? slash : std::string_view::npos;
}

}  // namespace cubake
