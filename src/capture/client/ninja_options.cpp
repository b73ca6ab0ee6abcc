#include "capture/client/ninja_options.h"

namespace cubake {
namespace {

void read_ninja_option(char letter, std::string_view value, NinjaCall& call) {
  if (letter == 'j') call.jobs = parse_number<unsigned>(value).value_or(0);
  if (letter == 'C') call.folder = value;
  if (letter == 'f') call.manifest = value;
  if (letter == 'k') call.keep_going = value != "1";
  if (letter == 'l' || (letter == 'k' && !is_one_of(value, {"0", "1"}))) {
    call.has_other_limit = true;
  }
}

}  // namespace

std::optional<NinjaCall> read_ninja_call(const Words& argv) {
  if (argv.empty()) return std::nullopt;
  NinjaCall call;
  for (size_t end = 1; end < argv.size() && argv[end] != "--"; ++end) {
    const std::string_view word = argv[end];
    if (is_one_of(word, {"--version", "--help"})) return std::nullopt;
    if (word == "--status" && ++end == argv.size()) return std::nullopt;
    if (!word.starts_with('-')) continue;
    const bool is_long = word.starts_with("--");
    call.has_other_limit |= is_long && !starts_with_any(word, {"--verbose", "--quiet", "--status"});
    for (size_t i = 1; i < word.size() && !is_long; ++i) {
      const std::string_view letter = word.substr(i, 1);
      if (contains("tnh", letter)) return std::nullopt;
      if (!contains("Cdfjklw", letter)) {
        call.has_other_limit |= letter != "v";
        continue;
      }
      std::string_view value = word.substr(i + 1);
      if (value.empty()) {
        if (++end == argv.size()) return std::nullopt;
        value = argv[end];
      }
      read_ninja_option(letter[0], value, call);
      break;
    }
    call.after_options = end + 1;
  }
  return call;
}

// The last -j counts, but under POSIXLY_CORRECT none may follow a target.
Words with_ninja_jobs(Words argv, const NinjaCall& call, unsigned jobs) {
  argv.insert(argv.begin() + call.after_options, "-j" + std::to_string(jobs));
  return argv;
}

bool offers_jobserver(const Environment& env) {
  return contains(env.get("MAKEFLAGS"), "--jobserver-");
}

}  // namespace cubake
