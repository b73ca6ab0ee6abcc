// Compiles a lazy library's kernels and stores them in its file.

#include <fmt/format.h>
#include <sys/resource.h>

#include "arch/gpus.h"
#include "arch/launch_setup.h"
#include "lazy/command/commands.h"
#include "lazy/command/kernel_build.h"
#include "lazy/command/needed_units.h"
#include "lazy/command/target_files.h"
#include "lazy/recipe/library_file.h"
#include "support/error.h"
#include "support/process.h"

namespace cubake::lazy {
namespace {

constexpr Seconds kTimeBetweenUpdates = 0.25;

/// One kernel, or a whole file, on all the images that the GPUs need.
struct Wanted {
  const Library* library = nullptr;
  const Recipe* recipe = nullptr;
  std::string kernel;
  std::vector<size_t> images;
  std::vector<Unit> units;  ///< Filled in once they are all compiled.
};

std::vector<ListedTarget> chosen_gpus(const Settings& settings, const Environment& env) {
  if (!settings.arch.empty()) return parse_target_list(resolve_arch(settings.arch, env));
  std::vector<ListedTarget> gpus = visible_gpus(env);
  if (gpus.empty())
    throw Error("there is no GPU here; name the ones to compile for, as in --arch 9.0");
  return gpus;
}

// What an earlier `finish` has stored was used too, though perhaps on another machine.
Words used_kernels(const Library& library, const Recipe& recipe, KernelCache& cache) {
  Words names = {""};
  for (const Kernel& kernel : recipe.kernels) names.push_back(kernel.name);
  std::erase_if(names, [&](const std::string& name) {
    for (size_t image = 0; image < recipe.images.size(); ++image) {
      if (library.has_stored({&recipe, image, name})) return false;
    }
    return !cache.was_used(recipe, name);
  });
  return !names.empty() && names.front().empty() ? Words{""} : names;
}

void require_writable(const std::string& path) {
  if (::access(folder_of(real_path(path).value_or(path)).c_str(), W_OK) != 0) {
    throw system_error("cannot replace " + path);
  }
}

class Finish {
 public:
  Finish(const Settings& settings, const Environment& env)
      : gpus_(chosen_gpus(settings, env)), cache_(settings, env), build_(settings, env, cache_) {}

  void add(const Library& library, bool only_used) {
    require_writable(library.path);
    for (const Recipe& recipe : library.recipes) {
      for (const ListedTarget& gpu : gpus_) {
        (recipe.images_for(gpu).empty() ? unserved_ : served_).insert(gpu);
      }
      for (const std::string& kernel :
           only_used ? used_kernels(library, recipe, cache_) : Words{""}) {
        wanted_.push_back({&library, &recipe, kernel, images_for_all(recipe, gpus_)});
      }
    }
  }

  void check_gpus(const std::string& target) {
    for (const ListedTarget& gpu : unserved_) {
      const std::string name = format_target_list({gpu});
      if (!served_.contains(gpu)) {
        throw Error(fmt::format("{} has no target that runs on {}; `cubake lazy status` lists them",
                                target, name));
      }
      build_.journal().note("some files have no target that runs on " + name);
    }
  }

  /// False after a signal. Throws Error if a kernel does not compile.
  bool compile(Display& display) {
    for (Seconds next_update = 0;;) {
      bool is_complete = true;
      for (Wanted& wanted : wanted_) is_complete &= pursue(wanted);
      if (is_complete) return true;
      if (!build_.advance()) return false;
      if (build_.journal().now() < next_update) continue;
      next_update = build_.journal().now() + kTimeBetweenUpdates;
      display.update(build_.journal().record, build_.progress());
    }
  }

  void store(const Library& library) {
    update_kernel_section(library.path, [&](std::string_view section) {
      std::map<StoredUnit, std::string> records;
      for (const auto& [unit, record] : read_stored_units(section)) records[unit] = record.bytes;
      for (const Wanted& wanted : wanted_) {
        for (const Unit& unit : wanted.units) {
          if (wanted.library != &library || library.has_stored(unit)) continue;
          records[stored_form_of(unit)] =
              make_stored_record(unit, build_.result_of(unit)->code.fatbin);
        }
      }
      std::string bytes;
      for (const auto& [unit, record] : records) bytes += record;
      return bytes;
    });
  }

  bool wants_nothing() const { return wanted_.empty(); }
  KernelBuild& build() { return build_; }
  const std::vector<ListedTarget>& gpus() const { return gpus_; }
  size_t count_kernels() const {
    std::set<std::pair<const Recipe*, std::string>> kernels;
    for (const Wanted& wanted : wanted_) {
      for (const Kernel& kernel : wanted.recipe->kernels) {
        if (!wanted.units.empty() && is_one_of(wanted.units.front().kernel, {"", kernel.name})) {
          kernels.emplace(wanted.recipe, kernel.name);
        }
      }
    }
    return kernels.size();
  }

 private:
  // Asks for what is missing, and says whether all is there.
  bool pursue(Wanted& wanted) {
    if (!wanted.units.empty()) return true;
    static const UnitCode kStored{.fatbin = "stored"};
    const FindCode find = [&](const Unit& unit) -> const UnitCode* {
      if (wanted.library->has_stored(unit)) return &kStored;
      const KernelBuild::Done* done = build_.result_of(unit);
      if (done == nullptr || done->failure.empty()) return done != nullptr ? &done->code : nullptr;
      throw Error(
          fmt::format("cannot compile the kernels of {}: {}", unit.recipe->source, done->failure));
    };
    const std::vector<Unit> units =
        needed_units(*wanted.recipe, wanted.kernel, wanted.images, find);
    for (const Unit& unit : units) {
      if (find(unit) == nullptr) build_.add(unit, wanted.library->chunks, Urgency::kRequested);
    }
    if (!std::ranges::all_of(units, find)) return false;
    wanted.units = units;
    return true;
  }

  const std::vector<ListedTarget> gpus_;
  KernelCache cache_;
  KernelBuild build_;
  std::vector<Wanted> wanted_;
  std::set<ListedTarget> served_;
  std::set<ListedTarget> unserved_;
};

// Returns the signal that stopped it, or 0.
int finish(const Settings& settings, const std::string& target, bool only_used) {
  const Environment env = Environment::current();
  const TargetFiles files(target, env);
  if (files.libraries().empty()) {
    complain(target + " has no lazy kernels, so there is nothing to finish");
    return 0;
  }
  require_writable(is_regular_file(target) ? target : files.libraries().front().path);
  Finish work(settings, env);
  for (const Library& library : files.libraries()) work.add(library, only_used);
  work.check_gpus(target);
  if (work.wants_nothing()) {
    throw Error(
        fmt::format("the cache in {} has seen no launch of a kernel of {}; run your "
                    "workload first, with the same cache",
                    settings.cache_dir, target));
  }
  KernelBuild& build = work.build();
  if (!work.compile(*make_display(settings, env))) {
    complain("stopped; the same command goes on from what is in the cache");
    return build.signal();
  }
  for (const Library& library : files.libraries()) {
    try {
      work.store(library);
    } catch (const Error& error) {
      throw Error("cannot store kernels in " + files.name_of(library) + ": " + error.what());
    }
  }
  files.save();
  build.close();
  Journal& journal = build.journal();
  journal.record.argv = {"cubake", "lazy", "finish", target};
  journal.record.cwd = current_folder();
  journal.record.wall = journal.now();
  journal.record.cpu = cpu_time_of(RUSAGE_SELF) + cpu_time_of(RUSAGE_CHILDREN);
  close_build(journal.record, settings, env);
  if (!settings.quiet) {
    complain(fmt::format("{} now holds {} for GPU {}", target,
                         counted(work.count_kernels(), "kernel"), format_target_list(work.gpus())));
  }
  return 0;
}

}  // namespace

int finish_command(const Settings& settings, const std::string& target, bool only_used) {
  if (const int signal = finish(settings, target, only_used)) exit_like({.signal = signal});
  return 0;
}

}  // namespace cubake::lazy
