#include "shortcut/preamble/cuts.h"

namespace cubake {
namespace {

// cudafe++ writes this before the marker of a kernel template.
std::string_view without_lead_of_template(std::string_view start) {
  constexpr std::string_view kLead =
      "#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Wunused-parameter\"";
  const std::string_view code = start.substr(0, start.find_last_not_of(" \n") + 1);
  return code.ends_with(kLead) ? code.substr(0, code.size() - kLead.size()) : start;
}

// cudafe++ adds the namespace aliases that a header needs to the last line of the one before.
size_t end_before_aliases(std::string_view start) {
  constexpr std::string_view kBlank = " \n";
  const size_t last_line = start.rfind('\n', start.find_last_not_of(kBlank)) + 1;
  const size_t alias = start.find("namespace __T", last_line);
  if (start.find_first_of("{}", alias) == std::string_view::npos) start = start.substr(0, alias);
  return start.find_last_not_of(kBlank) + 1;
}

}  // namespace

std::vector<size_t> sizes_of_starts(const Preamble& preamble, const PreprocessedText& text) {
  std::vector<size_t> sizes{0};
  for (const PreambleItem& item : preamble) sizes.push_back(text.end_of(item.place));
  return sizes;
}

size_t length_to_keep(const std::vector<size_t>& sizes) {
  const auto is_nearly_all = [&](size_t size) { return size >= sizes.back() / 10 * 9; };
  return std::find_if(sizes.begin(), sizes.end(), is_nearly_all) - sizes.begin();
}

// cudafe++ keeps no trace of includes, so the cut is at the first marker of a later file.
size_t cut_in_host_text(std::string_view host_text, const PreprocessedText& text,
                        const PreprocessedText::Place& place) {
  const std::set<std::string_view> earlier = text.files_before(place);
  size_t cut = 0;
  bool in_headers = false;  // What cudafe++ adds at the top is marked as the source's.
  for_each_line_marker(host_text, [&](const LineMarker& marker) {
    const bool is_later =
        !earlier.contains(marker.quoted) && !marker.quoted.starts_with("nvcc_internal_");
    if (is_later && in_headers && cut == 0) cut = marker.line.data() - host_text.data();
    in_headers |= !is_later;
  });
  return end_before_aliases(without_lead_of_template(host_text.substr(0, cut)));
}

}  // namespace cubake
