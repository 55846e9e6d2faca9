// What `attndiff needle` adds to a result and to a search.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace attndiff {

enum class Recall { found, corrupted, missing };
inline constexpr std::array<std::string_view, 3> kRecallNames = {"found", "corrupted", "missing"};

/// What a model is held to beyond its codes, since it did so on short prompts.
struct NeedleDemands {
  bool pairing = false;  // each code goes with its own place
  bool ending = false;   // a reply ends by itself
};

/// What one server made of one prompt.
struct NeedleAnswer {
  int64_t prompt_tokens = 0;  // by the server's own count
  int64_t answer_tokens = 0;  // of the longest reply, with its reasoning
  int64_t token_limit = 0;
  std::vector<Recall> recalls;  // one for each depth
  bool repeats = false;
  bool hit_limit = false;
  bool mispaired = false;  // it has every code, but not each for its own place
  NeedleDemands demands;
  double first_token_seconds = 0;  // 0 if it could not be timed
  double tokens_per_second = 0;    // likewise
  std::string text;                // its start, less any reasoning
  std::vector<std::string> retried;

  bool has_every_code() const;
  bool passed() const;
};

struct NeedleTrial {
  std::vector<std::string> codes;
  int64_t filler = 0;  // words and full stops
  NeedleAnswer answer;
  std::optional<NeedleAnswer> reference;
};

/// The trials at one length.
struct NeedleProbe {
  int64_t aim = 0;  // the length asked for; the result's kv_len is the server's count
  int64_t seed = 0;
  std::vector<int64_t> depths;  // in percent
  std::vector<NeedleTrial> trials;
};

enum class Shape { none, cliff, fade, hang, slow, from_start, unknown };
inline constexpr std::array<std::string_view, 7> kShapeNames = {
    "none", "cliff", "fade", "hang", "slow", "from-start", "unknown"};

/// The change lies after `last_good`, and no later than `first_bad`.
struct Bracket {
  int64_t last_good = 0;
  int64_t first_bad = 0;
  std::optional<double> confidence;
};

struct NeedleFinding {
  Shape shape = Shape::none;
  std::string evidence;  // for the shape, in words
  std::optional<Bracket> bracket;
  std::string kernel_command;
};

struct TrialCount {
  int64_t passed = 0;
  int64_t failed = 0;

  void add(const NeedleAnswer& answer) { ++(answer.passed() ? passed : failed); }
  int64_t total() const { return passed + failed; }
  double rate() const { return total() == 0 ? 0 : static_cast<double>(passed) / total(); }
  /// "3 of 8".
  std::string text() const;
};

enum class Whose { server, reference };

/// The reference may have answered only some of the trials, or none.
std::vector<const NeedleAnswer*> answers_of(const NeedleProbe& probe, Whose whose);
TrialCount count_trials(const NeedleProbe& probe, Whose whose);
/// How many needles at the depth with this index were found, corrupted and missing.
std::array<int64_t, 3> count_recalls(const NeedleProbe& probe, Whose whose, size_t depth);

/// Of one timing, the values that are known, in rising order.
std::vector<double> timings(const NeedleProbe& probe, Whose whose, double NeedleAnswer::*timing);
/// 0 if none is known.
double median_timing(const NeedleProbe& probe, Whose whose, double NeedleAnswer::*timing);

}  // namespace attndiff
