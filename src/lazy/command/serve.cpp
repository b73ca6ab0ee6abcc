// Gives a lazy library the code of one kernel, from the cache or by compiling it.

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <csignal>

#include "elf/checked_bytes.h"
#include "gpu/kernel_names.h"
#include "lazy/command/commands.h"
#include "lazy/command/kernel_build.h"
#include "lazy/command/library.h"
#include "lazy/command/likely_next.h"
#include "lazy/command/needed_units.h"
#include "support/detachment.h"
#include "support/process.h"
#include "system/kernel_files.h"

namespace cubake::lazy {
namespace {

constexpr Seconds kNoticeableWait = 2;

std::string receive(std::uint64_t size) {
  if (size > kGiB) throw Error("its request is too large");
  std::string bytes(size, '\0');
  if (size != 0 && ::recv(STDIN_FILENO, bytes.data(), size, MSG_WAITALL) != std::ssize(bytes)) {
    throw Error("`cubake lazy serve` is for lazy libraries to run, and got no request from one");
  }
  return bytes;
}

void reply(Answer answer, std::string_view bytes) {
  write_all(STDIN_FILENO, std::string(bytes_of_struct(Reply{answer, bytes.size()})).append(bytes));
}

bool has_caller_hung_up() {
  pollfd entry{STDIN_FILENO, POLLRDHUP, 0};
  return ::poll(&entry, 1, 0) > 0;
}

// From "0.50 0.40 0.30 3/812 4711". This process is one of them.
unsigned count_running_threads() {
  const std::string text = kernel::text_of("/proc/loadavg");
  const auto fields = split_fields(text, " /");
  return fields.size() > 3 ? parse_number<unsigned>(fields[3]).value_or(1) : 1;
}

class Server {
 public:
  Server(const Settings& settings, const Request& request)
      : settings_(settings),
        cache_(settings, env_),
        kernel_(receive(request.name_size)),
        library_path_(receive(request.path_size)) {
    const std::string record = receive(request.recipe_size);
    chunk_count_ = checked_entry<RecipeHeader>(record).chunk_count;
    recipe_ = read_recipe(read_records(record).at(0));
    for (Gpu gpu = 0; gpu < GpuSet::kEnd; ++gpu) {
      if (request.gpus.has(gpu)) gpus_.push_back({{gpu}});
    }
    images_ = images_for_all(recipe_, gpus_);
    if (images_.empty()) throw Error("it has no target for this GPU");
  }

  void serve() {
    cache_.note_use(recipe_, kernel_);
    if (answer_if_complete()) return;
    receive_text();
    Detachment detachment;
    std::optional<KernelBuild> build;
    try {
      compile(build.emplace(settings_, env_, cache_));
    } catch (const std::exception& error) {
      refuse(Answer::kInterrupted, error.what());
    }
    detachment.release();
    if (!build || build->signal() != 0 || !is_answered_) return;
    // Only the kernels from `likely_next` are left. They are of use only while the program runs.
    while (!build->is_idle() && is_program_running() && build->advance()) {
    }
    if (build->is_idle()) build->close();
  }

 private:
  const UnitCode* find(const Unit& unit) {
    auto [known, is_new] = known_.try_emplace(unit);
    std::optional<UnitCode>& code = known->second;
    if (is_new) code = cache_.find(unit);
    return code ? &*code : nullptr;
  }

  std::vector<Unit> needed() {
    return needed_units(recipe_, kernel_, images_, [this](const Unit& unit) { return find(unit); });
  }

  bool answer_if_complete() {
    const std::vector<Unit> units = needed();
    std::string images;
    for (const Unit& unit : units) {
      const UnitCode* code = find(unit);
      if (code == nullptr) return false;
      images += checked_part(code->fatbin, sizeof(FatbinHeader),
                             checked_entry<FatbinHeader>(code->fatbin).size);
    }
    reply(units.front().kernel.empty() ? Answer::kWholeFile : Answer::kKernel,
          std::string(bytes_of_struct(FatbinHeader{.size = images.size()})) + images);
    return is_answered_ = true;
  }

  void receive_text() {
    reply(Answer::kNeedsText, "");
    for (std::uint64_t i = 0; i < chunk_count_; ++i) {
      const std::string header = receive(sizeof(RecordHeader));
      text_ += header + receive(checked_entry<RecordHeader>(header).size - header.size());
    }
    chunks_ = chunks_among(read_records(text_));
  }

  std::string subject() const {
    const std::string file = printable(recipe_.source);
    return kernel_.empty()
               ? "the variables of " + file
               : fmt::format("the kernel {} of {}", printable(short_name_of(kernel_)), file);
  }

  void refuse(Answer answer, const std::string& reason) const {
    reply(answer, fmt::format("cannot compile {}: {}", subject(), printable(reason)));
  }

  bool is_program_running() const { return ::kill(program_, 0) == 0; }

  void compile(KernelBuild& build) {
    bool has_said = settings_.quiet;
    while (!answer_if_complete()) {
      const std::vector<Unit> units = needed();
      for (const Unit& unit : units) {
        if (find(unit) != nullptr) continue;
        build.add(unit, chunks_, Urgency::kRequested);
        const KernelBuild::Done* done = build.result_of(unit);
        if (done != nullptr && !done->failure.empty()) return fail(done->failure);
        if (done != nullptr) known_[unit] = done->code;
      }
      if (std::ranges::all_of(units, [this](const Unit& unit) { return find(unit); })) continue;
      if (!build.advance() || has_caller_hung_up() || !is_program_running()) {
        return refuse(Answer::kInterrupted, "it was interrupted");
      }
      if (build.journal().now() < kNoticeableWait) continue;
      if (!std::exchange(has_said, true)) say_what_is_compiled(units.front());
      if (!has_guessed_ && build.is_compiling(units.front())) add_guesses(build);
    }
  }

  // Without its toolkit, no kernel of the library compiles. The library prints equal messages once.
  void fail(const std::string& reason) const {
    if (!reason.starts_with(kNeedsToolkit)) return refuse(Answer::kFailed, reason);
    reply(Answer::kFailed,
          printable(fmt::format("cannot compile the kernels of {}: {}", library_path_, reason)));
  }

  void say_what_is_compiled(const Unit& unit) const {
    complain(fmt::format("compiling {}{} for GPU {}; later runs will not wait for it", subject(),
                         unit.kernel == kernel_ ? "" : ", with that whole file,",
                         format_target_list(gpus_)));
  }

  // Half of the cores stay free, since compilers that share a core or a cache slow each other.
  void add_guesses(KernelBuild& build) try {
    has_guessed_ = true;
    const auto wanted = std::ranges::find(recipe_.kernels, kernel_, &Kernel::name);
    int room = static_cast<int>(build.slots() / 2 + 2) - static_cast<int>(count_running_threads());
    room = std::min(room, static_cast<int>(build.slots()) / 2 - (build.slots() < 4 ? 1 : 0));
    if (wanted == recipe_.kernels.end() || room <= 0 || !settings_.cache) return;
    const Library& library = library_.emplace(library_path_);
    for (const auto& [recipe, kernel] : likely_next(library.recipes, recipe_, *wanted)) {
      for (const size_t image : images_for_all(*recipe, gpus_)) {
        const Unit unit{recipe, image, kernel->name};
        const auto is_there = [&](const Unit& form) {
          return library.has_stored(form) || cache_.find(form);
        };
        if (room <= 0 || is_there(unit) || is_there(unit.whole_file())) continue;
        build.add(unit, library.chunks, Urgency::kSpeculative);
        --room;
      }
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the file may have been replaced.
  }

  const Settings& settings_;
  const Environment env_ = Environment::current();
  const pid_t program_ = ::getppid();
  KernelCache cache_;
  const std::string kernel_;  ///< Empty for the whole file.
  const std::string library_path_;
  Recipe recipe_;
  std::uint64_t chunk_count_ = 0;
  std::vector<ListedTarget> gpus_;
  std::vector<size_t> images_;
  std::map<Unit, std::optional<UnitCode>> known_;
  std::string text_;  ///< The chunks point into it.
  Chunks chunks_;
  std::optional<Library> library_;
  bool has_guessed_ = false;
  bool is_answered_ = false;
};

}  // namespace

int serve_command(const Settings& settings) {
  close_inherited_descriptors();  // They would keep the program's pipes and GPUs open.
  // A signal that is meant for the program, such as a scheduler's warning, must not fail a launch.
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGABRT})
    sigdelset(&signals, signal);
  ::sigprocmask(SIG_SETMASK, &signals, nullptr);
  const auto request = checked_entry<Request>(receive(sizeof(Request)));
  try {
    if (request.magic != kMagic || request.version != kFormatVersion) {
      throw Error("it was built by a newer cubake; upgrade this one");
    }
    Server(settings, request).serve();
  } catch (const std::exception& error) {
    reply(Answer::kFailed, "cannot compile a kernel of a lazy library: " + printable(error.what()));
  }
  return 0;
}

}  // namespace cubake::lazy
