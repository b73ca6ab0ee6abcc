#pragma once
// Decides which steps share which start. It predicts from preambles, and runs nothing. Thread-safe.

#include <map>
#include <mutex>

#include "shortcut/shared_start/method.h"

namespace cubake {

/// How far the options of a group's files have to agree. Each is tried once the one before has
/// failed, since most options that differ, like an extension's name, do not change the headers.
enum class Strictness : std::uint8_t { kAny, kSameMacroNames, kSameOptions };

enum class Role : std::uint8_t { kAlone, kMaker, kUser };

struct SharedStart : SharedWork {
  using SharedWork::set_resident;
  using SharedWork::SharedWork;

  std::string family;
  Words options;  ///< The -D and -I options of the step that made it.
  Words late;     ///< Those of them that some file of its group lacks.
  Preamble preamble;
  size_t size = 0;  ///< Of its preprocessed text.
  Seconds begun = monotonic_now();
  Strictness strictness = Strictness::kAny;
  std::unique_ptr<ParsedStart> parsed;
};

class Groups {
 public:
  struct Match {
    std::shared_ptr<SharedStart> start;  ///< Null if sharing would save no time.
    bool is_new = false;                 ///< The caller has to make it.
  };

  Groups(SharingSetup setup, double making_cost)
      : setup_(std::move(setup)), making_cost_(making_cost) {}

  /// `arguments` are those of the step that are not going to change.
  void expect(const Step& step, Words arguments, Member member);
  /// Null for a step that was not expected, or that was changed since.
  std::shared_ptr<const Member> find(const Step& step, const Words& arguments) const;
  /// What `set_role` has said, and until then a guess from the steps' first two includes.
  Role role_of(const Step& step) const;
  void set_role(const Step& step, Role role);
  /// How many openings more of the expected steps have than have this step's.
  size_t commoner_openings(const Step& step) const;
  /// The step needs no start any more, unless it is tried again.
  void leave(const Step& step);
  void forget(const std::string& work_folder);

  /// An upper bound on the items that `choose` would share, before their sizes are known.
  size_t most_to_share(const Step& step) const;
  /// Why that bound is zero.
  std::string_view why_alone(const Step& step) const;
  /// The one that `choose` is likely to give, if it exists already.
  std::shared_ptr<SharedStart> longest_start_for(const Step& step) const;
  /// `sizes[n]` is the size of the text of the step's first `n` items.
  Match choose(const Step& step, const std::vector<size_t>& sizes);
  /// The options in which the files of `start` differ have turned out to change their text. If one
  /// of them is known not to fit, it is no longer offered `start`.
  void raise_strictness(const SharedStart& start, const Member* mismatched = nullptr);

 private:
  /// A family with the first include, or with the first two.
  struct Beginning {
    std::string name;
    bool is_first = false;  ///< No step had it before this one.
  };
  struct Entry {
    Words arguments;
    std::shared_ptr<const Member> member;
    std::vector<Beginning> beginnings;
    std::optional<Role> role;
    bool is_coming = true;
    std::weak_ptr<SharedStart> chosen;
  };
  using Starts = std::vector<std::shared_ptr<SharedStart>>;

  /// A start pays for a group of more files than this.
  double break_even() const;
  Strictness strictness_of(const std::string& family) const;
  bool may_use(const Member& member, const SharedStart& start) const;
  std::shared_ptr<SharedStart> longest_start(const Member& member) const;
  std::vector<const Member*> peers_of(const Member& member) const;
  std::shared_ptr<SharedStart> add_start(const Member& member, size_t count);
  /// They should end after the lock is given back.
  Starts drop_unwanted();

  const SharingSetup setup_;
  const double making_cost_;
  mutable std::mutex mutex_;
  std::map<std::string, Entry> entries_;      ///< By work folder: a plan has one step of a kind.
  std::map<std::string, size_t> beginnings_;  ///< How many steps have had each.
  std::map<std::string, size_t> openings_;    ///< The same.
  std::vector<std::weak_ptr<SharedStart>> starts_;
  std::map<std::string, Strictness> strictness_;  ///< By family.
};

}  // namespace cubake
