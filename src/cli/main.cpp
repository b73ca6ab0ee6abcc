#include <fmt/format.h>

#include "cache/cache.h"
#include "cli/help.h"
#include "config/invocation.h"
#include "doctor/doctor.h"
#include "launch/launch.h"
#include "report/reporter.h"
#include "support/error.h"
#include "support/fd.h"
#include "support/installation.h"

namespace cubake {
namespace {

constexpr int kUsageError = 2;

int print(std::string_view text) { return write_all(STDOUT_FILENO, text) ? 0 : 1; }

int run(const Words& arguments) {
  const Environment env = Environment::current();
  const auto [settings, words, is_plain] = read_invocation(arguments, env);
  if (words.empty()) throw Error("no command was given; `cubake --help` has examples");
  if (is_plain) return launch(settings, words, env);

  const std::string& name = words.front();
  const Words rest(words.begin() + 1, words.end());
  if (is_one_of(name, {"help", "-h", "--help"})) return print(help_text());
  if (name == "--version") return print(fmt::format("cubake {}\n", version()));
  if (name == "completion") return print(completion_script(rest.size() == 1 ? rest[0] : ""));
  if (name == "cache") return cache_command(settings, rest);
  if (name == "doctor") return doctor_command(settings, rest);
  if (name == "report") return report_command(settings, rest);
  if (name == "watch")
    throw Error("'watch' is a reserved word; `cubake -- watch` runs the program");
  return launch(settings, words, env);
}

}  // namespace
}  // namespace cubake

int main(int argc, char** argv) {
  using namespace cubake;
  try {
    return run(Words(argv + std::min(argc, 1), argv + argc));
  } catch (const std::exception& error) {
    complain(error.what());
    return kUsageError;
  }
}
