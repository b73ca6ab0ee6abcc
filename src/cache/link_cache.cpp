#include "cache/link_cache.h"

#include <sys/stat.h>

#include "cache/input_record.h"
#include "cache/key_maker.h"
#include "cache/message_style.h"
#include "cache/result_transfer.h"
#include "cache/roots.h"
#include "cache/store/claim.h"
#include "support/files.h"

namespace cubake {
namespace {

// A larger output takes too much memory to store, and restoring it is hardly faster than linking.
constexpr Bytes kLargestLinked = 256 * kMiB;
// Above this size, a link of host code is faster than downloading.
constexpr Bytes kLargestSharedLink = 32 * kMiB;
constexpr std::string_view kLinkedName = "linked";

Bytes size_of_objects(const Compile& link) {
  Bytes total = 0;
  for (const std::string& word : link.arguments) {
    struct stat info {};
    if (word.ends_with(".o") && ::stat(join_path(link.original.cwd, word).c_str(), &info) == 0) {
      total += info.st_size;
    }
  }
  return total;
}

class CachedLink {
 public:
  CachedLink(const CacheParts& parts, const Link& link)
      : parts_(parts),
        link_(link),
        output_(join_path(link.step.command.cwd, link.compile.object)),
        names_(find_roots(link.compile, parts.settings), kStableWorkFolder),
        transfer_(parts, link.compile, names_),
        item_{"link " + names_.stable_path(output_), {}, {std::string(kLinkedName)}} {}

  StepResult run(Runner& watching, StepContext& context) {
    // What is read back must be this link's output, and not that of another link in the same
    // folder.
    Claim claim(parts_.claims, digest_of(output_));
    context.wait_without_slot([&] { return claim.take(); });

    const std::int64_t begun_ns = exact_clock_ns();
    bool has_key = false;
    std::string reason;
    try {
      item_.key = KeyMaker(parts_.settings, parts_.digests, names_).of_link(link_.compile);
      item_.is_shared =
          link_.compile.is_device_link || size_of_objects(link_.compile) <= kLargestSharedLink;
      has_key = true;
      if (context.is_debugging()) context.explain_key(item_.key.describe());
      std::optional<StepResult> found = restore(reason);
      if (!found && transfer_.pull(item_, reason, &context)) found = restore(reason);
      if (found) {
        context.explain("cache", "hit");
        return std::move(*found);
      }
      if (reason.empty()) reason = parts_.results.explain_absence(item_.name, item_.key);
      if (reason.empty()) reason = kNeverSeen;
    } catch (const std::exception& error) {
      reason = error.what();
    }
    if (context.stopped()) return stopped_result();

    context.explain("cache", "missed: " + reason);
    Step step = link_.step;
    step.kind = StepKind::kCompile;
    step.work_folder = kStableWorkFolder;
    const std::int64_t started_ns = next_tick_after(begun_ns);
    StepResult result = watching.run(step, context);
    if (has_key && result.outcome.status.ok() && !context.stopped()) {
      const std::string why_not = keep(result, started_ns);
      parts_.results.note_build(item_.name, item_.key, why_not);
      context.explain("cache", describe_storing(why_not));
    }
    if (has_key && result.accesses && result.outcome.status.signal == 0 && !context.stopped()) {
      input_record_.write(*result.accesses, started_ns, !result.outcome.status.ok());
    }
    result.note = reason;
    return result;
  }

 private:
  std::optional<StepResult> restore(std::string& reason) const {
    Accesses accesses;
    const std::optional<Result> found = transfer_.find(item_, reason, accesses);
    if (!found) return std::nullopt;
    input_record_.write(accesses);
    write_file_atomically(output_, found->files.front().second,
                          (link_.compile.is_device_link ? 0666 : 0777) & ~link_.umask);
    return StepResult{
        .outcome = {.out = names_.real_text(found->out),
                    .err = styled_for(link_.compile.arguments, names_.real_text(found->err))},
        .origin = Origin::kCached};
  }

  /// Returns why it was not kept, or nothing.
  std::string keep(const StepResult& result, std::int64_t started_ns) const {
    try {
      struct stat info {};
      if (!result.accesses) return "the linker could not be watched";
      if (::lstat(output_.c_str(), &info) != 0 ||
          ((info.st_mode & S_IXUSR) == 0 && !link_.compile.is_device_link)) {
        return "it makes neither a library nor a program";
      }
      if (static_cast<Bytes>(info.st_size) > kLargestLinked) {
        return "it is larger than " + format_size(kLargestLinked);
      }
      std::string linked = read_file(output_);
      // gold names a library's base version after the whole path, and the key has only its end.
      const std::string& name = link_.compile.object;
      if (contains(name, "/") && contains(linked, name + '\0'))
        return "it records its output's path";
      // The output can hold a build folder's path, as when it links to a library with no soname.
      const bool names_a_root =
          std::any_of(names_.roots().begin(), names_.roots().end(),
                      [&](const Root& root) { return contains(linked, root.real); });
      const Accesses accesses =
          link_.compile.compiler->link_accesses(link_.compile, *result.accesses);
      Result kept{transfer_.conditions().record(accesses, started_ns, names_a_root),
                  names_.stable_text(result.outcome.out), names_.stable_text(result.outcome.err)};
      kept.cpu = result.outcome.usage.cpu;
      kept.files.emplace_back(kLinkedName, std::move(linked));
      transfer_.keep(item_, kept);
      return "";
    } catch (const std::exception& error) {
      return error.what();
    }
  }

  const CacheParts& parts_;
  const Link& link_;
  const std::string output_;
  const StableNames names_;
  const ResultTransfer transfer_;
  const InputRecordFile input_record_{link_.compile, parts_.settings, parts_.digests};
  CacheItem item_;
};

bool can_be_cached(const Compile& compile) {
  if (!compile.compiler->traits.has_cacheable_links && !compile.is_device_link) return false;
  if (compile.object.empty()) return false;
  // A linker replaces any other file, but writes into an empty one, which keeps its mode.
  struct stat info {};
  return ::lstat(join_path(compile.original.cwd, compile.object).c_str(), &info) != 0 ||
         (S_ISREG(info.st_mode) && info.st_size > 0);
}

}  // namespace

StepResult run_cached_link(const CacheParts& parts, const Link& link, Runner& watching,
                           StepContext& context) {
  if (can_be_cached(link.compile)) return CachedLink(parts, link).run(watching, context);
  context.explain("cache",
                  "not used: links by this compiler, or into this kind of file, are never stored");
  return watching.run(link.step, context);
}

}  // namespace cubake
