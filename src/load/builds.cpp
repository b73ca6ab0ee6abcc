#include "load/builds.h"

#include <ctime>

#include "cache/fields.h"
#include "cache/key_maker.h"
#include "cache/store/entry.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake::load {
namespace {

// A failure can have a cause that no file shows.
constexpr std::int64_t kLifeOfFailure = 24 * 3600;
constexpr size_t kNameDigits = 32;
constexpr size_t kLongestMessages = 16 * kMiB;

std::string short_hex(const Digest& digest) { return digest.hex().substr(0, kNameDigits); }

// Equal for builds under equal conditions.
std::string name_of(Record record, const Digest& key) {
  record.made = 0;
  record.library.clear();
  return short_hex(digest_of(encode(record, key)));
}

}  // namespace

std::string digest_of_torch(const Request& request) {
  const std::string folder = request.package("torch");
  return digest_of(folder.empty() ? "" : try_read_file(folder + "/version.py").value_or("?")).hex();
}

std::string digest_of_processor(const Words& flags) {
  const std::string description = processor_named_by(flags);
  return description.empty() ? "" : digest_of(description).hex();
}

Builds::Builds(const Extension& extension, const Store& store, const FileDigests& digests,
               Gpus& gpus)
    : extension_(extension),
      store_(store),
      digests_(digests),
      gpus_(gpus),
      key_(extension.key()),
      folder_(folder_name(extension.request.name, key_)) {}

std::optional<Build> Builds::find() {
  miss_reason_.clear();
  if (!extension_.settings.cache || extension_.settings.verify) return std::nullopt;
  std::optional<Build> failure;
  for (const std::string& path : store_.records_in(folder_)) {
    std::optional<Record> record = decode_record(try_read_file(path).value_or(""), key_);
    if (!record) continue;
    const bool failed = !record->error.empty();
    const std::string library = failed ? "" : intact_library(*record);
    const auto reason =
        !failed && library.empty()
            ? "its library was evicted or damaged"
            : why_unusable(*record, std::string(without_extension(base_name(path))));
    if (reason) {
      if (miss_reason_.empty()) miss_reason_ = *reason;
    } else if (failed) {
      failure = {std::move(*record)};
    } else {
      note_use(path);
      const std::string messages = std::string(without_extension(path)) + ".messages";
      return Build{std::move(*record), library,
                   try_read_file(messages, kLongestMessages).value_or("")};
    }
  }
  return failure;
}

std::string Builds::intact_library(const Record& record) const {
  for (const std::string& path : store_.paths_of(join_path(folder_, record.library))) {
    const std::optional<FileState> state = digests_.state_of(path);
    if (state && short_hex(state->digest) == without_extension(record.library)) return path;
  }
  return "";
}

std::optional<std::string> Builds::why_unusable(const Record& record,
                                                const std::string& name) const {
  const bool can_build =
      extension_.compilers.missing.empty() && std::ranges::all_of(record.prerequisites, exists);
  if (!record.error.empty()) {
    const std::int64_t now = std::time(nullptr);
    if (record.made > now || record.made <= now - kLifeOfFailure) {
      return "the last failure is a day old";
    }
    if (!can_build) return "a compiler is gone";
  }
  if (!record.torch.empty() && record.torch != digest_of_torch(extension_.request)) {
    return "torch is another one";
  }
  try {
    if (!record.processor.empty() && record.processor != digest_of_processor({"-march=native"})) {
      return "the processor is another one";
    }
    if (auto reason = why_targets_differ(record, can_build)) return reason;
    return can_build ? why_inputs_differ(record, name)
                     : InputChecker(extension_, digests_).first_changed_of_own(record);
  } catch (const Error& error) {
    return error.what();
  }
}

std::optional<std::string> Builds::why_targets_differ(const Record& record, bool can_build) const {
  const Targets& targets = record.choices.targets;
  if (can_build && targets.empty() == extension_.needs_targets()) {
    return "its GPU targets are given in another way";
  }
  if (targets.empty()) return std::nullopt;
  const Targets listed = listed_targets(extension_.env, extension_.settings.arch);
  if (listed == targets) return std::nullopt;
  if (!listed.empty() && can_build) return "the list of GPU targets is another one";

  const Targets& present = gpus_.present();
  bool fits = false;
  if (present.empty()) {
    fits = std::ranges::includes(gencode_flags(targets), gencode_flags(listed));
  } else if (can_build && !record.gpus.empty()) {
    fits = std::ranges::includes(record.gpus, present);
  } else {
    fits = serves_all(targets, present);
  }
  // A failure for listed targets says nothing about this machine's own.
  if (!fits || (!record.error.empty() && record.gpus.empty())) return "it is for other GPUs";
  return std::nullopt;
}

std::optional<std::string> Builds::why_inputs_differ(const Record& record,
                                                     const std::string& name) const {
  const InputChecker checker(extension_, digests_);
  if (checker.digest_of_commands(Recipe(extension_, record.choices)) != record.commands) {
    return "a compiler, its variables or a package's folder changed";
  }
  const std::string file = join_path(folder_, name + ".stamp");
  const Digest seal = digest_of(file);
  const std::string sealed = try_read_file(store_.paths_of(file).front()).value_or("");
  const std::string earlier = open_entry(seal, sealed).value_or("");
  const auto fields = read_fields(earlier);
  Words stamps(fields.begin(), fields.end());
  if (auto changed = checker.first_changed(record, stamps)) return changed;

  std::string renewed;
  for (const std::string& stamp : stamps) append_field(renewed, stamp);
  try {
    if (renewed != earlier) store_.write(file, seal_entry(seal, renewed), Store::Kind::kPrivate);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next load reads the files again.
  }
  return std::nullopt;
}

std::string Builds::lock_path() const { return store_.writable_path(join_path(folder_, "lock")); }

std::string Builds::keep_library(const std::string& built, Record& record) const {
  const std::string bytes = read_file(built);
  record.library =
      short_hex(digest_of(bytes)) + (extension_.request.is_standalone ? ".exe" : ".so");
  return store_.file_with(join_path(folder_, record.library), bytes, Store::Kind::kSharedProgram);
}

void Builds::publish(const Record& record, std::string_view messages) const {
  const std::string name = name_of(record, key_);
  if (const auto reason = why_inputs_differ(record, name)) throw Error(*reason);
  // They quote the sources, so they are not in the record, which other users may read.
  if (!messages.empty()) {
    store_.write(join_path(folder_, name + ".messages"), messages.substr(0, kLongestMessages),
                 Store::Kind::kPrivate);
  }
  store_.write(join_path(folder_, name + ".record"), encode(record, key_),
               record.error.empty() ? Store::Kind::kShared : Store::Kind::kPrivate);
}

}  // namespace cubake::load
