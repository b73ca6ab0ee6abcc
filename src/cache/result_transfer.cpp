#include "cache/result_transfer.h"

#include <algorithm>
#include <utility>

#include "cache/key_maker.h"
#include "cache/message_style.h"
#include "cache/remote/remote_cache.h"
#include "compiler/gcc/gcc.h"
#include "support/assert.h"
#include "support/error.h"
#include "support/files.h"

namespace cubake {
namespace {

// clang refuses a precompiled header whose inputs have other dates. That concerns the command that
// makes it, and each one that uses it.
Words files_dated_by_clang(const Compile& compile, Words read) {
  if (compile.compiler != &clang_compiler()) return {};
  if (compile.other_output == "pch") return read;
  const auto is_precompiled = [](const std::string& path) {
    return is_one_of(extension_of(path), {".pch", ".gch"});
  };
  if (has_word(compile.arguments, "-fno-pch-timestamp") ||
      (!has_word(compile.arguments, "-include-pch") &&
       std::ranges::none_of(read, is_precompiled))) {
    return {};
  }
  // A hit gives the precompiled header itself a new date, which nothing checks.
  std::erase_if(read, [&](const std::string& path) {
    return is_precompiled(path) || path == compile.source;
  });
  return read;
}

}  // namespace

std::string ResultTransfer::stable_depfile(std::string_view text) const {
  if (depfile_names_object(compile_)) {
    if (!text.starts_with(compile_.object)) throw Error("its depfile has an unexpected target");
    text.remove_prefix(compile_.object.size());
  }
  return names_.stable_text(text);
}

std::string ResultTransfer::real_depfile(std::string_view text) const {
  return (depfile_names_object(compile_) ? compile_.object : "") + names_.real_text(text);
}

std::optional<Result> ResultTransfer::find(const CacheItem& item, std::string& reason,
                                           Accesses& accesses) const {
  CUBAKE_ASSERT(!item.key.is_empty());
  Lookup lookup = parts_.results.find(item.key, [&](std::string_view recorded) {
    accesses = {};
    return conditions_.first_broken(recorded, accesses);
  });
  if (!lookup.result) {
    if (!lookup.reason.empty()) reason = lookup.reason;
    return std::nullopt;
  }
  const Words& outputs = item.outputs;
  const auto& files = lookup.result->files;
  const auto is_declared = [&](const auto& file) {
    return std::find(outputs.begin(), outputs.end(), file.first) != outputs.end();
  };
  // A ptxas that only checks the PTX writes nothing.
  const bool has_main_output =
      outputs.empty() || (!files.empty() && files.front().first == outputs.front());
  if (!has_main_output || !std::all_of(files.begin(), files.end(), is_declared)) {
    throw Error("its cache entry holds another step's file");
  }
  if (parts_.remote != nullptr && item.is_shared) {
    parts_.remote->push(item.key, lookup.result->conditions, RemoteCache::Age::kFoundLocally,
                        item.remote_note);
  }
  return std::move(lookup.result);
}

void ResultTransfer::keep(const CacheItem& item, const Result& result) const {
  CUBAKE_ASSERT(!item.key.is_empty() && result.files.size() <= item.outputs.size());
  parts_.results.keep(item.key, result);
  if (parts_.remote != nullptr && item.is_shared) {
    parts_.remote->push(item.key, result.conditions, RemoteCache::Age::kJustMade, item.remote_note);
  }
}

bool ResultTransfer::pull(const CacheItem& item, std::string& reason, StepContext* context) const {
  RemoteCache* remote = parts_.remote;
  if (remote == nullptr || !item.is_shared) return false;
  std::optional<RemoteCache::Pulled> pulled;
  const auto ask = [&] {
    pulled = remote->pull(item.key, [&](std::string_view recorded) {
      Accesses unused;
      return conditions_.first_broken(recorded, unused);
    });
  };
  if (context == nullptr || !remote->needs_network(item.key)) {
    ask();
  } else {
    // The first poll comes while the slot is still held.
    context->wait_without_slot([&, has_slot = true]() mutable {
      if (!std::exchange(has_slot, false)) ask();
      return pulled.has_value();
    });
  }
  if (pulled && reason.empty()) reason = pulled->reason;
  return pulled && pulled->is_local;
}

std::optional<StepResult> ResultTransfer::restore(const CacheItem& item,
                                                  std::string& reason) const {
  const std::string& work_folder = names_.work().real;
  try {
    Accesses accesses;
    const std::optional<Result> found = find(item, reason, accesses);
    if (!found) return std::nullopt;
    for (const auto& [name, content] : found->files) {
      const std::string path = join_path(work_folder, name);
      if (name == kStagedDepfile) {
        write_file(path, real_depfile(content));
      } else {
        write_file(path, content);
      }
    }
    return StepResult{
        .outcome = {.out = names_.real_text(found->out),
                    .err = styled_for(compile_.arguments, names_.real_text(found->err))},
        .origin = Origin::kCached,
        .shortcuts = found->shortcuts,
        .accesses = std::move(accesses),
        .saved = found->cpu,
        .was_fetched = parts_.remote != nullptr && parts_.remote->has_fetched(item.key)};
  } catch (const std::exception& error) {
    reason = error.what();
    return std::nullopt;
  }
}

std::string ResultTransfer::keep(const CacheItem& item, const StepResult& result,
                                 std::int64_t started_ns, bool has_random_names) const {
  CUBAKE_ASSERT(result.origin == Origin::kRan);
  try {
    if (!result.accesses) return "the compiler could not be watched";
    if (std::ranges::count(item.outputs, kStagedObject) != 0)
      refuse_use_of_staged_name(names_.work().real);
    // A sanitizer's data, for one, is out of the reach of prefix maps.
    const bool is_tied =
        std::ranges::count(item.outputs, kStagedObject) != 0 &&
        std::ranges::any_of(names_.roots(), [&](const Root& root) {
          return root.is_users() &&
                 contains(read_file(join_path(names_.work().real, kStagedObject)), root.real);
        });
    Accesses accesses = *result.accesses;
    const bool is_header = compile_.other_output == "pch";
    accesses.dated = accesses.dated + files_dated_by_clang(compile_, accesses.read);
    Result kept{conditions_.record(accesses, started_ns, is_tied || is_header),
                names_.stable_text(result.outcome.out), names_.stable_text(result.outcome.err),
                result.shortcuts};
    kept.cpu = result.outcome.usage.cpu;
    if (has_random_names) kept.conditions += conditions_.record_same_object();
    for (const std::string& name : item.outputs) {
      const std::string path = join_path(names_.work().real, name);
      // A tool may skip a side output that it has nothing to put in.
      if (name != item.outputs.front() && name != kStagedDepfile && !exists(path)) continue;
      std::string content = read_file(path);
      kept.files.emplace_back(
          name, name == kStagedDepfile ? stable_depfile(content) : std::move(content));
    }
    keep(item, kept);
    return "";
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace cubake
