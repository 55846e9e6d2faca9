// Shorthand for what the rows of the axis table take.
#pragma once

#include "cases/axis.hpp"

namespace attndiff::domains {

inline constexpr double kMostLength = 1 << 26;
inline constexpr double kMostCount = 1 << 20;

template <typename Value, typename... Spellings>
Word word(Value value, Spellings... spellings) {
  return {axis_value(value), {spellings...}};
}

inline Word same() {
  return word(kUnset, "same");
}

inline Word none(int64_t value = kUnset) {
  return word(value, "none", "null", "off");
}

inline Word automatic() {
  return word(kUnset, "auto", "null", "none");
}

inline Domain counts(double least, double most, std::vector<Word> words = {}) {
  return {AxisKind::integer, least, most, std::move(words)};
}

inline Domain reals(double least, double most, Word unset) {
  return {AxisKind::real, least, most, {std::move(unset)}};
}

inline Domain one_of(std::vector<Word> words) {
  return {AxisKind::choice, 0, 0, std::move(words)};
}

/// `words` are further ways to be on.
inline Domain on_or_off(std::vector<Word> words = {}) {
  words.insert(words.begin(),
               {word(false, "false", "no", "off", "0"), word(true, "true", "yes", "on", "1")});
  return {AxisKind::flag, 0, 0, std::move(words)};
}

/// After `words`.
inline Domain float_formats(std::vector<Word> words = {}) {
  words.insert(words.end(), {word(Format::fp32, "fp32", "float32", "f32", "float"),
                             word(Format::fp16, "fp16", "float16", "f16", "half"),
                             word(Format::bf16, "bf16", "bfloat16")});
  return one_of(std::move(words));
}

inline Domain cache_formats() {
  Domain formats = float_formats({same()});
  formats.words.insert(
      formats.words.end(),
      {word(Format::int8, "int8"),
       word(Format::e4m3, "fp8-e4m3", "e4m3", "e4m3fn", "fp8-e4m3fn", "float8-e4m3fn"),
       word(Format::e5m2, "fp8-e5m2", "e5m2", "float8-e5m2"),
       word(Format::e4m3_fnuz, "fp8-e4m3-fnuz", "e4m3fnuz", "fp8-e4m3fnuz", "float8-e4m3fnuz"),
       word(Format::e5m2_fnuz, "fp8-e5m2-fnuz", "e5m2fnuz", "fp8-e5m2fnuz", "float8-e5m2fnuz"),
       word(Format::q8_0, "q8_0"), word(Format::q4_0, "q4_0"), word(Format::mxfp4, "mxfp4"),
       word(Format::nvfp4, "nvfp4")});
  return formats;
}

inline Domain same_or_e4m3() {
  Domain formats = cache_formats();
  std::erase_if(formats.words, [](const Word& word) {
    return word.value != kUnset && word.value != axis_value(Format::e4m3) &&
           word.value != axis_value(Format::e4m3_fnuz);
  });
  return formats;
}

inline Domain e4m3_encodings() {
  return one_of({word(Fp8Encoding::ocp, "ocp", "e4m3", "fp8-e4m3"),
                 word(Fp8Encoding::fnuz, "fnuz", "e4m3fnuz", "fp8-e4m3-fnuz")});
}

inline Domain orders() {
  return one_of({automatic(), word(Order::bhsd, "bhsd", "hnd"), word(Order::bshd, "bshd", "nhd"),
                 word(Order::sbhd, "sbhd")});
}

}  // namespace attndiff::domains
