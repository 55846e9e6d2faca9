#include "harness/operators/softmax/host_screen.hpp"

#include <iostream>
#include <utility>

#include "harness/operators/softmax/agreement.hpp"
#include "oracles/row_sample.hpp"
#include "oracles/screen/doubts.hpp"

namespace attndiff {

std::string warn_of_screen(const std::string& fault) {
  const std::string warning = "WARNING: the screen " + fault +
                              ". fp64 alone judges from here on, which is slower. Suspect the "
                              "compiler or the hardware.\n";
  std::cerr << "\nattndiff: " + warning << std::flush;
  return warning;
}

std::optional<ScreenedRows> AuditedScreen::screen(const Problem& problem,
                                                  std::span<const RowId> rows) {
  std::call_once(tried_, [&] {
    for (const char* text : kScreenTrials) {
      const Problem trial = problems_of(parse_case(text)).front();
      audited(trial, all_rows(trial), all_rows(trial));
    }
  });
  return audited(problem, rows, audit_rows(problem));
}

std::optional<ScreenedRows> AuditedScreen::audited(const Problem& problem,
                                                   std::span<const RowId> rows,
                                                   std::vector<RowId> audited) {
  if (is_given_up_) return std::nullopt;
  ScreenedRows screened = compute_(problem, rows);
  std::erase_if(audited, [&](const RowId& row) { return !std::ranges::binary_search(rows, row); });
  const Truth authority = eigen_oracle(problem, audited, false);
  std::vector<double> output(problem.v_head_dim);
  for (size_t i = 0; i < audited.size(); ++i) {
    const size_t index = std::ranges::lower_bound(rows, audited[i]) - rows.begin();
    const RowStats stats = screened.row(problem, audited[i], index).read(output);
    if (screen_agrees(problem, {}, {authority.output(i), authority.stats[i]}, {output, stats}))
      continue;
    if (!is_given_up_.exchange(true))
      warn_of_screen("on the CPU disagrees with Eigen at " + row_text(audited[i]));
    return std::nullopt;
  }
  return screened;
}

AuditedScreen& host_screen() {
  static AuditedScreen screen(cpu_screen);
  return screen;
}

ErrorTally ScreenedJudge::judge(const Problem& problem, std::span<const RowId> rows,
                                std::span<const float> values, const Method& method) {
  const size_t width = values.size() / rows.size();
  const auto actual = [&](size_t i) { return values.subspan(i * width, width); };
  const ProblemView view = problem;
  const auto screen = [&](size_t i, ErrorTally& tally) {
    const float* lse = std::cmp_greater(width, problem.v_head_dim) ? &actual(i).back() : nullptr;
    return screen_row(view, rows[i], {Format::fp32, actual(i).data(), lse},
                      screened_.row(view, rows[i], i), method, tally);
  };
  ErrorTally tally;
  std::vector<float> doubts(rows.size());
  for (size_t i = 0; i < rows.size(); ++i) doubts[i] = screen(i, tally);
  const std::vector<int64_t> chosen =
      left_to_fp64(doubts, std::ssize(sample_) / 2 + 1,
                   [&](int64_t i) { return std::ranges::binary_search(sample_, rows[i]); });
  if (chosen.empty()) return tally;

  std::vector<RowId> left(chosen.size());
  std::ranges::transform(chosen, left.begin(), [&](int64_t i) { return rows[i]; });
  if (left != left_) {
    truth_of_left_ = eigen_oracle(problem, left, false);
    left_ = std::move(left);
  }
  tally = {};
  for (size_t i = 0, next = 0; i < rows.size(); ++i) {
    if (next < chosen.size() && std::cmp_equal(chosen[next], i)) {
      tally.judge(problem, rows[i], actual(i), truth_of_left_.output(next),
                  truth_of_left_.stats[next], method);
      ++next;
    } else {
      screen(i, tally);
    }
  }
  return tally;
}

}  // namespace attndiff
