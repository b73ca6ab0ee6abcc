#include "shortcut/shared_start/groups.h"

#include <cmath>
#include <set>

#include "shortcut/preamble/cuts.h"
#include "shortcut/shared_start/grouping.h"
#include "support/assert.h"

namespace cubake {
namespace {

std::vector<size_t> common_lengths(const Member& member, const std::vector<const Member*>& peers) {
  std::vector<size_t> common;
  common.reserve(peers.size());
  for (const Member* peer : peers) common.push_back(common_length(member.preamble, peer->preamble));
  return common;
}

std::set<std::string_view> macro_names(const Words& options) {
  std::set<std::string_view> names;
  for (const std::string_view option : options) {
    if (option.starts_with("-D")) names.insert(option.substr(0, option.find('=')));
  }
  return names;
}

bool agree(const Words& a, const Words& b, Strictness strictness) {
  return strictness == Strictness::kAny || a == b ||
         (strictness == Strictness::kSameMacroNames && macro_names(a) == macro_names(b));
}

}  // namespace

void Groups::expect(const Step& step, Words arguments, Member member) {
  Entry entry{std::move(arguments), std::make_shared<Member>(std::move(member))};
  const Preamble& preamble = entry.member->preamble;
  const std::lock_guard lock(mutex_);
  for (size_t count = 1; count <= std::min<size_t>(2, preamble.size()); ++count) {
    const std::string beginning = entry.member->family + header_of(preamble, count, "");
    entry.beginnings.push_back({beginning, beginnings_[beginning]++ == 0});
  }
  if (!entry.member->opening.empty()) ++openings_[entry.member->opening];
  entries_[step.work_folder] = std::move(entry);
}

Role Groups::role_of(const Step& step) const {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(step.work_folder);
  if (found == entries_.end()) return Role::kAlone;
  const Entry& entry = found->second;
  if (entry.role) return *entry.role;
  if (entry.member->has_kept_opening || longest_start(*entry.member)) return Role::kUser;
  Role role = Role::kAlone;
  const double too_few = break_even();
  for (const Beginning& beginning : entry.beginnings) {
    if (static_cast<double>(beginnings_.at(beginning.name)) <= too_few) continue;
    if (beginning.is_first) return Role::kMaker;
    role = Role::kUser;
  }
  return role;
}

void Groups::set_role(const Step& step, Role role) {
  const std::lock_guard lock(mutex_);
  entries_.at(step.work_folder).role = role;
}

size_t Groups::commoner_openings(const Step& step) const {
  const std::lock_guard lock(mutex_);
  const size_t own = openings_.at(entries_.at(step.work_folder).member->opening);
  return std::ranges::count_if(openings_, [&](const auto& other) { return other.second > own; });
}

std::shared_ptr<const Member> Groups::find(const Step& step, const Words& arguments) const {
  const std::lock_guard lock(mutex_);
  const auto entry = entries_.find(step.work_folder);
  const bool known = entry != entries_.end() && entry->second.arguments == arguments;
  return known ? entry->second.member : nullptr;
}

void Groups::leave(const Step& step) {
  Starts unwanted;
  const std::lock_guard lock(mutex_);
  entries_.at(step.work_folder).is_coming = false;
  unwanted = drop_unwanted();
}

void Groups::forget(const std::string& work_folder) {
  Starts unwanted;
  const std::lock_guard lock(mutex_);
  if (entries_.erase(work_folder) != 0) unwanted = drop_unwanted();
}

// A piece that costs more than the parse that it saves delays its files if cores stand idle.
double Groups::break_even() const {
  return making_cost_ > 1 ? std::max(making_cost_, setup_.break_even()) : making_cost_;
}

Strictness Groups::strictness_of(const std::string& family) const {
  const auto known = strictness_.find(family);
  return known != strictness_.end() ? known->second : Strictness::kAny;
}

bool Groups::may_use(const Member& member, const SharedStart& start) const {
  return member.family == start.family && !start.is_expired() &&
         common_length(member.preamble, start.preamble) == start.preamble.size() &&
         agree(member.options, start.options, strictness_of(member.family));
}

std::shared_ptr<SharedStart> Groups::longest_start(const Member& member) const {
  std::shared_ptr<SharedStart> best;
  for (const auto& known : starts_) {
    const auto start = known.lock();
    if (!start || !may_use(member, *start)) continue;
    if (!best || start->preamble.size() > best->preamble.size()) best = start;
  }
  return best;
}

std::vector<const Member*> Groups::peers_of(const Member& member) const {
  std::vector<const Member*> peers;
  if (std::isinf(break_even())) return peers;
  const Strictness strictness = strictness_of(member.family);
  for (const auto& [folder, entry] : entries_) {
    const Member& other = *entry.member;
    // If this step's own kept header has failed it, the others' are likely to fail too.
    if (other.has_kept_opening && !member.has_kept_opening) continue;
    const auto chosen = entry.chosen.lock();
    if (chosen && may_use(other, *chosen)) continue;
    if (entry.is_coming && &other != &member && other.family == member.family &&
        agree(other.options, member.options, strictness)) {
      peers.push_back(&other);
    }
  }
  return peers;
}

size_t Groups::most_to_share(const Step& step) const {
  const std::lock_guard lock(mutex_);
  const Member& member = *entries_.at(step.work_folder).member;
  const auto start = longest_start(member);
  if (start && start->has_failed()) return 0;
  if (member.is_kept) return member.preamble.size();
  std::vector<size_t> common = common_lengths(member, peers_of(member));
  std::sort(common.rbegin(), common.rend());
  const auto needed =
      static_cast<size_t>(std::min(break_even(), static_cast<double>(common.size() + 1)));
  return std::max(start ? start->preamble.size() : 0,
                  common.size() >= needed ? common[needed - 1] : 0);
}

std::string_view Groups::why_alone(const Step& step) const {
  const std::lock_guard lock(mutex_);
  const Member& member = *entries_.at(step.work_folder).member;
  const auto start = longest_start(member);
  if (start && start->has_failed()) return "the shared start failed for another file";
  if (member.preamble.empty()) return "the source does not begin with includes";
  if (break_even() > making_cost_)
    return "there are too few compiles for the job slots, so it would save no time";
  return "too few waiting files have the same flags and first includes";
}

std::shared_ptr<SharedStart> Groups::longest_start_for(const Step& step) const {
  const std::lock_guard lock(mutex_);
  return longest_start(*entries_.at(step.work_folder).member);
}

Groups::Match Groups::choose(const Step& step, const std::vector<size_t>& sizes) {
  const std::lock_guard lock(mutex_);
  Entry& entry = entries_.at(step.work_folder);
  const Member& member = *entry.member;
  CUBAKE_ASSERT(sizes.size() == member.preamble.size() + 1 && sizes.front() == 0);
  const auto work = [&](size_t count) {
    return sizes[count] >= kSmallestStart ? static_cast<double>(sizes[count]) : 0;
  };
  std::shared_ptr<SharedStart> start = longest_start(member);
  Cut cut = best_cut(common_lengths(member, peers_of(member)), work, break_even());
  if (member.is_kept) {
    cut.length = length_to_keep(sizes);
    cut.saving = work(cut.length);
  }
  const bool is_new = cut.saving > (start ? work(start->preamble.size()) : 0);
  if (is_new) {
    size_t count = cut.length;
    while (sizes[count - 1] == sizes[count]) --count;  // More files may then fit.
    start = add_start(member, count);
    start->size = sizes[count];
  }
  entry.chosen = start;
  return {std::move(start), is_new};
}

std::shared_ptr<SharedStart> Groups::add_start(const Member& member, size_t count) {
  CUBAKE_ASSERT(count > 0 && count <= member.preamble.size());
  auto start = std::make_shared<SharedStart>(setup_.scratch);
  start->family = member.family;
  start->options = member.options;
  start->preamble = member.preamble;
  start->preamble.resize(count);
  start->strictness = strictness_of(member.family);
  std::vector<const Member*> peers = peers_of(member);
  std::erase_if(peers, [&](const Member* peer) { return !may_use(*peer, *start); });
  for (const std::string& option : member.options) {
    const auto lacks = [&](const Member* peer) {
      return std::count(peer->options.begin(), peer->options.end(), option) == 0;
    };
    if (std::any_of(peers.begin(), peers.end(), lacks)) start->late.push_back(option);
  }
  starts_.push_back(start);
  setup_.shared_work.keep(start);
  return start;
}

void Groups::raise_strictness(const SharedStart& start, const Member* mismatched) {
  const std::lock_guard lock(mutex_);
  const bool names_may_do = start.strictness == Strictness::kAny &&
                            (mismatched == nullptr || !agree(mismatched->options, start.options,
                                                             Strictness::kSameMacroNames));
  Strictness& strictness = strictness_[start.family];
  strictness =
      std::max(strictness, names_may_do ? Strictness::kSameMacroNames : Strictness::kSameOptions);
}

Groups::Starts Groups::drop_unwanted() {
  Starts unwanted;
  std::erase_if(starts_, [&](const auto& known) {
    const auto start = known.lock();
    if (!start) return true;
    const auto wants = [&](const auto& entry) {
      return entry.second.is_coming && may_use(*entry.second.member, *start);
    };
    if (std::any_of(entries_.begin(), entries_.end(), wants)) return false;
    setup_.shared_work.drop(*start);
    unwanted.push_back(start);
    return true;
  });
  return unwanted;
}

}  // namespace cubake
