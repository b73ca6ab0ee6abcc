#include "engine/speculative_jobs.h"

#include <sys/stat.h>

#include "support/file_identity.h"
#include "support/files.h"
#include "support/mirror/mirror.h"

namespace cubake {
namespace {

// The build can overtake look-ahead. An announcement this soon after a request for the same command
// means that same compile.
constexpr Seconds kLateAnnouncement = 30;

// An announcement and the later request for the same command have the same digest.
Digest identity_of_command(const Compile& compile) {
  const Command command = without_mirror(compile.original);
  Words variables = command.env.entries();
  std::erase_if(variables, [](const std::string& entry) {
    return starts_with_any(entry, {"PWD=", "OLDPWD=", "_=", "SHLVL=", "MAX_JOBS="});
  });
  std::sort(variables.begin(), variables.end());
  Hasher hasher;
  hasher.add_field(command.program)
      .add_field(command.cwd)
      .add_field(compile.defers_kernels ? "lazy" : "");
  for (const Words* words : {&command.argv, &compile.arguments, &std::as_const(variables)}) {
    hasher.add_field(std::to_string(words->size()));
    for (const std::string& word : *words) hasher.add_field(word);
  }
  return hasher.finish();
}

bool object_is_newer_than_source(const Compile& compile) {
  struct stat source {};
  struct stat object {};
  const std::string& cwd = compile.original.cwd;
  return ::stat(join_path(cwd, compile.source).c_str(), &source) == 0 &&
         ::stat(join_path(cwd, compile.object).c_str(), &object) == 0 &&
         to_nanoseconds(object.st_mtim) >= to_nanoseconds(source.st_mtim);
}

}  // namespace

std::shared_ptr<Job> SpeculativeJobs::announce(Compile compile, bool is_from_ninja,
                                               const std::string& early_package) {
  if (compile.handling != Handling::kPlanned) return nullptr;
  // Look-ahead's ninja starts from nothing, but the real one will skip what is up to date.
  if (is_from_ninja && object_is_newer_than_source(compile)) return nullptr;
  const Digest identity = identity_of_command(compile);
  const auto requested = last_requested_.find(identity);
  const bool was_requested = requested != last_requested_.end();
  const bool is_late = was_requested && monotonic_now() < requested->second + kLateAnnouncement;
  if (early_package.empty()) early_packages_.erase(identity);
  if (is_late || jobs_.contains(identity)) return nullptr;
  if (!early_package.empty()) early_packages_[identity] = early_package;
  announced_.insert(identity);
  compile.replaces_its_object = !was_requested;
  const auto forget = [this, identity](Job&, const auto&) { jobs_.erase(identity); };
  return jobs_[identity] = std::make_shared<Job>(build_, std::move(compile), forget);
}

void SpeculativeJobs::withdraw(const std::string& early_package) {
  std::erase_if(early_packages_, [&](const auto& entry) {
    if (entry.second != early_package) return false;
    if (const auto job = jobs_.extract(entry.first)) job.mapped()->cancel();
    return true;
  });
}

std::shared_ptr<Job> SpeculativeJobs::claim(Compile& compile, bool is_ninjas_edge) {
  const Digest identity = identity_of_command(compile);
  // A recipe of make or a script could rename the object and run the same command again.
  compile.replaces_its_object =
      (is_ninjas_edge || announced_.contains(identity)) && !last_requested_.contains(identity);
  last_requested_[identity] = monotonic_now();
  const auto found = jobs_.extract(identity);
  return found ? found.mapped() : nullptr;
}

void SpeculativeJobs::cancel_all() {
  for (const auto& [identity, job] : std::exchange(jobs_, {})) job->cancel();
}

void SpeculativeJobs::stop() {
  is_accepting_ = false;
  cancel_all();
}

}  // namespace cubake
