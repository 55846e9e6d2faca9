#include "kernels/builtin/eigen_stream.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <cstring>

#include "kernels/builtin/output_row.hpp"
#include "kernels/builtin/pack.hpp"

namespace attndiff {
namespace {

using Eigen::Index;

constexpr int64_t kBlockKeys = 256;

Index padded(int head_dim) {
  return ceil_div(head_dim, kPackChannels) * kPackChannels;
}

Eigen::MatrixXf load_queries(const AttentionArgs& args, const QueryTile& tile) {
  Eigen::MatrixXf queries = Eigen::MatrixXf::Zero(padded(args.head_dim), tile.rows);
  for (int row = 0; row < tile.rows; ++row) {
    const int64_t query = tile.offset_in(args.q, row);
    for (int channel = 0; channel < args.head_dim; ++channel)
      queries(channel, row) = args.query(query, channel);
  }
  return queries;
}

/// A column for each key.
void load_block(const AttentionArgs& args, const KvTensor& tensor, const QueryTile& tile,
                KeyRange keys, Eigen::MatrixXf& block) {
  block.resize(padded(tensor.channels), keys.size());
  block.bottomRows(block.rows() - tensor.channels).setZero();
  const KvReader reader{args, tensor, tile.sequence, tile.kv_head, tile.keys};
  with_element_type(args.format, [&](auto element) {
    for (Index i = 0; i < block.cols(); ++i) {
      const KvRow row = reader.find(keys.begin + i);
      const auto* packs = packs_of<decltype(element)>(reader, row);
      float* column = block.col(i).data();
      if (packs == nullptr) {
        for (int channel = 0; channel < tensor.channels; ++channel)
          column[channel] = row.at(channel);
        continue;
      }
      for (int channel = 0; channel < tensor.channels; channel += kPackChannels) {
        const auto pack = packs[channel / kPackChannels];
        const Float4 low = pack.low();
        const Float4 high = pack.high();
        std::memcpy(column + channel, &low, sizeof low);
        std::memcpy(column + channel + 4, &high, sizeof high);
      }
    }
  });
}

/// Eigen's exp clamps its argument and never gives 0. Weights too small to matter are made 0
/// here, which also keeps slow subnormals out of the product with V. NaN stays NaN.
void exponentiate(Eigen::Ref<Eigen::ArrayXf> values) {
  constexpr float kLowest = -80;
  const Eigen::Array<float, Eigen::Dynamic, 1, 0, kBlockKeys> powers = values.max(kLowest).exp();
  for (Index i = 0; i < values.size(); ++i) {
    const float value = values[i];
    const float power = powers[i];
    const float otherwise = value < kLowest ? 0 : value;
    values[i] = value >= kLowest ? power : otherwise;
  }
}

/// Turns one row's dot products with a block of keys into weights.
void weigh(const AttentionArgs& args, const ScoreModifier& modify, KeyRange block,
           Eigen::Ref<Eigen::ArrayXf> dots, Index row, StreamedRows& rows) {
  const KeyRange seen = modify.seen().within(block);
  if (seen.size() == 0) {
    dots.setZero();
    return;
  }
  dots.head(seen.begin - block.begin).setZero();
  dots.tail(block.end - seen.end).setZero();
  auto scores = dots.segment(seen.begin - block.begin, seen.size());
  if (has_plain_scores(args)) {
    scores *= args.scale;
  } else {
    for (Index i = 0; i < scores.size(); ++i) scores[i] = modify(scores[i], seen.begin + i);
  }
  rows.raise_base(row, scores.maxCoeff());
  scores -= rows.base[row];
  exponentiate(scores);
  rows.total[row] += scores.sum();
}

}  // namespace

StreamedRows::StreamedRows(int v_head_dim, int rows)
    : base(Eigen::ArrayXf::Constant(rows, -FLT_MAX)),
      total(Eigen::ArrayXd::Zero(rows)),
      sums(Eigen::MatrixXd::Zero(padded(v_head_dim), rows)) {}

void StreamedRows::raise_base(Index row, float top) {
  if (!(top > base[row])) return;
  const double shrink = std::exp(double{base[row]} - top);
  base[row] = top;
  total[row] *= shrink;
  sums.col(row) *= shrink;
}

void StreamedRows::absorb(const StreamedRows& other) {
  for (Index row = 0; row < base.size(); ++row) {
    raise_base(row, other.base[row]);
    const double shrink = std::exp(double{other.base[row]} - base[row]);
    total[row] += shrink * other.total[row];
    sums.col(row) += shrink * other.sums.col(row);
  }
}

StreamedRows stream_keys(const AttentionArgs& args, const QueryTile& tile, KeyRange keys) {
  StreamedRows rows(args.v_head_dim, tile.rows);
  const Eigen::MatrixXf queries = load_queries(args, tile);
  Eigen::MatrixXf block;
  Eigen::MatrixXf weights;
  Eigen::MatrixXf block_sums;
  for (int64_t first = keys.begin; first < keys.end; first += kBlockKeys) {
    const KeyRange here = keys.within({first, first + kBlockKeys});
    load_block(args, args.k, tile, here, block);
    weights.noalias() = block.transpose() * queries;
    for (int row = 0; row < tile.rows; ++row) {
      weigh(args, tile.score_modifier(args, row), here, weights.col(row).array(), row, rows);
      if (!args.dropout.is_on()) continue;
      const uint64_t stream = tile.dropout_stream(args, row);
      for (Index i = 0; i < weights.rows(); ++i)
        weights(i, row) *= args.dropout.factor(stream, first + i);
    }
    load_block(args, args.v, tile, here, block);
    block_sums.noalias() = block * weights;
    rows.sums += block_sums.cast<double>();
  }
  return rows;
}

void store_rows(const AttentionArgs& args, const QueryTile& tile, const StreamedRows& rows) {
  with_element_type(args.format, [&](auto element) {
    for (int row = 0; row < tile.rows; ++row) {
      const RowWeights weights{rows.base[row], static_cast<float>(rows.total[row])};
      const OutputRow<decltype(element)> output(args, tile, row, weights);
      for (int quad = 0; 4 * quad < args.v_head_dim; ++quad) {
        Float4 sum{};
        for (int i = 0; i < 4; ++i) sum[i] = static_cast<float>(rows.sums(4 * quad + i, row));
        output.store(quad, sum);
      }
    }
  });
}

}  // namespace attndiff
