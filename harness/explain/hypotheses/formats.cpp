// Numbers that are read in the wrong format, or kept in too narrow a one.
#include <cmath>

#include "cases/inputs/quantised_cache.hpp"
#include "harness/explain/hypotheses/model.hpp"

namespace attndiff::explain {
namespace {

/// Gives each element of an 8-bit cache the value that `decode` makes of its byte and its scale.
void decode_cache(Model& m, std::function<double(Role, uint8_t code, double scale)> decode) {
  const InputSpec& spec = m.sample.problem.inputs;
  if (!is_scaled_byte(spec.kv_format)) return;
  m.source.read = [&spec, read = m.source.read, decode = std::move(decode)](
                      Role role, int64_t sequence, int64_t head, int64_t position, double* out) {
    read(role, sequence, head, position, out);
    float scale = 1;
    for (int32_t c = 0; role != Role::q && c < channels_of(spec, role); ++c) {
      if (c % kBlockChannels == 0)
        scale = cache_scale(spec, {role, sequence, head, position, {}}, c / kBlockChannels);
      out[c] = decode(role, encode_byte(spec.kv_format, static_cast<float>(out[c] / scale)), scale);
    }
  };
}

Guesses wrong_fp8_encoding(const Sample& s, size_t /*row*/) {
  const Format stored = s.problem.inputs.kv_format;
  if (!is_scaled_byte(stored)) return {};
  Guesses guesses;
  for (const auto& [format, name] : {std::pair{Format::e4m3, "e4m3 (OCP)"},
                                     {Format::e4m3_fnuz, "e4m3 (FNUZ)"},
                                     {Format::e5m2, "e5m2 (OCP)"},
                                     {Format::e5m2_fnuz, "e5m2 (FNUZ)"}}) {
    if (format == stored) continue;
    guesses.push_back(
        altered(std::string("the cache's bytes are read as ") + name, [as = format](Model& m) {
          decode_cache(
              m, [as](Role, uint8_t code, double scale) { return decode_byte(as, code) * scale; });
        }));
  }
  return guesses;
}

Guesses descale_dropped(const Sample& s, size_t /*row*/) {
  if (!is_scaled_byte(s.problem.inputs.kv_format)) return {};
  const auto dropped = [](const char* text, bool in_k, bool in_v) {
    return altered(text, [=](Model& m) {
      decode_cache(
          m, [=, format = m.problem.inputs.kv_format](Role role, uint8_t code, double scale) {
            return decode_byte(format, code) * ((role == Role::k ? in_k : in_v) ? 1 : scale);
          });
    });
  };
  return {dropped("the scales of K and V are taken as 1", true, true),
          dropped("the scale of K is taken as 1", true, false),
          dropped("the scale of V is taken as 1", false, true)};
}

Guesses scale_mantissa_dropped(const Sample& s, size_t /*row*/) {
  return guess_if(is_scaled_byte(s.problem.inputs.kv_format),
                  "the scales of K and V keep only their exponents", [](Model& m) {
                    decode_cache(
                        m, [format = m.problem.inputs.kv_format](Role, uint8_t code, double scale) {
                          return decode_byte(format, code) * std::exp2(std::logb(scale));
                        });
                  });
}

struct Narrowing {
  Format format;
  bool values;
  bool scores;
};

double narrowed(double value, Format format) {
  return with_element_type(
      format, [&]<typename T>(T) { return to_float(from_float<T>(static_cast<float>(value))); });
}

/// `nudge` is added to each score before it is rounded.
Prediction narrowed_rows(const Sample& s, RowIndices rows, Narrowing how, double nudge) {
  Model m = model_of(s, rows);
  m.source.read = [&, read = m.source.read](Role role, int64_t sequence, int64_t head,
                                            int64_t position, double* out) {
    read(role, sequence, head, position, out);
    if (role == Role::v && !how.values) return;
    for (double& value :
         std::span(out, role == Role::v ? s.problem.v_head_dim : s.problem.head_dim))
      value = narrowed(value, how.format);
  };
  if (how.scores) {
    m.rescore([&](const RowId&, int64_t, double score) {
      return score == kHiddenScore ? score
                                   : narrowed(score + nudge * (1 + std::abs(score)), how.format);
    });
  }
  return m.predict();
}

/// A score within fp32's error of a tie may be rounded either way. What that moves is allowed for.
Prediction narrowed_prediction(const Sample& s, RowIndices rows, Narrowing how) {
  constexpr double kScoreError = 0x1p-21;
  if (!how.scores) return narrowed_rows(s, rows, how, 0);
  Prediction low = narrowed_rows(s, rows, how, -kScoreError);
  const Prediction high = narrowed_rows(s, rows, how, kScoreError);
  for (size_t i = 0; i < rows.size(); ++i) {
    double squares = 0;
    for (int64_t c = 0; c < low.truth.channels; ++c)
      squares += std::pow(low.truth.output(i)[c] - high.truth.output(i)[c], 2);
    low.budgets[i] += 2 * std::sqrt(squares);
  }
  return low;
}

Guesses precision_dropped(const Sample& s, size_t /*row*/) {
  Guesses guesses;
  for (const Format format : {Format::fp16, Format::bf16}) {
    if (unit_roundoff(format) <= unit_roundoff(s.problem.dtype)) continue;
    for (const auto& [what, how] : {std::pair{"Q and K", Narrowing{format, false, false}},
                                    {"Q, K and V", {format, true, false}},
                                    {"Q, K and the scores", {format, false, true}},
                                    {"Q, K, V and the scores", {format, true, true}}}) {
      guesses.push_back(
          {std::string(what) + " are rounded to " + (format == Format::fp16 ? "fp16" : "bf16"),
           [narrowing = how](const Sample& sample, RowIndices rows) {
             return narrowed_prediction(sample, rows, narrowing);
           }});
    }
  }
  return guesses;
}

}  // namespace

Hypotheses format_hypotheses() {
  return {{"wrong-fp8-encoding", wrong_fp8_encoding},
          {"descale-dropped", descale_dropped, "wrong-scale"},
          {"scale-mantissa-dropped", scale_mantissa_dropped},
          {"precision-dropped", precision_dropped}};
}

}  // namespace attndiff::explain
