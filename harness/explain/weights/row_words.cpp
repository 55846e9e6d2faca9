#include "harness/explain/weights/row_words.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cases/text.hpp"
#include "harness/explain/weights/key_words.hpp"
#include "harness/explain/weights/scoring_words.hpp"

namespace attndiff::explain {
namespace {

constexpr int64_t kMostClauses = 4;

/// Runs of the keys for which `holds` is true. They go on across those for which it gives nothing.
std::vector<KeyRange> runs_where(int64_t keys,
                                 const std::function<std::optional<bool>(int64_t)>& holds) {
  std::vector<KeyRange> runs;
  bool is_open = false;
  for (int64_t key = 0; key < keys; ++key) {
    const std::optional<bool> own = holds(key);
    if (!own) continue;
    if (*own && !is_open) runs.push_back({key, key});
    if (*own) runs.back().end = key + 1;
    is_open = *own;
  }
  return runs;
}

void append_key(std::vector<KeyRange>& runs, int64_t key) {
  if (runs.empty() || runs.back().end != key) runs.push_back({key, key});
  ++runs.back().end;
}

/// Detours that differ only in their keys.
struct DetourGroup {
  enum class Kind { stray, rescored, other_k, other_v, either };

  Detour first;
  std::vector<KeyRange> of_values{};
  std::vector<KeyRange> of_keys{};
  Kind kind = Kind::stray;

  Holder key_holder() const { return first.scoring.keys.value_or(first.values); }
  /// The row's keys that it stands for.
  std::vector<KeyRange> places() const {
    if (kind == Kind::stray) return {};
    return kind == Kind::other_v || kind == Kind::either ? of_keys : of_values;
  }
};

class RowWriter {
 public:
  RowWriter(const RowReading& reading, const RowModel& model) : reading_(reading), model_(model) {
    RowModel due = model;
    std::ranges::fill(due.factors, 0);
    reading.show(reading.problem().keys_of(reading.row()), due);
    due_ = std::move(due.factors);
    stands_.resize(due_.size());
    group_detours();
  }

  std::vector<KeyRange> lost() const {
    return runs_where(std::ssize(due_), [&](int64_t key) -> std::optional<bool> {
      return due_[key] > 0 ? std::optional(is_lost(key)) : std::nullopt;
    });
  }

  std::vector<Departure> departures() {
    if (model_.home != reading_.truth().home) {
      add(Facet::source,
          model_.home.sequence == reading_.row().sequence ? "wrong-head-mapping" : "wrong-sequence",
          "it reads the K and V" + holder_text(reading_, model_.home));
    }
    if (const auto scores = scoring_departure(reading_, model_.scoring)) found_.push_back(*scores);
    for (const DetourGroup& group : groups_) add_detour(group);
    if (!add_replacement()) {
      add_strays();
      add_lost_and_leaked();
      add_factors();
    }
    add_total();
    return found_;
  }

 private:
  bool is_lost(int64_t key) const {
    return due_[key] > 0 && model_.factors[key] == 0 && !stands_[key];
  }

  /// Whether they should have weight, and lack their own.
  bool are_vacant(Holder holder, const std::vector<KeyRange>& runs) const {
    for (const KeyRange& run : runs) {
      for (int64_t key = run.first; key < run.end; ++key) {
        if (key >= std::ssize(due_) || due_[key] == 0 || model_.factors[key] == 1) return false;
      }
    }
    return holder == model_.home;
  }

  void group_detours() {
    for (const Detour& detour : model_.detours) {
      auto group = std::ranges::find_if(groups_, [&](const DetourGroup& other) {
        return other.first.values == detour.values && other.first.scoring == detour.scoring;
      });
      if (group == groups_.end()) group = groups_.insert(group, {detour});
      for (int64_t key = detour.keys.first; key < detour.keys.end; ++key) {
        append_key(group->of_values, key);
        append_key(group->of_keys, detour.scoring.key_for(key));
      }
    }
    for (DetourGroup& group : groups_) {
      using enum DetourGroup::Kind;
      const bool has_own_v = group.first.values == model_.home;
      if (!group.first.scoring.moves_keys()) {
        group.kind = has_own_v ? rescored : stray;
      } else if (group.first.scoring.key_xor != 0 ||
                 (are_vacant(group.first.values, group.of_values) &&
                  are_vacant(group.key_holder(), group.of_keys))) {
        group.kind = either;
      } else if (group.key_holder() == model_.home &&
                 !are_vacant(group.first.values, group.of_values)) {
        group.kind = other_v;
      } else {
        group.kind = has_own_v ? other_k : stray;
      }
      for (const KeyRange& run : group.places()) {
        for (int64_t key = run.first; key < std::min(run.end, std::ssize(due_)); ++key)
          stands_[key] = true;
      }
    }
  }

  void add(Facet facet, const std::string& name, const std::string& text) {
    if (found_.empty() || found_.back().facet != facet)
      return found_.push_back({facet, name, text});
    if (std::ranges::count(found_.back().text, ';') < kMostClauses - 1)
      found_.back().text += "; " + text;
  }

  void add_detour(const DetourGroup& group) {
    using enum DetourGroup::Kind;
    const Scoring& scoring = group.first.scoring;
    const std::string weighted = std::abs(group.first.factor - 1) > reading_.relative_error()
                                     ? fmt::format(", and weighted by {:.3g}", group.first.factor)
                                     : "";
    if (group.kind == rescored) {
      const Departure how =
          scoring_departure(reading_, scoring)
              .value_or(Departure{Facet::scores, "wrong-scores", "the scores are right"});
      add(Facet::detours, how.name, "for " + runs_text(group.of_values) + " alone, " + how.text);
    }
    if (scoring.key_xor != 0) {
      add(Facet::detours, "k-and-v-mismatched",
          fmt::format("the V of key j goes with the weight of key j xor {}, as from V or K read in "
                      "that order, for j in {}",
                      scoring.key_xor,
                      keys_text({group.of_values.front().first, group.of_values.back().end})));
    } else if (group.kind == either) {
      add(Facet::detours, "k-and-v-mismatched",
          fmt::format("the weights of {} go with the V of {}: V is read from {}, or to the same "
                      "effect K from {}",
                      runs_text(group.of_keys), runs_text(group.of_values),
                      shift_text(-scoring.key_shift), shift_text(scoring.key_shift)));
    }
    if (group.kind != other_k && group.kind != other_v) return;
    const bool is_k = group.kind == other_k;
    const Holder from = is_k ? group.key_holder() : group.first.values;
    const int64_t shift = is_k ? scoring.key_shift : -scoring.key_shift;
    const bool is_near = from == model_.home;
    std::string text =
        fmt::format("the {} of {} is read from {}", is_k ? "K" : "V", runs_text(group.places()),
                    tokens_text(reading_, from, is_k ? group.of_keys : group.of_values));
    if (is_near) text += ", " + shift_text(shift);

    if (!is_k) text += ", under the right weights";
    add(Facet::detours,
        is_near && shift < 0 ? (is_k ? "stale-k-tile" : "stale-v-tile")
                             : (is_k ? "k-misread" : "v-misread"),
        text + weighted);
  }

  /// As many tokens too many as are lost have been read in their place.
  bool add_replacement() {
    std::vector<std::string> sources;
    int64_t surplus = 0;
    for (const DetourGroup& group : groups_) {
      if (group.kind != DetourGroup::Kind::stray) continue;
      sources.push_back(tokens_text(reading_, group.first.values, group.of_values));
      for (const KeyRange& run : group.of_values)
        surplus += run.count() * std::lround(group.first.factor);
    }
    // Those that are read twice may be most, and so have the factor 1.
    double once = 1;
    for (const WeightedKeys& part : parts_of(model_)) once = std::min(once, part.factor);
    const auto times = [&](int64_t key) {
      return std::round(model_.factors[key] / once) - due_[key];
    };
    int64_t missing = 0;
    bool is_repeated = !sources.empty();
    for (int64_t key = 0; key < std::ssize(due_); ++key) {
      const double factor = model_.factors[key] / once;
      if (std::abs(factor - std::round(factor)) > reading_.relative_error() * factor) return false;
      missing += is_lost(key) ? 1 : 0;
      surplus += std::max<int64_t>(0, std::lround(times(key)));
      is_repeated = is_repeated || factor > 1.5;
    }
    if (missing == 0 || missing != surplus) return false;
    const std::vector<KeyRange> own =
        runs_where(std::ssize(due_), [&](int64_t key) { return times(key) > 0; });
    const std::vector<KeyRange> gone = lost();
    const int64_t page = reading_.sample().axes.page_size;
    const bool is_page = reading_.sample().axes.layout == Layout::paged && missing > 1 &&
                         gone[0].first % page == 0 && (own.empty() || own[0].first % page == 0);
    if (!is_repeated && !is_page) return false;
    const bool is_shifted =
        sources.empty() && own.size() == 1 && gone.size() == 1 && own[0].count() == missing;
    if (!own.empty()) sources.insert(sources.begin(), runs_text(own));
    const int64_t shift = is_shifted ? own[0].first - gone[0].first : 0;
    add(Facet::detours,
        is_page     ? "page-misaddressed"
        : shift < 0 ? "stale-k-and-v-tile"
                    : "k-and-v-misread",
        "the K and V of " + runs_text(gone) + " are read from " + shortened(sources) +
            (is_shifted ? ", " + shift_text(shift) : "") +
            (is_page ? ", so from the wrong page" : ""));
    return true;
  }

  void add_strays() {
    for (const DetourGroup& group : groups_) {
      if (group.kind != DetourGroup::Kind::stray) continue;
      add(Facet::detours, "keys-leaked",
          "it gives weight to " + tokens_text(reading_, group.first.values, group.of_values));
    }
  }

  const char* why_hidden(int64_t key) const {
    const Mask& mask = reading_.problem().mask;
    const int64_t own = reading_.truth().scoring.anchor;
    if (key >= reading_.lengths().kv) return "past the sequence's length";
    if (mask.causal && key > own) return "of the future";
    if (mask.chunk > 0 && (own < 0 || key / mask.chunk != own / mask.chunk))
      return "of another chunk";
    if (mask.window > 0 && key <= own - mask.window) return "behind the window";
    const bool is_too_late = mask.window_right != Mask::kOpen && key > own + mask.window_right;
    return is_too_late ? "past the window's right limit" : "hidden by the mask tensor";
  }

  void add_lost_and_leaked() {
    if (const std::vector<KeyRange> gone = lost(); !gone.empty())
      add(Facet::keys, "keys-lost", runs_are(gone) + "lost");
    const auto leaks = [&](int64_t key) {
      return due_[key] == 0 && (model_.factors[key] > 0 || stands_[key]);
    };
    std::vector<std::string_view> reasons;
    for (int64_t key = 0; key < std::ssize(due_); ++key) {
      if (leaks(key) && std::ranges::count(reasons, why_hidden(key)) == 0)
        reasons.emplace_back(why_hidden(key));
    }
    for (const std::string_view reason : reasons) {
      const auto runs = runs_where(std::ssize(due_), [&](int64_t key) -> std::optional<bool> {
        if (!leaks(key) && reason != "hidden by the mask tensor" &&
            reading_.scorer().hides(model_.scoring, key))
          return std::nullopt;
        return leaks(key) && why_hidden(key) == reason;
      });
      add(Facet::keys, "keys-leaked", fmt::format("{}leaked, though {}", runs_are(runs), reason));
    }
  }

  void add_factors() {
    if (!model_.garbled.empty()) {
      add(Facet::factors, "keys-garbled",
          "the weights of " + runs_text(model_.garbled) +
              " are wrong, each by a factor of its own, as from a wrong K, bias or scale");
    }
    std::vector<std::string> items;
    std::vector<KeyRange> struck;
    bool is_twice = true;
    for (const auto& [keys, factor] : parts_of(model_)) {
      const bool is_garbled = std::ranges::any_of(
          model_.garbled,
          [first = keys.first](KeyRange run) { return first >= run.first && first < run.end; });
      if (factor == 1 || is_garbled) continue;
      is_twice = is_twice && std::abs(factor - 2) < 2 * reading_.relative_error();
      const std::string by = fmt::format("by {:.{}g}", factor, std::abs(factor - 1) < 0.05 ? 5 : 3);
      items.push_back(items.empty() ? runs_are({keys}) + "weighted " + by
                                    : keys_text(keys) + " " + by);
      struck.push_back(keys);
    }
    if (!items.empty())
      add(Facet::factors, is_twice ? "keys-counted-twice" : "keys-reweighted",
          is_twice ? runs_are(struck) + "counted twice" : shortened(items));
  }

  void add_total() {
    const double due = total_of(reading_.weights_of(reading_.truth()));
    const double total = reading_.total();
    if (model_.keeps_true_sum) {
      add(Facet::total, "wrong-sum",
          fmt::format(
              "the softmax's sum is the true one, so the weights add up to {:.4g}, not {:.4g}",
              total, due));
    } else if (model_.gain != 1 && reading_.problem().sinks.empty()) {
      add(Facet::total, "output-scaled",
          fmt::format("the output is scaled by {:.4g}, as by a wrong softmax sum or scale of V",
                      model_.gain));
    } else if (model_.gain != 1) {
      add(Facet::total,
          total < 1 + reading_.relative_error() ? "wrong-sink-share" : "output-scaled",
          fmt::format("the output is scaled by {:.4g}, which leaves the sink a share of {:.3g} in "
                      "place of {:.3g}",
                      model_.gain, 1 - total, 1 - total / model_.gain));
    }
  }

  const RowReading& reading_;
  const RowModel& model_;
  std::vector<double> due_;  // 1 for the keys that the model's own mask and the true position show
  std::vector<bool> stands_;
  std::vector<DetourGroup> groups_;
  std::vector<Departure> found_;
};

}  // namespace

std::vector<Departure> departures_of(const RowReading& reading, const RowModel& model) {
  return RowWriter(reading, model).departures();
}

std::vector<WeightedKeys> parts_of(const RowModel& model) {
  std::vector<WeightedKeys> parts;
  for (int64_t key = 0; key < std::ssize(model.factors); ++key) {
    const double factor = model.factors[key];
    if (factor == 0) continue;
    if (parts.empty() || parts.back().factor != factor) parts.push_back({{key, key}, factor});
    parts.back().keys.end = key + 1;
  }
  return parts;
}

std::vector<KeyRange> lost_keys(const RowReading& reading, const RowModel& model) {
  return RowWriter(reading, model).lost();
}

}  // namespace attndiff::explain
