#include "shortcut/precompiled_header/pragmas.h"

#include "support/text.h"

namespace cubake {

Pragmas::Pragmas(std::string_view text) : levels_(1) {
  std::string_view file;
  size_t number = 0;
  bool is_skipped = false;  // cudafe++ keeps device code under `#if 0`.
  for (const std::string_view line : split(text, '\n')) {
    ++number;
    if (line == "#if 0" || line == "#endif") is_skipped = line != "#endif";
    if (is_skipped || line.empty()) continue;
    if (line.starts_with("# ")) {
      number = parse_number<size_t>(line.substr(2, line.find(' ', 2) - 2)).value_or(1) - 1;
      const size_t quote = line.find('"');
      if (quote == std::string_view::npos) continue;
      file = line.substr(quote + 1, line.rfind('"') - quote - 1);
      open_region_ = nullptr;
    } else if (line.starts_with("#pragma")) {
      std::vector<std::string_view> words = split_fields(line.substr(7), " \t(),\"");
      words.resize(4);
      if (words[0] == "GCC" && words[1] == "diagnostic") read_diagnostic(line, words);
    } else {
      note_code(file, number);
    }
  }
  open_region_ = nullptr;
}

void Pragmas::read_diagnostic(std::string_view line, const std::vector<std::string_view>& words) {
  open_region_ = nullptr;
  if (words[2] == "pop") {
    levels_.pop_back();
    if (levels_.empty()) levels_.emplace_back();
    return;
  }
  if (words[2] == "push") levels_.push_back({"", levels_.back().ignored});
  Level& level = levels_.back();
  level.lines.append(line) += '\n';
  if (words[2] == "ignored") {
    level.ignored.emplace(words[3]);
  } else {
    level.ignored.erase(std::string(words[3]));
  }
}

void Pragmas::note_code(std::string_view file, size_t line) {
  const Options& ignored = levels_.back().ignored;
  if (ignored.empty()) return;
  if (open_region_ == nullptr) {
    open_region_ = &regions_[std::string(file)].emplace_back(Region{line, line, ignored});
  }
  open_region_->first_line = std::min(open_region_->first_line, line);
  open_region_->last_line = std::max(open_region_->last_line, line);
}

std::string Pragmas::to_repeat() const {
  std::string lines;
  for (const Level& level : levels_) lines += level.lines;
  return lines;
}

bool Pragmas::silences(std::string_view option, std::string_view file, size_t line) const {
  const auto regions = regions_.find(file);
  return regions != regions_.end() &&
         std::any_of(regions->second.begin(), regions->second.end(), [&](const Region& region) {
           return region.first_line <= line && line <= region.last_line &&
                  region.ignored.contains(option);
         });
}

}  // namespace cubake
