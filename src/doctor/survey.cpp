#include "doctor/survey.h"

#include <future>

#include "report/first_error.h"
#include "supply/supply.h"
#include "support/files.h"
#include "toolchain/host_compilers.h"

namespace cubake::doctor {
namespace {

// It goes through the preprocessor, cicc and ptxas. torch's headers need <nv/target>, which
// NVIDIA's nvcc wheel does not bring along.
constexpr std::string_view kKernel = R"(#if __CUDACC_VER_MAJOR__ >= 12
#include <nv/target>
#endif
__global__ void kernel(int* out) { *out = 1; }
)";

// In a thread of its own, or at `get` if the process limit allows none.
template <typename Work>
auto meanwhile(Work work) {
  return std::async(std::launch::async | std::launch::deferred, std::move(work));
}

std::string error_of(const Words& argv, const Environment& env) {
  const Outcome outcome = ask(argv, env);
  if (outcome.status.ok()) return "";
  const std::string output = strip_escapes(outcome.err + outcome.out);
  const std::string_view error = trim(first_error_line(output));
  if (!error.empty()) return std::string(error);
  return "it ended with status " + std::to_string(outcome.status.shell_code());
}

HostCompiler examine_compiler(const std::string& program, const Environment& env) {
  return {program, compiler_version(program, env), is_clang(program, env)};
}

// torch hands CC to nvcc whole, even if it is `ccache gcc`.
Words torchs_host_option(const Environment& env) {
  const std::string cc = env.get("CC");
  return cc.empty() ? Words{} : Words{"-ccbin", cc};
}

std::string cxx_program(const Environment& env) {
  const std::string cxx = env.get("CXX");
  for (const std::string_view word : split_fields(cxx)) {
    if (!is_one_of(base_name(word), {"ccache", "sccache", "cubake"})) return std::string(word);
  }
  return "c++";
}

void try_the_tools(Survey& survey, const Environment& outer, const std::string& scratch) {
  const TemporaryFolder folder(scratch);
  const Environment env = outer.with("TMPDIR", folder.path());
  write_file(folder / "trial.cu", kKernel);
  write_file(folder / "trial.cpp", "#include <cstddef>\nint f() { return 0; }\n");
  const bool has_standard = survey.torch && !survey.torch->standard.empty();
  const std::string standard = "-std=" + (has_standard ? survey.torch->standard : "c++17");

  auto kernel = meanwhile([&] {
    if (!survey.toolkit) return std::string();
    Words argv = torchs_host_option(env);
    argv.insert(argv.begin(), {survey.toolkit->nvcc(), "-cubin", standard, folder / "trial.cu",
                               "-o", folder / "trial.cubin"});
    return error_of(argv, env);
  });
  const std::string& cxx = survey.cxx.program;
  survey.cxx_error =
      error_of({cxx, standard, "-fPIC", "-c", folder / "trial.cpp", "-o", folder / "trial.o"}, env);
  if (survey.toolkit && survey.cxx_error.empty()) {
    survey.cudart_error = error_of({cxx, "-shared", folder / "trial.o", "-o", folder / "trial.so",
                                    "-L" + survey.toolkit->library_folder(), "-lcudart"},
                                   env);
  }
  survey.kernel_error = kernel.get();
  survey.made_trials = true;
}

}  // namespace

Survey take_survey(const Settings& settings, Environment& env, const std::string& scratch) {
  auto driver = meanwhile([env] { return ask_driver(env); });
  auto cxx = meanwhile([env] { return examine_compiler(cxx_program(env), env); });
  Survey survey{.python = find_python(env), .choice = chosen_toolkit(env)};
  if (survey.python) survey.torch = survey.python->torch;
  if (survey.torch && survey.torch->cuda && !supply::has_users_toolkit(env)) {
    const auto fitting = supply::find_fitting(*survey.torch->cuda, *survey.python, env);
    survey.will_fetch = !fitting && supply::may_fetch(*survey.torch->cuda, settings);
    if (fitting && fitting->root != survey.choice.root) {
      env = supply::using_toolkit(*fitting, env);
      survey.choice = {fitting->root, "cubake's search for one that fits torch"};
    }
  }
  survey.toolkits = find_toolkits(env, survey.python);
  if (!survey.toolkits.empty() && survey.toolkits.front().root == survey.choice.root) {
    survey.toolkit = survey.toolkits.front();
    const std::string list = ask({survey.toolkit->nvcc(), "--list-gpu-code"}, env).out;
    for (const std::string_view name : split_fields(list)) {
      if (name.starts_with("sm_")) survey.nvcc_targets.emplace_back(name.substr(3));
    }
  }
  survey.nvcc_host = examine_compiler(nvcc_host_compiler(torchs_host_option(env), env), env);
  survey.cxx = cxx.get();
  if (!scratch.empty()) try_the_tools(survey, env, scratch);
  survey.driver = driver.get();
  return survey;
}

}  // namespace cubake::doctor
