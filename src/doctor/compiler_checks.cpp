#include <fmt/format.h>

#include "doctor/checks.h"
#include "support/files.h"

namespace cubake::doctor {
namespace {

constexpr int kAnyGcc = 999;

std::optional<Version> cuda_of_torch(const Survey& survey) {
  return survey.torch ? survey.torch->cuda : std::nullopt;
}

Check check_toolkit(const Survey& survey, const Environment& env) {
  const std::optional<Version> wanted = cuda_of_torch(survey);
  const auto problem = [&](const std::string& detail) {
    return Check{"toolkit", Verdict::kProblem, detail,
                 get_toolkit(wanted, survey.toolkits, survey.python, env)};
  };
  if (survey.will_fetch) {
    return {"toolkit",
            Verdict::kWarning,
            fmt::format("none fits torch, so the first build that needs one will fetch CUDA {}",
                        wanted->text()),
            {"fetch it now", "cubake toolkit"}};
  }
  const ToolkitChoice& choice = survey.choice;
  if (!survey.toolkit) {
    if (choice.root.empty()) return problem("no nvcc: CUDA_HOME is not set, and PATH has none");
    const std::string place = choice.cause.starts_with("CUDA_")
                                  ? fmt::format("{} is {}, which", choice.cause, choice.root)
                                  : choice.root;
    return problem(place + (exists(choice.root + "/bin/nvcc") ? " has an nvcc that does not answer"
                                                              : " has no bin/nvcc"));
  }
  const Toolkit& toolkit = *survey.toolkit;
  std::string what =
      fmt::format("nvcc {} in {} ({}, from {})", toolkit.version.text(), toolkit.root,
                  toolkit.origin, choice.cause == "default" ? "the usual place" : choice.cause);
  if (wanted && wanted->major != toolkit.version.major) {
    return problem(fmt::format("{}, but torch was built for CUDA {}", what, wanted->text()));
  }
  if (wanted && *wanted != toolkit.version) what += ", close enough to torch's " + wanted->text();
  return {"toolkit", Verdict::kOk, what};
}

void add_other_toolkits(const Survey& survey, const Environment& env, Checks& checks) {
  const std::string on_path = real_path(program_on_path("nvcc", env)).value_or("");
  for (const Toolkit& other : survey.toolkits) {
    if (other.root == survey.choice.root) continue;
    const std::string what =
        fmt::format("nvcc {} in {} ({})", other.version.text(), other.root, other.origin);
    if (survey.toolkit && other.version != survey.toolkit->version &&
        on_path == real_path(other.nvcc()) && checks.front().verdict == Verdict::kOk) {
      checks.push_back({"toolkit", Verdict::kWarning,
                        what + " is first on PATH, so CMake and torch take different toolkits",
                        get_toolkit(survey.toolkit->version, survey.toolkits, survey.python, env)});
    } else {
      checks.push_back({"toolkit", Verdict::kOk, "also installed: " + what});
    }
  }
}

int oldest_gcc(const Survey& survey) {
  return survey.torch && survey.torch->standard == "c++20" ? 10 : survey.torch ? 9 : 7;
}

// With no toolkit yet, the one that torch needs.
std::optional<Toolkit> toolkit_to_serve(const Survey& survey) {
  const std::optional<Version> wanted = cuda_of_torch(survey);
  if ((survey.toolkit && !survey.will_fetch) || !wanted) return survey.toolkit;
  return Toolkit{.version = *wanted};
}

Check check_host_compiler(const Survey& survey, const Environment& env) {
  const std::optional<Toolkit> toolkit = toolkit_to_serve(survey);
  const bool is_waived = contains(env.get("NVCC_PREPEND_FLAGS") + env.get("NVCC_APPEND_FLAGS"),
                                  "-allow-unsupported-compiler");
  const int newest = toolkit && !is_waived ? toolkit->newest_gcc().value_or(kAnyGcc) : kAnyGcc;
  const auto problem = [&](const std::string& detail) {
    return Check{"compiler", Verdict::kProblem, detail, get_gcc(oldest_gcc(survey), newest, env)};
  };
  const auto describe = [&](const HostCompiler& compiler) {
    return fmt::format("{} {} at {}", compiler.is_clang ? "clang" : "gcc", compiler.version,
                       program_on_path(compiler.program, env));
  };
  for (const HostCompiler* compiler : {&survey.nvcc_host, &survey.cxx}) {
    if (compiler->version.empty()) {
      const bool is_there = !program_on_path(compiler->program, env).empty();
      Check check = problem(compiler->program + (is_there ? " does not answer" : " was not found"));
      if (env.get("CC").empty() && env.get("CXX").empty() && program_on_path("g++", env).empty()) {
        check.remedy = {"install it", system_install("g++", "gcc-c++", env)};
      }
      return check;
    }
    const int major = parse_version(compiler->version).value_or(Version{}).major;
    if (compiler->is_clang) continue;
    // torch holds the C++ compiler to the toolkit's bound as well.
    if (toolkit && major > newest && (compiler == &survey.nvcc_host || survey.torch)) {
      return problem(fmt::format("{} is too new for CUDA {}, which takes gcc {} at most",
                                 describe(*compiler), toolkit->version.text(), newest));
    }
    if (major < oldest_gcc(survey)) {
      return problem(fmt::format("{} is too old; {} needs gcc {} or newer", describe(*compiler),
                                 survey.torch ? "this torch" : "C++17", oldest_gcc(survey)));
    }
  }
  if (!survey.cxx_error.empty()) {
    return {"compiler",
            Verdict::kProblem,
            fmt::format("{} cannot compile C++: {}", describe(survey.cxx), survey.cxx_error),
            {"install it whole", system_install("g++", "gcc-c++", env)}};
  }
  std::string what = describe(survey.cxx);
  if (survey.nvcc_host.version != survey.cxx.version)
    what += "; nvcc uses " + describe(survey.nvcc_host);
  return {"compiler", Verdict::kOk, what};
}

Check check_trial(const Survey& survey, const Toolkit& toolkit, const Environment& env) {
  const std::string& error =
      survey.kernel_error.empty() ? survey.cudart_error : survey.kernel_error;
  if (error.empty()) return {"trial", Verdict::kOk, "a kernel compiles, and -lcudart links"};

  Check check{
      "trial", Verdict::kProblem,
      (survey.kernel_error.empty() ? "-lcudart does not link: " : "a kernel does not compile: ") +
          error,
      install_toolkit(toolkit.version, survey.python, env)};
  std::vector<Toolkit> others = survey.toolkits;
  // The folder above a stray link to nvcc is no toolkit, though the one that it leads to is.
  std::erase_if(others, [&](const Toolkit& other) { return other.root == toolkit.root; });
  if (survey.kernel_error.empty() && !link_cudart(toolkit).empty()) {
    check.remedy = {"give the library the name that linkers look for", link_cudart(toolkit)};
    if (!survey.torch) check.verdict = Verdict::kWarning;
  } else if (contains_any(error, {"unsupported GNU version", "unsupported clang", "cannot execute",
                                  "trying to exec"})) {
    check.remedy = get_gcc(oldest_gcc(survey), toolkit.newest_gcc().value_or(kAnyGcc), env);
  } else if (contains(error, "mathcalls.h")) {
    check.remedy.advice =
        "this toolkit is older than the C library; use a newer CUDA, and a torch for it";
    check.remedy.command.clear();
  } else if (toolkit.origin != "wheels") {
    check.remedy = get_toolkit(toolkit.version, others, survey.python, env);
  }
  return check;
}

// Those that torch's own CUDA headers include, as its C++ files are given them.
std::optional<Check> check_headers(const Survey& survey, const Toolkit& toolkit,
                                   const Environment& env) {
  const std::string search =
      join({toolkit.root + "/include", env.get("CPATH"), env.get("CPLUS_INCLUDE_PATH"),
            env.get("CUDA_INC_PATH"),
            survey.torch && survey.torch->knows_targets_folder ? toolkit.include_folder() : ""},
           ":");
  Words spare = {toolkit.include_folder()};
  for (const std::string& nvidia : survey.python ? survey.python->nvidia_folders : Words{}) {
    for (const std::string& part : list_folder(nvidia))
      spare.push_back(join_path(nvidia, part) + "/include");
  }
  Words missing;
  Words to_add;
  bool all_are_spare = true;
  for (const char* header : {"cuda_runtime.h", "cublas_v2.h", "cusparse.h", "cusolverDn.h"}) {
    const auto has_it = [&](std::string_view folder) { return exists(join_path(folder, header)); };
    if (std::ranges::any_of(split_fields(search, ":"), has_it)) continue;
    missing.emplace_back(header);
    const auto folder = std::ranges::find_if(spare, has_it);
    all_are_spare &= folder != spare.end();
    if (folder != spare.end() && std::ranges::count(to_add, *folder) == 0)
      to_add.push_back(*folder);
  }
  if (missing.empty()) return std::nullopt;
  return Check{"headers", Verdict::kWarning,
               fmt::format("{}/include lacks {}, which most torch extensions include", toolkit.root,
                           join(missing, ", ")),
               all_are_spare ? Remedy{"use the copies that are installed",
                                      fmt::format("export CPATH={}${{CPATH:+:$CPATH}}",
                                                  shell_join({join(to_add, ":")}))}
                             : install_toolkit(toolkit.version, survey.python, env)};
}

}  // namespace

Checks check_compilers(const Survey& survey, const Environment& env) {
  Checks checks = {check_toolkit(survey, env)};
  add_other_toolkits(survey, env, checks);
  checks.push_back(check_host_compiler(survey, env));
  // After another problem, a trial would only fail for it again.
  if (!survey.toolkit || checks.front().verdict != Verdict::kOk ||
      checks.back().verdict != Verdict::kOk) {
    return checks;
  }
  if (survey.made_trials) checks.push_back(check_trial(survey, *survey.toolkit, env));
  if (cuda_of_torch(survey) && checks.back().verdict == Verdict::kOk) {
    if (auto headers = check_headers(survey, *survey.toolkit, env)) checks.push_back(*headers);
  }
  return checks;
}

}  // namespace cubake::doctor
