// Every subcommand, once. To add one, write a function like those here and list it in root_command.
// The options that are settings are in config/options.cpp.

#include "cli/commands.h"

#include <unistd.h>

#include <memory>

#include "background/commands.h"
#include "cache/archive_commands.h"
#include "cache/cache_command.h"
#include "cache/cache_folder.h"
#include "cli/completion.h"
#include "cli/help.h"
#include "cli/reference.h"
#include "config/options.h"
#include "config/values.h"
#include "doctor/doctor.h"
#include "lazy/command/commands.h"
#include "report/report_command.h"
#include "supply/toolkit_command.h"
#include "support/error.h"
#include "support/fd.h"
#include "watch/watch_command.h"

namespace cubake::cli {
namespace {

using Value = std::string_view;

constexpr unsigned kMostCores = 65536;
constexpr unsigned kMostNodes = 1024;

Command doctor() {
  const auto json = std::make_shared<bool>();
  return {.name = "doctor",
          .summary = "check whether this environment can build CUDA extensions",
          .arguments = {{"json", "", "print the checks as JSON",
                         [=](Value v) { *json = read_switch(v); }}},
          .run = [=](const Settings& settings) { return doctor_command(settings, *json); },
          .details = R"(It gives the command that fixes each problem, and changes nothing. The exit
status is 1 if no build can work.

Examples:
  cubake doctor
  TORCH_CUDA_ARCH_LIST='8.0;9.0a' cubake doctor --json
)"};
}

Command toolkit() {
  const auto options = std::make_shared<supply::ToolkitOptions>();
  return {
      .name = "toolkit",
      .summary = "find or fetch the CUDA toolkit that fits torch, and print how to select it",
      .arguments = {{"cuda", "VERSION", "the CUDA version, such as 13.0",
                     [=](Value v) {
                       options->cuda = parse_version(trim(v));
                       if (!options->cuda) throw Error("a version, such as 13.0");
                     },
                     "torch's"},
                    {"python", "PROGRAM", "the Python whose torch and installer count",
                     [=](Value v) { options->python = read_path(v); }, "the doctor's"}},
      .run = [=](const Settings& settings) { return supply::toolkit_command(settings, *options); },
      .details = R"text(A torch extension's build does this by itself. It prints nothing if the
present environment already selects such a toolkit.

Examples:
  cubake toolkit
  eval "$(cubake toolkit --cuda 12.8)"
)text"};
}

Command report() {
  const auto options = std::make_shared<ReportOptions>();
  return {.name = "report",
          .summary = "show where the last build's time and memory went",
          .arguments = {{"html", "FILE", "write one page with a timeline and a table of all steps",
                         [=](Value v) { options->html = read_path(v); }},
                        {"trace", "FILE", "write a trace for Perfetto",
                         [=](Value v) { options->trace = read_path(v); }},
                        {"json", "", "print the report as JSON",
                         [=](Value v) { options->json = read_switch(v); }},
                        {"cores", "N", "estimate the build's time on a machine with N cores",
                         [=](Value v) { options->cores = read_count(v, kMostCores); }},
                        {"memory", "SIZE", "estimate it with this much memory for the steps",
                         [=](Value v) { options->memory = read_size(v); }, "enough"},
                        {"nodes", "N", "estimate it on a cluster of N such machines",
                         [=](Value v) { options->nodes = read_count(v, kMostNodes); }, "1"}},
          .run =
              [=](const Settings& settings) {
                return report_command(with_trusted_cache(settings, Environment::current()),
                                      *options);
              },
          .details = R"(Examples:
  cubake report --html build.html
  cubake report --cores 48 --memory 192G
)"};
}

Command cache() {
  const auto action = [](std::string_view name, std::string_view summary, CacheAction chosen) {
    return Command{.name = name, .summary = summary, .run = [=](const Settings& settings) {
                     return cache_command(settings, chosen);
                   }};
  };
  struct Options {
    bool json = false;
    bool last_build = false;
    std::string archive;
  };
  const auto options = std::make_shared<Options>();
  const Argument archive{"", "FILE", "the archive",
                         [=](Value v) { options->archive = read_path(v); }};
  const Command stats{.name = "stats",
                      .summary = "show the cache's folder, limit, contents and hits",
                      .arguments = {{"json", "", "print them as JSON",
                                     [=](Value v) { options->json = read_switch(v); }}},
                      .run = [=](const Settings& settings) {
                        return options->json ? stats_json_command(settings)
                                             : cache_command(settings, CacheAction::kStats);
                      }};
  const Command pack{
      .name = "export",
      .summary = "write the cache into one file",
      .arguments = {{"last-build", "", "only what was used since the last build began",
                     [=](Value v) { options->last_build = read_switch(v); }},
                    archive},
      .run = [=](const Settings& settings) {
        return export_command(with_trusted_cache(settings, Environment::current()),
                              options->archive, options->last_build);
      }};
  const Command unpack{.name = "import",
                       .summary = "add the contents of an exported file to the cache",
                       .arguments = {archive},
                       .run = [=](const Settings& settings) {
                         return import_command(with_trusted_cache(settings, Environment::current()),
                                               options->archive);
                       }};
  return {.name = "cache",
          .summary = "inspect, clean, export or import the local cache",
          .subcommands = {
              stats, pack, unpack,
              action("verify", "remove damaged entries, and exit with 1 if there were any",
                     CacheAction::kVerify),
              action("trim", "remove entries until the cache fits its limit", CacheAction::kTrim),
              action("clear", "empty the cache", CacheAction::kClear)}};
}

Command lazy_kernels() {
  struct Options {
    std::string target;
    std::optional<std::string> arch;
    bool json = false;
    bool used = false;
  };
  const auto options = std::make_shared<Options>();
  const Argument target{"", "PATH",
                        "a library, a program, a wheel, a folder or an installed package's name",
                        [=](Value v) { options->target = v; }};
  const Command status{.name = "status",
                       .summary = "count the lazy kernels, and those that are compiled",
                       .arguments = {{"json", "", "print the counts as JSON",
                                      [=](Value v) { options->json = read_switch(v); }},
                                     target},
                       .run = [=](const Settings& settings) {
                         return lazy::status_command(settings, options->target, options->json);
                       }};
  const auto store_arch = [=](Value v) {
    Settings checked;
    find_option("arch")->apply(checked, v);
    options->arch = checked.arch;
  };
  const Command finish{
      .name = "finish",
      .summary = "compile the kernels and store them in PATH, which then needs no toolkit",
      .arguments = {{"arch", "LIST", "the GPUs to compile for", store_arch, "this machine's"},
                    {"used", "", "only the kernels that were launched so far",
                     [=](Value v) { options->used = read_switch(v); }},
                    target},
      .run =
          [=](Settings settings) {
            settings.arch = options->arch.value_or(settings.arch);
            return lazy::finish_command(settings, options->target, options->used);
          },
      .details = R"(Examples:
  cubake lazy finish --arch '8.0;9.0' flash-attn
  cubake lazy finish --used dist/my_ops-1.0-cp312-cp312-linux_x86_64.whl
)"};
  const Command serve{.name = "serve",
                      .summary = "compile one kernel; a lazy library runs this by itself",
                      .run = lazy::serve_command};
  return {.name = "lazy",
          .summary = "inspect or complete what was built with --lazy",
          .subcommands = {status, finish, serve}};
}

Command watch_files() {
  const auto words = std::make_shared<Words>();
  return {.name = "watch",
          .summary = "run a program, and again whenever a file that its compiles read is saved",
          .run = [=](const Settings& settings) { return watch::watch_command(settings, *words); },
          .command_line = words,
          .details = R"(cubake's own options go before the word `watch`.

Examples:
  cubake watch python test_kernel.py
  cubake --arch native watch sh -c 'cmake --build build && build/bench'
)"};
}

Command background_work() {
  const auto words = std::make_shared<Words>();
  return {.name = "background",
          .summary =
              "control the precompiling of headers that goes on after a build; the doctor shows it",
          .subcommands = {{.name = "stop",
                           .summary = "stop the precompiling for this cache folder",
                           .run = background::stop_command},
                          {.name = "precompile",
                           .summary = "precompile one file's headers; a build runs this by itself",
                           .run =
                               [=](const Settings& settings) {
                                 return background::precompile_command(settings, *words);
                               },
                           .command_line = words}}};
}

Command completion() {
  const auto shell = [](std::string_view name, std::string_view summary, auto script) {
    return Command{.name = name, .summary = summary, .run = [=](const Settings&) {
                     GlobalOptions unused;
                     return print(script(root_command(unused)));
                   }};
  };
  return {.name = "completion",
          .summary = "print a script that completes cubake's commands in a shell",
          .subcommands = {shell("bash", "print the completion script for bash", bash_completion),
                          shell("zsh", "print the completion script for zsh", zsh_completion),
                          shell("fish", "print the completion script for fish", fish_completion)}};
}

Command help() {
  const auto topic = std::make_shared<std::string>();
  const auto markdown = std::make_shared<bool>();
  return {.name = "help",
          .summary = "show the help of cubake or of one command",
          .arguments = {{"markdown", "", "print every command and option as Markdown tables",
                         [=](Value v) { *markdown = read_switch(v); }},
                        {"", "[COMMAND]", "the command to describe", [=](Value v) { *topic = v; }}},
          .run = [=](const Settings&) {
            GlobalOptions unused;
            const Command root = root_command(unused);
            if (*markdown) return print(reference_text(root));
            const Command* command = root.subcommand(*topic);
            return print(command != nullptr ? help_text(*command, "cubake " + *topic)
                                            : help_text(root, "cubake"));
          }};
}

}  // namespace

Command root_command(GlobalOptions& options) {
  Command root{
      .name = "cubake",
      .summary = "fast CUDA and C++ builds: every core, inside memory, nothing twice",
      .subcommands = {watch_files(), doctor(), toolkit(), report(), cache(), lazy_kernels(),
                      background_work(), completion(), help()},
      .details = R"(Each option is also a variable (CUBAKE_CACHE_DIR) and a key (cache_dir) in
~/.config/cubake/cubake.toml.

Examples:
  cubake pip install flash-attn
  cubake --arch native uv pip install causal-conv1d
  cubake -j 8 --memory 24G cmake --build build
  cubake nvcc -c kernel.cu -arch=sm_90
)"};
  for (const Option& option : all_options()) {
    // The flags are applied later, on top of the configuration file and the variables.
    const auto store = [&options, &option](Value v) { options.flags.emplace_back(option.name, v); };
    root.arguments.push_back(
        {option.name, option.value_name, option.help, store, option.default_text, option.letter});
  }
  root.arguments.push_back({"version", "", "print cubake's version",
                            [&options](Value v) { options.wants_version = read_switch(v); }});
  return root;
}

int print(std::string_view text) { return write_all(STDOUT_FILENO, text) ? 0 : 1; }

}  // namespace cubake::cli
