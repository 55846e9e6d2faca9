#include "harness/needle/needle_search.hpp"

#include <algorithm>

#include "cases/text.hpp"
#include "harness/needle/checks.hpp"
#include "harness/needle/needle_extension.hpp"
#include "harness/needle/needle_text.hpp"
#include "harness/needle/shape.hpp"
#include "harness/search/search_outcome.hpp"
#include "reports/store/result_index.hpp"

namespace attndiff {
namespace {

/// Halvings of the gap between the longest prompt that fits the context and the next.
constexpr int kStepsToContextLimit = 4;
/// Each hang costs two timeouts, so its bracket is left this wide, as a part of the length.
constexpr int64_t kHangWithinOneIn = 16;

/// Each length costs several whole prefills, so these are far fewer than a kernel's.
std::vector<int64_t> survey_lengths(int64_t first, int64_t last) {
  std::vector<int64_t> lengths = {first, last};
  for (int64_t power = 1; power < last; power *= 2)
    lengths.insert(lengths.end(), {power, power + power / 2});
  if (last < 2 * first) lengths.push_back(first + (last - first) / 2);
  std::erase_if(lengths, [&](int64_t length) { return length < first || length > last; });
  std::ranges::sort(lengths);
  return lengths;
}

/// Whether to try a length that lies between two tried ones. Next to an undecided one it would be
/// undecided too.
bool is_worth_trying(TriedLengths& lengths, const NeedleOptions& options, int64_t aim) {
  if (lengths.has(aim)) return true;
  const std::vector<int64_t> aims = lengths.aims();
  const auto above = std::ranges::upper_bound(aims, aim);
  const int64_t low = *std::prev(above);
  int64_t narrow = std::max(options.resolution, lengths.miss_near(low));
  for (const int64_t end : {low, *above}) {
    const Verdict verdict = lengths.at(end, options.least_trials).verdict;
    if (verdict == Verdict::inconclusive && !options.policy.fails(verdict)) return false;
    if (verdict == Verdict::hang) narrow = std::max(narrow, low / kHangWithinOneIn);
  }
  return *above - low > narrow;
}

/// The grid may stop well short of the end of the context, where faults like to be.
void approach_context_limit(Prober& prober) {
  Interval gap{0, 0};
  for (const auto& [aim, probe] : prober.probes()) {
    if (probe.verdict == Verdict::unsupported && gap.last == 0) gap.last = aim;
    if (gap.last == 0) gap.first = probe.verdict <= Verdict::slow ? aim : 0;
  }
  for (int step = 0; step < kStepsToContextLimit && gap.first > 0 && gap.size() > 2; ++step) {
    const int64_t middle = gap.first + (gap.last - gap.first) / 2;
    const Seen seen = prober.at(middle);
    if (seen == Seen::fails) return;
    (seen == Seen::passes ? gap.first : gap.last) = middle;
  }
}

void search_range(TriedLengths& lengths, const NeedleOptions& options, int64_t first) {
  bool is_surveying = true;
  Prober prober(
      options.policy, [&](int64_t aim) { return lengths.at(aim, options.least_trials).verdict; },
      [&](int64_t aim) { return is_surveying || is_worth_trying(lengths, options, aim); });
  prober.survey(survey_lengths(first, options.last));
  is_surveying = false;
  approach_context_limit(prober);
  bisect_changes(prober, {first, options.last});
}

/// In the server's own counts, which need not be the lengths aimed at.
SearchRecord record_of_lengths(const std::vector<Result>& results, const NeedleOptions& options) {
  SearchRecord search;
  search.axes.kv_len = -1;
  search.inputs = {Generator::needle};
  search.implementation = kServerName;
  search.axis = &axis_named("kv_len");
  search.first = options.first;
  search.last = options.last;
  const ResultIndex index(results);
  Prober counted_lengths(options.policy,
                         [&](int64_t tokens) { return index.deciding(search, tokens)->verdict; });
  for (const Result* result : needle_results(results)) {
    if (counted_lengths.at(result->axes.kv_len) == Seen::fails && !search.first_failure)
      search.first_failure = *result;
    if (!is_tested(result->verdict) && search.untested_reason.empty())
      search.untested_reason = result->message;
  }
  SearchOutcome outcome = outcome_of(counted_lengths, {});
  search.probes = std::move(outcome.probes);
  search.failing = std::move(outcome.failing);
  search.regions = std::move(outcome.regions);
  return search;
}

/// What the verdicts alone tell, with no further trial.
NeedleFinding plain_finding(const SearchRecord& search) {
  if (search.failing.empty()) return {};
  const FailingRange& range = search.failing.front();
  NeedleFinding finding{Shape::unknown, "the search did not get that far", std::nullopt, {}};
  if (range.good_before) finding.bracket = Bracket{*range.good_before, range.first, std::nullopt};
  const Verdict verdict = search.first_failure->verdict;
  if (!is_tested(verdict)) return {};
  if (verdict == Verdict::hang) {
    finding.shape = Shape::hang;
    finding.evidence = "the server took the prompt, and then fell silent";
  } else if (verdict == Verdict::slow) {
    finding.shape = Shape::slow;
    finding.evidence = "the answers are right, but late";
  } else if (!range.good_before) {
    finding.shape = Shape::from_start;
    finding.evidence = "it fails the short control, which the reference passes";
  }
  return finding;
}

/// A length past the context, or past the model's powers, is untested through no fault of the
/// server, and one too noisy to call adds nothing to a bracket below it. Any other may hide a
/// failure.
std::vector<std::string> obstacles_in(const std::vector<Result>& results,
                                      const std::optional<Bracket>& bracket,
                                      const NeedleOptions& options) {
  bool is_any_tested = false;
  for (const Result* result : needle_results(results)) {
    const std::string& check = result->checks.front().name;
    const bool is_explained =
        check == needle_check::kReference ||
        (check == needle_check::kNoise && bracket && result->axes.kv_len > bracket->last_good);
    if (result->verdict == Verdict::inconclusive && !is_explained)
      return {"at " + counted(result->axes.kv_len, "token") + ": " + result->message};
    is_any_tested = is_any_tested || always_fails(result->verdict) ||
                    (is_tested(result->verdict) && probe_of(*result).aim >= options.first &&
                     probe_of(*result).aim <= options.last);
  }
  if (is_any_tested) return {};
  return {"no length in --range could be tested"};
}

}  // namespace

NeedleOutcome search_server(TriedLengths& lengths, const NeedleOptions& options) {
  std::optional<NeedleFinding> finding;
  std::optional<std::string> loss;
  try {
    const Result control = lengths.control();
    const int64_t first = std::max(options.first, probe_of(control).aim);
    if (control.verdict <= Verdict::slow && first <= options.last) {
      search_range(lengths, options, first);
      lengths.look_into_misses();
      const SearchRecord so_far = record_of_lengths(lengths.results(), options);
      if (so_far.first_failure && so_far.first_failure->verdict == Verdict::wrong)
        finding = find_shape(lengths, options);
    }
  } catch (const ServerLost& lost) {
    loss = std::string(lost.what()) + "; --resume goes on from here";
  }
  SearchRecord search = record_of_lengths(lengths.results(), options);
  attach(search, finding ? *finding : plain_finding(search));
  return {search, loss ? std::vector{*loss}
                       : obstacles_in(lengths.results(), finding_of(search).bracket, options)};
}

}  // namespace attndiff
