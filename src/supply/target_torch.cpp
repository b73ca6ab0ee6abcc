#include "supply/target_torch.h"

#include "supply/requirement_files.h"
#include "supply/uv_project.h"
#include "support/files.h"
#include "support/process.h"

namespace cubake::supply {
namespace {

std::string python_of_pip(const RunningInstaller& installer) {
  std::string program = join_path(installer.folder, installer.command.program);
  if (!base_name(program).starts_with("pip")) return program;
  const std::string script = try_read_file(program, kMiB).value_or("");
  const std::string_view interpreter = text_after(script, "#!", " \n");
  // If the Python's path is long, the script starts with a shell's line.
  return base_name(interpreter).starts_with("python") ? std::string(interpreter)
                                                      : folder_of(program) + "/python3";
}

std::string python_of_uv(const RunningInstaller& installer) {
  const Command& uv = installer.command;
  if (is_project_command(installer)) return python_of_project(installer);
  if (!installer.has("pip") || (!installer.has("install") && !installer.has("sync"))) return "";
  Words requests = installer.values_of({"--python", "-p"});
  if (requests.empty() && !uv.env.get("UV_PYTHON").empty()) requests = {uv.env.get("UV_PYTHON")};
  Words argv = Words{"uv", "python", "find", "--no-project"} + requests;
  if (installer.has("--system")) argv.emplace_back("--system");
  return std::string(trim(run_captured({uv.program, argv, installer.folder, uv.env}).out));
}

}  // namespace

std::optional<Python> target_of(const RunningInstaller& installer) {
  if (!installer.values_of({"--target", "-t", "--prefix", "--root"}).empty()) return std::nullopt;
  for (const char* name : {"PIP_TARGET", "PIP_PREFIX", "PIP_ROOT"}) {
    if (!installer.is_uv && !installer.command.env.get(name).empty()) return std::nullopt;
  }
  const std::string program = installer.is_uv ? python_of_uv(installer) : python_of_pip(installer);
  return program.empty() ? std::nullopt : examine_python(program, installer.command.env);
}

std::string requirement_on_torch(std::string_view line) {
  constexpr std::string_view kName = "torch";
  for (const std::string_view end : {" #", " --", "\\"}) line = line.substr(0, line.find(end));
  line = trim(line);
  const std::string lower = to_lower(line);
  const bool is_torch = lower == kName || (lower.starts_with(kName) &&
                                           contains(" =<>!~;[(@", lower.substr(kName.size(), 1)));
  return is_torch ? std::string(line) : "";
}

Words torch_wanted_by(const RunningInstaller& installer) {
  Words wanted;
  const auto add_from = [&](std::string_view text) {
    for (const std::string_view line : split(text, '\n')) {
      if (auto torch = requirement_on_torch(line); !torch.empty()) wanted.push_back(torch);
    }
  };
  for (const std::string& word :
       installer.operands() + read_requirement_files(installer).requirements)
    add_from(word);
  if (wanted.empty() && is_project_command(installer)) add_from(locked_requirements(installer));
  return wanted;
}

bool upgrades_torch(const RunningInstaller& installer) {
  const bool is_named = std::ranges::any_of(
      installer.operands(), [](auto& word) { return !requirement_on_torch(word).empty(); });
  const bool reaches_it = is_named || !installer.has("--no-deps");
  // pip upgrades only what it is told to, and uv all that it can.
  const bool upgrades =
      (installer.has("-U") || installer.has("--upgrade")) && (is_named || installer.is_uv);
  return !is_project_command(installer) && reaches_it &&
         (upgrades || installer.has("--force-reinstall") || installer.has("--ignore-installed") ||
          (installer.is_uv && installer.has("--reinstall")));
}

}  // namespace cubake::supply
