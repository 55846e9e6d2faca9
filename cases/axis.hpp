#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "cases/field.hpp"

namespace attndiff {

enum class AxisKind { integer, real, flag, choice, text };

/// A value with a name. The first spelling is the one printed.
struct Word {
  int64_t value;
  std::vector<std::string_view> spellings;
};

class OperatorSet {
 public:
  constexpr OperatorSet() = default;
  constexpr OperatorSet(std::initializer_list<Operator> operators) {
    for (const Operator op : operators) bits_ |= bit(op);
  }

  constexpr bool has(Operator op) const { return (bits_ & bit(op)) != 0; }

  constexpr OperatorSet operator|(OperatorSet other) const {
    other.bits_ |= bits_;
    return other;
  }

 private:
  static constexpr uint32_t bit(Operator op) { return 1U << static_cast<int>(op); }

  uint32_t bits_ = 0;
};

/// What an axis takes.
struct Domain {
  AxisKind kind = AxisKind::choice;
  double least = 0;  // of an integer or a real
  double most = 0;
  std::vector<Word> words{};
  /// Of a text: what it is, in words, and its way to a value and back. `parse` throws InputError,
  /// and a relative path starts in `folder`.
  std::string_view described{};
  AxisValue (*parse)(std::string_view text, std::string_view folder) = nullptr;
  std::string (*spell)(AxisValue) = nullptr;
};

/// A name in the plug-in interface that an axis brings into a call.
struct CallName {
  enum class Form {
    number,  // a scalar with the axis's value
    flag,    // the scalar 1
    tensor,  // which the operator's rig adds
    seed,    // an integer, which follows from the case's seed
  };

  const char* name;
  Form form = Form::number;
  /// Whether the call has it; if null, whenever the axis is not at its default.
  bool (*when)(const Case&) = nullptr;
  /// Those that take the axis in some other form.
  OperatorSet except{};
};

/// What `explain` tries, to make a failing case simpler.
enum class Shrink {
  lower,       // the default, and else the least count that still fails
  to_default,  // no more, since a kernel takes only a few values
  never,
};

/// A row of the axis table.
struct Axis {
  std::string_view name{};
  Field field{};
  std::string_view help{};
  Domain takes{};
  /// To set it for any other operator is an error.
  OperatorSet operators{};
  /// It is moot for these, which share their matrices with an operator that reads it.
  OperatorSet ignored_by{};
  /// Whether its value makes no difference in a case, which then has the default.
  bool (*is_moot)(const Case&) = nullptr;
  std::vector<CallName> in_call{};
  /// A kernel could drop it and still give an output, so the `options` check asks if that shows.
  bool is_option = false;
  /// Time grows with it as the work does, so the `cliff` check compares cases along it.
  bool is_timed = false;
  Shrink shrink = Shrink::lower;
  /// For `explain`, a value that takes effect while the axis is off; if null, half of kv_len.
  AxisValue (*telling_value)(const Case&) = nullptr;

  AxisValue value_in(const Case& c) const { return field.get(c); }
  void set_in(Case& c, AxisValue value) const { field.set(c, value); }
  AxisValue usual() const { return field.usual; }
  bool is_set_in(const Case& c) const { return value_in(c) != usual(); }

  template <auto Member>
  bool is() const {
    return field == field_of<Member>;
  }
};

/// Every axis, in the order that case texts use. New ones may go anywhere; old ones keep their
/// order.
std::span<const Axis> axis_table();
const Axis& axis_of(const Field& field);

/// Whether the case's operator reads the axis.
bool reads(const Case& c, const Axis& axis);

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

/// How many rows of the cache that many tokens make. Nothing unless the case compresses its rows
/// and the axis is kv_len.
std::optional<int64_t> compressed_rows(const Case& c, const Axis& axis, int64_t tokens);

/// "4k" as 4096 and "1M" as 1048576. Nothing if the text is no whole number.
std::optional<int64_t> parse_count(std::string_view text);
std::optional<double> parse_real(std::string_view text);

/// "NAME=VALUE" as its two parts. Throws InputError without the sign.
std::pair<std::string, std::string> split_assignment(std::string_view text);

}  // namespace attndiff
