#include "oracles/sparse/mla_screen.hpp"

#include <algorithm>

#include "cases/inputs/telescope.hpp"
#include "cases/sparse/mla_inputs.hpp"

namespace attndiff {

MlaScreen::MlaScreen(const SparseProblem& problem, const SparseQuery& query,
                     std::span<const int32_t> list)
    : problem_(problem), query_(query) {
  const InputSpec& spec = problem.mla;
  const int32_t latent = problem.latent_channels();
  std::array<std::vector<int64_t>, 2> members;
  for (const CacheRow& key : keys_read(problem, query, list))
    members[telescope_class(spec, 0, 0, key.position())].push_back(key.position());

  for (const int64_t key_class : {0, 1}) {
    std::vector<int64_t>& positions = members[key_class];
    if (positions.empty()) continue;
    std::ranges::sort(positions);
    ClassSums& sums = classes_[key_class];
    sums.keys = static_cast<double>(positions.size());
    // A class has one key of each pair, and the values of consecutive pairs cancel.
    for (size_t first = 0, last = 0; first < positions.size(); first = ++last) {
      while (last + 1 < positions.size() && positions[last + 1] / 2 == positions[last] / 2 + 1)
        ++last;
      const uint64_t from = telescope_level_key(spec, 0, 0, key_class, positions[first] / 2 - 1);
      const uint64_t to = telescope_level_key(spec, 0, 0, key_class, positions[last] / 2);
      for (int32_t c = 0; c < latent; ++c) sums.values[c] += telescope_rise(from, to, c);
    }
    // V4's values end with the RoPE channels, which are the same in all keys of a class.
    telescope_row(spec, {Role::k, 0, 0, positions[0], {}}, [&](auto value_at) {
      for (int32_t c = latent; c < kChannels; ++c)
        sums.values[c] = static_cast<float>(sums.keys) * value_at(c - latent);
    });
  }
}

MlaScreen::Share MlaScreen::share_of(int64_t head) const {
  // The other class weighs e^-64 or less, so it counts only where there is nothing else.
  const int64_t sought = telescope_sought(problem_.mla, 0, head, generator_position(query_));
  const bool has_sink = !problem_.sinks.empty();
  const bool finds = classes_[sought].keys > 0 || has_sink;
  const ClassSums& sums = classes_[finds ? sought : 1 - sought];
  const double score = problem_.scale * telescope_dot(problem_.mla, finds);
  return {sums, score, sums.keys + (has_sink ? std::exp(problem_.sinks[head] - score) : 0)};
}

double MlaScreen::lse_error(int64_t head, float lse) const {
  const Share share = share_of(head);
  const double truth = share.score + std::log(share.total);
  return lse == truth ? 0 : std::abs(lse - truth);
}

double MlaScreen::relative_error(int64_t head, std::span<const float, kChannels> output) const {
  const Share share = share_of(head);
  const double weight = share.total > 0 ? 1 / share.total : 0;
  double squared_error = 0;
  double squared_truth = 0x1p-20;  // for rows that are zero
  for (int32_t c = 0; c < kChannels; ++c) {
    const double truth = weight * share.sums.values[c];
    squared_error += (output[c] - truth) * (output[c] - truth);
    squared_truth += truth * truth;
  }
  return std::sqrt(squared_error / squared_truth);
}

}  // namespace attndiff
