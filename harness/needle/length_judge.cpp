#include "harness/needle/length_judge.hpp"

#include <algorithm>

#include "cases/axis.hpp"
#include "cases/text.hpp"
#include "harness/needle/checks.hpp"
#include "harness/needle/needle_extension.hpp"
#include "harness/needle/needle_speed.hpp"
#include "harness/needle/odds.hpp"

namespace attndiff {
namespace {

constexpr int64_t kControlTrials = 8;
constexpr int64_t kMostTrials = 16;
/// A search tries some 30 lengths, and a false alarm at any one spoils it. A false pass is cheaper:
/// the lengths beside it show it up.
constexpr double kOddsToFail = 1000;
constexpr double kOddsToPass = 0.1;
/// Four passes against four failures are just enough.
constexpr double kChanceOfReferenceLead = 0.02;
/// Enough to show a fault in a fifth of the requests 19 times in 20, if short prompts never fail.
constexpr int64_t kTrialsForMisses = 64;
constexpr double kChanceOfMisses = 0.005;
/// With more misses on short prompts than this, no such fault would stand out.
constexpr int64_t kMostShortMisses = 3;
/// A length is cleared once it has had this many trials for each miss, and as many again.
constexpr int64_t kTrialsToClearMiss = 16;
constexpr double kFarSlower = 4;
constexpr double kJumpInCost = 3;

std::string symptoms_text(const NeedleProbe& probe) {
  std::string text = count_trials(probe, Whose::server).text() + " trials passed";
  const auto answers = answers_of(probe, Whose::server);
  const auto add = [&](int64_t count, const char* noun, const char* what) {
    if (count > 0) text += ", " + counted(count, noun) + what;
  };
  for (const Recall recall : {Recall::missing, Recall::corrupted}) {
    int64_t count = 0;
    for (const NeedleAnswer* answer : answers) count += std::ranges::count(answer->recalls, recall);
    add(count, "needle", recall == Recall::missing ? " missing" : " corrupted");
  }
  add(std::ranges::count(answers, true, &NeedleAnswer::repeats), "answer", " in a loop");
  add(std::ranges::count(answers, true, &NeedleAnswer::mispaired), "answer",
      " with codes for the wrong places");
  add(std::ranges::count(answers, true, &NeedleAnswer::hit_limit), "answer", " at the token limit");
  if (const TrialCount reference = count_trials(probe, Whose::reference); reference.total() > 0)
    text += "; the reference passed " + reference.text();
  const auto failed = std::ranges::find_if(
      probe.trials, [](const NeedleTrial& trial) { return !trial.answer.passed(); });
  if (failed == probe.trials.end()) return text;
  return text + "; for " + join(failed->codes, ", ") + " it said " + in_quotes(failed->answer.text);
}

bool fails_control(TrialCount count, int64_t trials) {
  return 4 * count.failed > trials;
}

bool reference_leads(const NeedleProbe& probe) {
  return chance_of_lead(count_trials(probe, Whose::reference),
                        count_trials(probe, Whose::server)) <= kChanceOfReferenceLead;
}

/// Whether more trials might show that it leads.
bool reference_may_lead(const NeedleProbe& probe) {
  return count_trials(probe, Whose::reference).rate() > count_trials(probe, Whose::server).rate();
}

/// Runs trials until `is_settled`, or until one has a mishap, which then gives the verdict.
Result gather(TrialRunner& runner, const NeedleOptions& options, int64_t aim, bool is_control,
              const std::function<bool(const NeedleProbe&)>& is_settled) {
  Result result = blank_result(options, aim);
  std::vector<NeedleTrial>& trials = probe_of(result).trials;
  std::vector<int64_t> counts;
  while (trials.empty() || !is_settled(probe_of(result))) {
    TrialOutcome outcome = runner.run(aim, std::ssize(trials), is_control);
    if (const std::optional<Mishap>& mishap = outcome.mishap) {
      result.add_check(mishap->check, mishap->verdict, mishap->message);
      break;
    }
    counts.push_back(outcome.trial.answer.prompt_tokens);
    trials.push_back(std::move(outcome.trial));
  }
  std::ranges::sort(counts);
  if (!counts.empty()) result.axes.kv_len = counts[counts.size() / 2];
  return result;
}

/// Holds the control's own answers to each demand with which the server or the reference would
/// still pass it.
void settle_demands(NeedleProbe& probe) {
  const auto hold_to = [](NeedleProbe& held, bool NeedleDemands::*demand) {
    for (NeedleTrial& trial : held.trials) {
      trial.answer.demands.*demand = true;
      if (trial.reference) trial.reference->demands.*demand = true;
    }
  };
  for (const auto demand : {&NeedleDemands::pairing, &NeedleDemands::ending}) {
    NeedleProbe stricter = probe;
    hold_to(stricter, demand);
    const auto passes = [&](Whose whose) {
      return !fails_control(count_trials(stricter, whose), std::ssize(probe.trials)) &&
             count_trials(stricter, whose).total() == std::ssize(probe.trials);
    };
    if (passes(Whose::server) || (passes(Whose::reference) && reference_leads(stricter)))
      probe = stricter;
  }
}

/// The first token may cost the square of the length, and each later one the length.
void check_speed(const Result* shorter, Result& result) {
  const NeedleProbe& probe = probe_of(result);
  std::optional<std::string> slowness =
      slower_than(probe, probe, Whose::reference, {kFarSlower, kFarSlower}, "on the reference");
  if (!slowness && shorter != nullptr) {
    const double growth = static_cast<double>(result.axes.kv_len) / shorter->axes.kv_len;
    slowness = slower_than(probe, probe_of(*shorter), Whose::server,
                           {kJumpInCost * growth * growth, kJumpInCost * growth},
                           "at " + counted(shorter->axes.kv_len, "token"));
  }
  result.add_check(needle_check::kSpeed, slowness ? Verdict::slow : Verdict::pass,
                   slowness.value_or(""));
}

}  // namespace

Result blank_result(const NeedleOptions& options, int64_t aim) {
  Result result;
  result.axes.kv_len = aim;
  result.axes.inputs = Generator::needle;
  result.implementation = kServerName;
  attach(result, {aim, options.seed, options.depths, {}});
  result.repro = options.command;
  result.repro.add("--range", std::to_string(aim) + ".." + std::to_string(aim));
  return result;
}

Result judge_control(TrialRunner& runner, const NeedleOptions& options, int64_t aim) {
  const int64_t trials = std::max(kControlTrials, options.least_trials);
  const auto has_failed = [&](const NeedleProbe& probe) {
    return fails_control(count_trials(probe, Whose::server), trials);
  };
  Result result = gather(runner, options, aim, true, [&](const NeedleProbe& probe) {
    return std::ssize(probe.trials) >= trials ||
           (has_failed(probe) && (reference_leads(probe) || !reference_may_lead(probe)));
  });
  if (!result.checks.empty()) return result;
  if (!runner.knows_demands()) settle_demands(probe_of(result));
  const NeedleProbe& probe = probe_of(result);
  if (!has_failed(probe)) {
    result.add_check(needle_check::kControl, Verdict::pass, "");
  } else if (reference_leads(probe)) {
    result.add_check(needle_check::kControl, Verdict::wrong, symptoms_text(probe));
  } else {
    result.add_check(needle_check::kControl, Verdict::inconclusive,
                     std::string("the model fails the short control") +
                         (options.form == Form::chat ? " (try --form completion): " : ": ") +
                         symptoms_text(probe));
  }
  check_speed(nullptr, result);
  return result;
}

Result judge_length(TrialRunner& runner, const NeedleOptions& options, int64_t aim,
                    int64_t least_trials, const std::vector<Result>& known) {
  TrialCount sound;
  const Result* shorter = nullptr;
  for (const Result& other : known) {
    if (probe_of(other).aim >= aim || other.verdict > Verdict::slow) continue;
    // Lengths that only just passed would lower the bar step by step along a fade.
    if (&other == &known.front() || std::ssize(probe_of(other).trials) < kMostTrials) {
      for (const NeedleTrial& trial : probe_of(other).trials) sound.add(trial.answer);
    }
    if (other.verdict == Verdict::pass &&
        (shorter == nullptr || probe_of(other).aim > probe_of(*shorter).aim)) {
      shorter = &other;
    }
  }
  const auto odds_of = [&](const NeedleProbe& probe) {
    return odds_of_failure(count_trials(probe, Whose::server), sound);
  };
  Result result = gather(runner, options, aim, false, [&](const NeedleProbe& probe) {
    const int64_t trials = std::ssize(probe.trials);
    if (trials >= std::max(kMostTrials, 2 * least_trials)) return true;
    if (trials < least_trials) return false;
    return odds_of(probe) <= kOddsToPass ||
           (odds_of(probe) >= kOddsToFail &&
            (reference_leads(probe) || !reference_may_lead(probe)));
  });
  if (!result.checks.empty()) return result;

  const NeedleProbe& probe = probe_of(result);
  const double odds = odds_of(probe);
  const bool has_reference = count_trials(probe, Whose::reference).total() > 0;
  if (odds < 1) {
    result.add_check(needle_check::kRetrieval, Verdict::pass, "");
  } else if (has_reference && !reference_leads(probe) &&
             odds_of_failure(count_trials(probe, Whose::reference), sound) >= 1) {
    result.add_check(
        needle_check::kReference, Verdict::inconclusive,
        "the reference fails too, so the model may be at its limit: " + symptoms_text(probe));
  } else if (odds >= kOddsToFail || (has_reference && reference_leads(probe))) {
    const bool is_alone = options.reference && !has_reference;
    result.add_check(needle_check::kRetrieval, Verdict::wrong,
                     symptoms_text(probe) + (is_alone ? "; too long for the reference" : ""));
  } else {
    result.add_check(needle_check::kNoise, Verdict::inconclusive,
                     "too noisy to call (raise --trials): " + symptoms_text(probe));
  }
  check_speed(shorter, result);
  return result;
}

Result judge_misses(TrialRunner& runner, const NeedleOptions& options, int64_t aim,
                    int64_t control_aim) {
  const Result short_run = gather(runner, options, control_aim, true, [](const NeedleProbe& probe) {
    const TrialCount count = count_trials(probe, Whose::server);
    return count.total() >= kTrialsForMisses || count.failed > kMostShortMisses;
  });
  const TrialCount sound = count_trials(probe_of(short_run), Whose::server);
  const auto is_worse = [&](const NeedleProbe& probe) {
    return chance_of_lead(sound, count_trials(probe, Whose::server)) <= kChanceOfMisses;
  };
  Result result = gather(runner, options, aim, false, [&](const NeedleProbe& probe) {
    const TrialCount count = count_trials(probe, Whose::server);
    return count.total() >= std::min(kTrialsForMisses, kTrialsToClearMiss * (count.failed + 1)) ||
           sound.failed > kMostShortMisses ||
           (is_worse(probe) && (!options.reference || reference_leads(probe)));
  });
  if (!result.checks.empty()) return result;
  const NeedleProbe& probe = probe_of(result);
  const std::string symptoms = symptoms_text(probe) + "; short prompts passed " + sound.text();
  const bool has_reference = count_trials(probe, Whose::reference).total() > 0;
  if (!is_worse(probe) || (has_reference && !reference_leads(probe))) {
    result.add_check(needle_check::kRetrieval, Verdict::pass, "");
  } else if (has_reference) {
    result.add_check(needle_check::kRetrieval, Verdict::wrong, symptoms);
  } else {
    result.add_check(needle_check::kNoise, Verdict::inconclusive,
                     "it slips more often than on short prompts, and only --reference-url can tell "
                     "whether the model does: " +
                         symptoms);
  }
  return result;
}

}  // namespace attndiff
