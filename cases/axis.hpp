#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cases/case.hpp"

namespace attndiff {

/// Only the problem decides the true output.
enum class Part { problem, placement, execution };
enum class AxisKind { integer, real, flag, choice, file };

/// A value with a name. The first spelling is the one printed.
struct Word {
  int64_t value;
  std::vector<std::string_view> spellings;
};

/// The operators that read an axis, as bits.
enum Readers : uint8_t {
  kAttention = 1,
  kCached = 2,
  kSparse = 4,
  kDense = kAttention | kCached,
  kAll = 7
};

struct Axis {
  std::string_view name;
  int64_t Case::*field;
  Part part;
  uint8_t readers;
  AxisKind kind;
  double least;  // of an integer or a real
  double most;
  std::vector<Word> words;
  std::string_view help;
};

/// Every axis, in the order that case texts use. New ones may go anywhere; old ones keep their
/// order.
std::span<const Axis> axis_table();
std::vector<std::string> axis_names();

const Axis* find_axis(std::string_view name);
/// Throws InputError, with a suggestion, for an unknown name.
const Axis& axis_named(std::string_view name);

/// Throws InputError, which says what the axis takes. A relative path starts in `folder`.
int64_t parse_value(const Axis& axis, std::string_view text, std::string_view folder = {});
std::string value_text(const Axis& axis, int64_t value);
const Word* find_word(const Axis& axis, int64_t value);

/// "1 to 16,777,216, same".
std::string accepted_values(const Axis& axis);

/// "4k" as 4096 and "1M" as 1048576. Nothing if the text is no whole number.
std::optional<int64_t> parse_count(std::string_view text);
std::optional<double> parse_real(std::string_view text);

/// "NAME=VALUE" as its two parts. Throws InputError without the sign.
std::pair<std::string, std::string> split_assignment(std::string_view text);

}  // namespace attndiff
