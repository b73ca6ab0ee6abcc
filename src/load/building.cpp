#include "load/building.h"

#include <fmt/format.h>

#include <ctime>

#include "load/caller.h"
#include "load/flags.h"
#include "load/running.h"
#include "load/scan.h"
#include "shortcut/edited_source.h"
#include "support/files.h"
#include "support/redact.h"
#include "system/scratch.h"

namespace cubake::load {
namespace {

constexpr size_t kLongestMessage = 20'000;

Scan scan_sources(const Extension& extension) {
  const Words folders = extension.own_folders();
  Words files = extension.sources;
  for (const std::string& name : values_of(extension.cflags + extension.cuda_flags,
                                           {"-include", "--pre-include", "-imacros"})) {
    for (const std::string& folder : Words{extension.cwd} + folders) {
      files.push_back(join_path(folder, name));
    }
  }
  return scan(files, folders);
}

// Fills in what the recipe needs.
void make_choices(const Extension& extension, Gpus& gpus, Record& record) {
  const Request& request = extension.request;
  const Compilers& compilers = extension.compilers;
  if (!compilers.missing.empty()) throw Error(compilers.missing);
  if (request.with_torch == true && request.package("torch").empty()) {
    throw Error("it needs torch, which is not installed");
  }
  const Scan found = scan_sources(extension);
  // Several extensions may add fragments to one namespace, but none may add its own twice.
  for (const auto& [name, is_fragment] : found.namespaces) {
    record.namespaces.push_back((name == "TORCH_EXTENSION_NAME" ? request.name : name) +
                                (is_fragment ? ", in " + request.name : ""));
  }
  Choices& choices = record.choices;
  choices.packages.assign(found.packages.begin(), found.packages.end());
  if (Recipe(extension, choices).needs_torch_abi_flags()) {
    if (!request.torch_abi_flags) throw TorchMustBeAsked();
    choices.torch_abi_flags = *request.torch_abi_flags;
  }
  if (!extension.needs_targets()) return;
  choices.targets = listed_targets(extension.env, extension.settings.arch);
  if (!choices.targets.empty()) return;
  record.gpus = gpus.present();
  if (record.gpus.empty()) {
    throw Error(
        "no GPU is visible and no target is given; set TORCH_CUDA_ARCH_LIST, for example to "
        "\"8.0;9.0+PTX\"");
  }
  choices.targets = targets_for(record.gpus, compilers.nvcc, extension.env);
}

std::string message_of(const Outcome& outcome) {
  std::string text(trim(outcome.out));
  if (text.empty()) {
    return fmt::format("the compiler ended with status {} and no message",
                       outcome.status.shell_code());
  }
  if (text.size() <= kLongestMessage) return text;
  const size_t first_error = contains(text, "error") ? text.find("error") : 0;
  const size_t start = first_error - std::min(first_error, kLongestMessage / 10);
  return (start > 0 ? "..." : "") + text.substr(start, kLongestMessage) + "\n(shortened)";
}

bool may_pass(const Outcome& failure) {
  return failure.status.signal != 0 || trim(failure.out).empty() ||
         contains_any(to_lower(failure.out),
                      {"killed", "terminated signal", "interrupt", "due to signal", "out of memory",
                       "memory exhausted", "cannot allocate", "bad_alloc", "no space left",
                       "quota exceeded", "too many open files", "temporarily unavailable",
                       "input/output error", "stale file handle", "permission denied"});
}

// A compiler quotes its command line in some messages.
std::string without_secrets(const std::string& message, const std::vector<Command>& commands) {
  Redactor redactor(commands.front().env);
  for (const Command& command : commands) redactor.learn(command.argv);
  return redactor.text(message);
}

}  // namespace

Build Builder::build(Environment env) const {
  const Request& request = extension.request;
  Build built{.record = {.made = std::time(nullptr)}};
  Record& record = built.record;
  make_choices(extension, gpus, record);
  const Recipe recipe(extension, record.choices);
  if (recipe.uses_torch()) {
    record.torch = digest_of_torch(request);
    record.prerequisites.push_back(request.package("torch") + "/include");
  }
  const InputChecker checker(extension, digests);
  const std::string& reason = builds.miss_reason();
  tell("event", "cubake: building " + request.name + (reason.empty() ? "" : ", because " + reason));

  const std::string& cache = store.writable().cache_dir;
  // The engine then precompiles headers within this build, and not in the background.
  if (request.use_pch && !env.find(kExpectEditsVariable)) env = env.with(kExpectEditsVariable, "1");
  const TemporaryFolder folder(choose_scratch_parent(env, cache), "cubake-load-");
  const std::string scratch = real_path(folder.path()).value_or(folder.path());
  std::vector<Command> commands = recipe.compiles(scratch);
  commands.push_back(recipe.link(commands, scratch));

  const bool is_unwanted = !extension.settings.cache || extension.settings.verify;
  std::string not_kept = is_unwanted ? "the cache is off" : "";
  const auto unless_it_cannot_be_kept = [&](const auto& step) {
    try {
      if (not_kept.empty()) step();
    } catch (const Error& error) {
      not_kept = error.what();
    }
  };
  const std::int64_t started_ns = next_tick_after(exact_clock_ns());
  // Before the build, so that a change during it cannot pass for what was built.
  unless_it_cannot_be_kept([&] {
    record.commands = checker.digest_of_commands(recipe);
    record.processor = digest_of_processor(arguments_of_all(commands));
  });
  const Outcome outcome = run_commands(commands, {extension, cache, scratch, env});
  if (outcome.status.ok()) {
    if (!trim(outcome.out).empty()) tell("detail", trim(outcome.out));
    built.library = builds.keep_library(commands.back().argv.back(), record);
  } else {
    record.error = without_secrets(message_of(outcome), commands);
    if (may_pass(outcome)) throw Error(message_of(outcome));
  }
  unless_it_cannot_be_kept([&] {
    checker.record(recipe, commands, scratch, started_ns, record);
    builds.publish(record, outcome.status.ok()
                               ? without_secrets(std::string(trim(outcome.out)), commands)
                               : "");
  });
  store.trim(extension.sources + Words{extension.cwd + "/.", builds.lock_path(), built.library});
  if (!outcome.status.ok()) throw Error(message_of(outcome));
  if (!not_kept.empty()) {
    tell(is_unwanted ? "detail" : "warning",
         fmt::format("cubake: the next load builds {} again: {}", request.name, not_kept));
  }
  return built;
}

}  // namespace cubake::load
