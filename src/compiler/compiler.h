#pragma once
// All that the rest of cubake knows about a compiler driver. Each driver implements this interface
// in a folder of its own, and is listed in compilers.cpp.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/target_options.h"
#include "plan/plan.h"
#include "run/accesses.h"

namespace cubake {

struct CompilerTraits {
  Words names;  ///< Of the driver, without a target prefix or a version.
  /// A text in the driver's own machine code, which a wrapper with the same name lacks.
  std::string_view signature;
  /// Its plans have a step for each tool that the driver would run, and the cache keeps each step.
  /// Otherwise the plan is one run of the driver.
  bool splits_into_steps = false;
  /// It makes GPU code, so `--arch` can change its results.
  bool targets_gpus = false;
  /// Its plans are those that `--lazy` knows how to take apart.
  bool can_defer_kernels = false;
  /// The object depends on the absolute path of the source, even without debug information.
  bool records_source_path = false;
  /// It replaces an empty file at the object's path. Other compilers write into that file, which
  /// then keeps its mode.
  bool replaces_empty_object = false;
  /// The cache can keep the programs and libraries that it links.
  bool has_cacheable_links = false;
  /// The shortcuts that precompile and preprocess headers give exact results with it.
  bool can_share_headers = false;
  /// Makes it colour its messages although they go to a pipe. Empty if it has no such option.
  std::string_view colour_option;
};

/// A command's arguments, divided so that the order of its GPU targets no longer shows.
struct SortedTargets {
  Words targets;
  Words other_arguments;
};

/// A command that compiles and links, as commands that each do one of the two.
struct SplitLink {
  std::vector<Command> compiles;
  Command link;
};

/// Has no state, and every call is thread-safe. The defaults suit a compiler that runs as one step.
class Compiler {
 public:
  explicit Compiler(CompilerTraits its_traits) : traits(std::move(its_traits)) {}
  virtual ~Compiler() = default;

  const CompilerTraits traits;

  // Reading a command.

  /// Fills `compile` from its original command. Throws Error with a reason to pass it through.
  virtual void read_options(Compile& compile) const = 0;
  /// Null if the driver has no GPU targets. Throws Error if they cannot be told for sure.
  virtual std::unique_ptr<TargetOptions> read_targets(const Command&) const { return nullptr; }
  /// The objects go into `folder`. Nothing unless the parts are known to do what the command does.
  virtual std::optional<SplitLink> split_link(const Compile&, const std::string& /*folder*/) const {
    return {};
  }

  /// A command line without its sources and outputs, from which clang reads a source as this driver
  /// does. It begins with the program.
  virtual Words arguments_for_clang(const Compile& compile, std::string_view /*source*/) const {
    Words words = Words{compile.original.program} + compile.arguments;
    for (const std::string& source : Words{compile.source, "-c"} + compile.other_sources)
      std::erase(words, source);
    return words;
  }

  // Running it.

  /// Throws Error with the reason if the command has to be passed through after all. With a `seed`,
  /// the steps and the plan's reference agree on names that would otherwise be random.
  virtual Plan plan(const Compile& compile, const std::string& work_folder,
                    const std::string& seed) const = 0;
  /// The depfile, once the preprocess steps have run. Nothing if a step writes it.
  virtual std::optional<std::string> make_depfile(const Compile&, const Plan&) const { return {}; }
  /// How the driver would end if one of its steps ended with `outcome`.
  virtual Outcome driver_outcome(const Step&, Outcome outcome) const { return outcome; }
  /// The random part of the names that these steps chose; empty if they chose none.
  virtual std::string random_name(const std::vector<Step>&) const { return ""; }

  // Caching it. These calls throw Error, with the reason, for what cannot be cached.

  /// The GPU targets that the command leaves the driver to pick here; empty if it leaves none.
  virtual std::string targets_from_machine(const Compile&) const { return ""; }
  virtual void check_cacheable(const Step&) const {}
  /// Whether the comments at the end of the source cannot reach the object or the messages.
  virtual bool ignores_closing_comments(const Compile&) const { return false; }
  /// The files and variables that the driver itself reads, and that no step does.
  virtual Accesses driver_accesses(const Compile& compile) const {
    return {.programs = {compile.original.program}};
  }
  /// What a step reads outside the work folder, if its tool is not gcc or clang, which are watched.
  virtual Accesses tool_accesses(const Step& step) const {
    return {.programs = {step.command.program}};
  }
  /// What a link depends on, given all that its programs were seen to look at.
  virtual Accesses link_accesses(const Compile&, Accesses watched) const { return watched; }
  /// Nothing if there is only one order of targets, or if the order decides which code a GPU loads.
  virtual std::optional<SortedTargets> sort_targets(const Compile&) const { return {}; }
  /// Whether what these steps wrote shows that another order of targets gives the same program.
  virtual bool is_free_of_target_order(const std::vector<Step>&) const { return false; }

  using Rename = std::function<std::string(std::string_view path)>;
  /// Changes the source's name in the arguments of a tool that only records that name.
  virtual void rename_source(Step&, const Rename&) const {}
  /// The index of the argument from which the step's tool derives private names, if there is one.
  virtual std::optional<size_t> private_name_argument(const Step&) const { return {}; }
};

}  // namespace cubake
