#include "harness/hunt/draw/territory.hpp"

#include <algorithm>
#include <cmath>

#include "cases/operator_type.hpp"
#include "harness/hunt/draw/band_table.hpp"

namespace attndiff::hunt {
namespace {

constexpr int kMostRunsOfAim = 4;
constexpr int kMostRunsOfBasicBand = 12;
constexpr size_t kMostSamples = 64;
constexpr int kMostDeadEnds = 4;
constexpr int kMostAimsForCase = 40;
/// Of all cases, those that try a declined band again beside other bands.
constexpr double kSecondChanceShare = 0.1;
constexpr double kLastChanceShare = 0.01;
constexpr double kExoticShare = 0.3;
constexpr double kShapeShare = 0.6;

int64_t distance_between(const Case& a, const Case& b) {
  return std::ranges::count_if(
      axis_table(), [&](const Axis& axis) { return axis.value_in(a) != axis.value_in(b); });
}

}  // namespace

Territory::Territory(const Space& space, const Case& foothold)
    : space_(space),
      acceptance_(space.size()),
      coverage_(space.size()),
      footholds_{foothold},
      aims_(space.size()) {
  for (BandId band = 0; band < space.size(); ++band) {
    const Axis& axis = space[band].axis();
    if (reads(foothold, axis) && space.bands_of(axis).size() > 1) untaken_.push_back(band);
  }
}

bool Territory::is_given_up(const Aim& aim) {
  return aim.runs >= kMostRunsOfAim || aim.dead_ends >= kMostDeadEnds;
}

bool Territory::try_aim(Aim& aim, const Case& base, const Bands& bands, Composer& composer,
                        double work) {
  if (work <= aim.too_little_work) return false;
  const Composer::Start start = composer.start(base, bands);
  if (start == Composer::Start::too_large) aim.too_little_work = work;
  aim.dead_ends += start == Composer::Start::not_found ? 1 : 0;
  aim.runs += start == Composer::Start::made ? 1 : 0;
  return start == Composer::Start::made;
}

bool Territory::aim_at_band(Composer& composer, double work, Dice& dice) {
  const bool gives_last_chance = dice.chance(kLastChanceShare);
  const bool gives_second_chance = dice.chance(kSecondChanceShare);
  dice.shuffle(untaken_);
  for (const BandId band : untaken_) {
    Aim& aim = aims_(band, band);
    const bool has_tries_left =
        aim.dead_ends < kMostDeadEnds &&
        aim.runs < (is_basic(space_[band].axis()) ? kMostRunsOfBasicBand : kMostRunsOfAim);
    const bool is_due =
        has_tries_left ? aim.runs == 0 || gives_second_chance : gives_last_chance && aim.runs > 0;
    if (!is_due) continue;
    const Case& base = dice.one_of(aim.runs > 0 && dice.chance(0.7) ? samples_ : footholds_);
    if (try_aim(aim, base, {band}, composer, work)) return true;
  }
  return false;
}

/// Gives the risk of the pair that it aims at.
std::optional<double> Territory::aim_at_pair(Composer& composer, double work, bool exotic,
                                             Dice& dice) {
  // A large allowance is rare, so it goes first to the pairs that need one.
  const int looks_for_large = dice.chance(0.5) ? 500 : 0;
  for (int aims = 0, looks = 0; aims < kMostAimsForCase && looks < 1000 && !open_.empty();
       ++looks) {
    const size_t index = dice.below(open_.size());
    const auto [a, b] = open_[index];
    Aim& aim = aims_(a, b);
    if (coverage_.has(a, b) || acceptance_.is_refused(a, b) || is_given_up(aim)) {
      open_[index] = open_.back();
      open_.pop_back();
      continue;
    }
    if (work <= aim.too_little_work || (looks < looks_for_large && 16 * aim.too_little_work < work))
      continue;
    if (!exotic && (space_.is_rare(a) || space_.is_rare(b))) continue;
    ++aims;
    // What was declined may have been declined for a third value.
    const Case& base =
        aim.runs % 2 == 1 ? dice.one_of(samples_) : *acceptance_.home_of(dice.chance(0.5) ? a : b);
    if (try_aim(aim, base, {a, b}, composer, work)) return acceptance_.risk(a, b);
  }
  return std::nullopt;
}

/// Two large sizes seldom meet by chance, since the first leaves no room for the second. The
/// rarest pairs go first.
bool Territory::aim_at_shape(Composer& composer, double work, Dice& dice) {
  Bands sizes = acceptance_.taken();
  std::erase_if(sizes, [&](BandId band) {
    const Axis& axis = space_[band].axis();
    return !is_basic(axis) || axis.takes.kind != AxisKind::integer || axis.is<&Case::page_size>();
  });
  std::vector<std::pair<BandId, BandId>> pairs;
  for (int aims = 0; aims < kMostAimsForCase && !sizes.empty(); ++aims) {
    const BandId a = dice.one_of(sizes);
    const BandId b = dice.one_of(sizes);
    if (coverage_.has(a, b) && work > aims_(a, b).too_little_work) pairs.emplace_back(a, b);
  }
  std::ranges::stable_sort(
      pairs, {}, [&](const auto& pair) { return coverage_.tests_of(pair.first, pair.second); });
  return std::ranges::any_of(pairs, [&](const auto& pair) {
    return composer.start(dice.one_of(footholds_), {pair.first, pair.second}) ==
               Composer::Start::made &&
           composer.is_large();
  });
}

bool Territory::aim_at_triple(Composer& composer, bool exotic, Dice& dice) {
  Bands taken = acceptance_.taken();
  if (!exotic)
    std::erase_if(taken, [&](BandId band) { return role_of(space_[band].axis()) == Role::rare; });
  for (int aims = 0, looks = 0; aims < 4 && looks < 1000 && !taken.empty(); ++looks) {
    const BandId a = dice.one_of(taken);
    const BandId b = dice.one_of(taken);
    const BandId c = dice.one_of(taken);
    if (!coverage_.has(a, b) || !coverage_.has(a, c) || !coverage_.has(b, c) ||
        coverage_.has(a, b, c))
      continue;
    ++aims;
    if (composer.start(*acceptance_.home_of(a), {a, b, c}) == Composer::Start::made) return true;
  }
  return false;
}

std::optional<Case> Territory::draw(Allowance allowance, const KnownFaultAt& known_fault_at,
                                    Dice& dice) {
  // --set may leave only large cases.
  allowance = allowance.with_room_for(footholds_.front(), 4);
  Composer composer(space_, acceptance_, allowance, known_fault_at, dice);
  if (aim_at_band(composer, allowance.work, dice)) return composer.made();
  // Rare features are crowded into some of the cases, since many a kernel takes another path there.
  const bool exotic = dice.chance(kExoticShare);
  const std::optional<double> risk =
      !exotic && dice.chance(kShapeShare) && aim_at_shape(composer, allowance.work, dice)
          ? 0.0
          : aim_at_pair(composer, allowance.work, exotic, dice);
  if (!risk && !aim_at_triple(composer, exotic, dice) &&
      composer.start(dice.one_of(footholds_), {}) != Composer::Start::made)
    return std::nullopt;
  // A suspect pair goes alone, so that a refusal names it.
  if (dice.chance(risk.value_or(0))) return composer.made();
  composer.enrich(coverage_, boldness_);
  if (dice.chance(0.3)) composer.move_to_edge();
  return composer.made();
}

void Territory::add_pass(const Case& c) {
  const Bands bands = space_.bands_in(c);
  const size_t known = acceptance_.taken().size();
  acceptance_.add_taken(c, bands);
  const Bands& taken = acceptance_.taken();
  for (size_t i = known; i < taken.size(); ++i) {
    std::erase(untaken_, taken[i]);
    for (size_t j = 0; j < i; ++j) {
      if (&space_[taken[i]].axis() != &space_[taken[j]].axis())
        open_.emplace_back(taken[j], taken[i]);
    }
  }
  if (samples_.size() < kMostSamples) samples_.push_back(c);
  samples_[hash_at(0, ++passes_) % samples_.size()] = c;
  coverage_.add(bands);
  boldness_ = std::min(1.0, boldness_ * 1.04);
}

void Territory::add_declined(const Case& c) {
  acceptance_.add_declined(space_.bands_in(c));
  boldness_ = std::max(0.1, boldness_ * 0.9);
}

void Territory::add_foothold(const Case& c) {
  if (std::ranges::count(footholds_, c) == 0) footholds_.push_back(c);
}

const Case& Territory::foothold_nearest(const Case& c) const {
  return *std::ranges::min_element(footholds_, {},
                                   [&](const Case& own) { return distance_between(own, c); });
}

double Territory::weight() const {
  const auto bands = static_cast<double>(acceptance_.taken().size() + unreached().size() + 1);
  // Faults lie where features meet, and a case takes longer for each output that is judged.
  const auto outputs = std::max<size_t>(operator_type(op()).outputs.size(), 2);
  return std::pow(bands, 7) / static_cast<double>(outputs);
}

Bands Territory::unreached() const {
  Bands bands = untaken_;
  std::erase_if(bands, [&](BandId band) {
    return aims_(band, band).runs > 0 || is_given_up(aims_(band, band));
  });
  std::ranges::sort(bands);
  return bands;
}

int64_t Territory::open_pairs() const {
  return std::ranges::count_if(open_, [&](const auto& pair) {
    const auto [a, b] = pair;
    return !coverage_.has(a, b) && !acceptance_.is_refused(a, b) && !is_given_up(aims_(a, b));
  });
}

std::vector<std::pair<BandId, BandId>> Territory::refused_pairs() const {
  Bands taken = acceptance_.taken();
  std::ranges::sort(taken);
  std::vector<std::pair<BandId, BandId>> refused;
  for_each_pair(taken, [&](BandId a, BandId b) {
    if (acceptance_.is_refused(a, b)) refused.emplace_back(a, b);
  });
  return refused;
}

}  // namespace attndiff::hunt
