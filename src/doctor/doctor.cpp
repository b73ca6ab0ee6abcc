#include "doctor/doctor.h"

#include <fmt/format.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "cache/cache_folder.h"
#include "doctor/checks.h"
#include "supply/supply.h"
#include "support/error.h"
#include "support/fd.h"
#include "support/redact.h"
#include "support/table.h"
#include "support/terminal.h"
#include "system/limits.h"
#include "system/scratch.h"

namespace cubake::doctor {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kDoctorVersion = 1;

std::string_view name_of(Verdict verdict) {
  return verdict == Verdict::kOk ? "ok" : verdict == Verdict::kWarning ? "warning" : "problem";
}

size_t count_of(Verdict verdict, const Checks& checks) {
  return std::ranges::count(checks, verdict, &Check::verdict);
}

std::string scratch_or_nothing(const Settings& settings, const Environment& env) {
  prepare_cache_folder(settings, env);  // It is the last place to be tried.
  try {
    return choose_scratch_parent(env, settings.cache_dir);
  } catch (const Error&) {
    return "";  // The check of scratch space says why.
  }
}

Checks all_checks(const Survey& survey, const Settings& settings, const Environment& env) {
  const Redactor redactor(env);
  Checks all;
  for (const Checks& part :
       {check_python(survey, env), check_compilers(survey, env), check_gpus(survey, env),
        check_packages(survey, env), check_machine(settings, env)}) {
    all.insert(all.end(), part.begin(), part.end());
  }
  for (Check& check : all) {
    for (std::string* text : {&check.detail, &check.remedy.advice, &check.remedy.command}) {
      *text = printable(redactor.text(*text));
    }
  }
  return all;
}

std::string as_text(const Checks& checks, const Environment& env) {
  constexpr size_t kLabel = 18;
  const auto size = terminal_size(STDOUT_FILENO);
  const size_t width = size ? size->columns : std::string::npos;
  const bool is_narrow = width < 60;
  const std::string indent(is_narrow ? 2 : kLabel, ' ');
  const auto wrapped = [&](const std::string& text) {
    return join(wrap_text(text, std::max<size_t>(width, 12) - indent.size()), "\n" + indent) + "\n";
  };
  std::string text;
  for (const Check& check : checks) {
    std::string verdict = fmt::format("{:<7}", name_of(check.verdict));
    if (takes_colour(STDOUT_FILENO, env)) {
      constexpr const char* kColours[] = {"32", "33", "1;31"};
      verdict = fmt::format("\x1b[{}m{}\x1b[m", kColours[static_cast<int>(check.verdict)], verdict);
    }
    text += is_narrow ? fmt::format("{} {}\n{}", verdict, check.topic, indent)
                      : fmt::format("{}  {:<9}", verdict, check.topic);
    text += wrapped(check.detail);
    const Remedy& remedy = check.remedy;
    if (remedy.advice.empty()) continue;
    text += indent + wrapped("fix: " + remedy.advice + (remedy.command.empty() ? "" : ":"));
    // Not wrapped, so that it can be copied.
    if (!remedy.command.empty()) text += indent + "  " + remedy.command + "\n";
  }
  const size_t problems = count_of(Verdict::kProblem, checks);
  const size_t warnings = count_of(Verdict::kWarning, checks);
  if (problems > 0) return text + fmt::format("\nNot ready: {}.\n", counted(problems, "problem"));
  return text + (warnings > 0 ? fmt::format("\nReady, with {}.\n", counted(warnings, "warning"))
                              : "\nReady.\n");
}

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(printable(text)); }

std::string as_json(const Checks& checks, const Survey& survey) {
  Json json = {{"version", kDoctorVersion}, {"ok", count_of(Verdict::kProblem, checks) == 0}};
  for (const Check& check : checks) {
    json["checks"].push_back({{"topic", check.topic},
                              {"status", name_of(check.verdict)},
                              {"detail", check.detail},
                              {"advice", text_or_null(check.remedy.advice)},
                              {"fix", text_or_null(check.remedy.command)}});
  }
  json["toolkits"] = Json::array();
  for (const Toolkit& toolkit : survey.toolkits) {
    json["toolkits"].push_back({{"root", printable(toolkit.root)},
                                {"version", toolkit.version.text()},
                                {"origin", toolkit.origin},
                                {"chosen", toolkit.root == survey.choice.root}});
  }
  json["python"] = text_or_null(survey.python ? survey.python->program : "");
  json["torch"] = text_or_null(survey.torch ? survey.torch->version : "");
  json["torch_cuda"] =
      text_or_null(survey.torch && survey.torch->cuda ? survey.torch->cuda->text() : "");
  json["driver"] = text_or_null(survey.driver.version);
  json["gpus"] = Json::array();
  for (const ListedTarget& gpu : survey.driver.visible)
    json["gpus"].push_back(format_target_list({gpu}));
  return json.dump(2) + "\n";
}

}  // namespace
}  // namespace cubake::doctor

namespace cubake {

int doctor_command(const Settings& settings, bool json) {
  using namespace doctor;
  ::signal(SIGCHLD, SIG_DFL);  // If it were ignored, no tool's exit status could be read.
  Environment env =
      with_projects_python(supply::with_named_toolkit(settings, Environment::current()));
  const Survey survey = take_survey(settings, env, scratch_or_nothing(settings, env));
  const Checks checks = all_checks(survey, settings, env);
  const std::string text = json ? as_json(checks, survey) : as_text(checks, env);
  if (!write_all(STDOUT_FILENO, text) && errno != EPIPE) throw system_error("cannot print");
  return count_of(Verdict::kProblem, checks) > 0 ? 1 : 0;
}

}  // namespace cubake
