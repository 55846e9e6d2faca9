// Shorthand for writing rows of the axis table.
#pragma once

#include <utility>

#include "cases/axis.hpp"

namespace attndiff {

inline constexpr double kMostLength = 1 << 26;
inline constexpr double kMostCount = 1 << 20;

template <typename Value, typename... Spellings>
Word word(Value value, Spellings... spellings) {
  return {static_cast<int64_t>(value), {spellings...}};
}

/// Makes rows for one part of a case.
struct AxisRows {
  using Field = int64_t Case::*;

  Part part;

  Axis integer(std::string_view name, Field field, uint8_t readers, double least, double most,
               std::string_view help, std::vector<Word> words = {}) const {
    return {name, field, part, readers, AxisKind::integer, least, most, std::move(words), help};
  }

  Axis real(std::string_view name, Field field, uint8_t readers, double least, double most,
            std::string_view help, Word unset) const {
    return {name, field, part, readers, AxisKind::real, least, most, {std::move(unset)}, help};
  }

  Axis choice(std::string_view name, Field field, uint8_t readers, std::string_view help,
              std::vector<Word> words) const {
    return {name, field, part, readers, AxisKind::choice, 0, 0, std::move(words), help};
  }

  Axis file(std::string_view name, Field field, uint8_t readers, std::string_view help,
            Word unset) const {
    return {name, field, part, readers, AxisKind::file, 0, 0, {std::move(unset)}, help};
  }

  /// `words` are further ways to be on.
  Axis flag(std::string_view name, Field field, uint8_t readers, std::string_view help,
            std::vector<Word> words = {}) const {
    words.insert(words.begin(),
                 {word(0, "false", "no", "off", "0"), word(1, "true", "yes", "on", "1")});
    return {name, field, part, readers, AxisKind::flag, 0, 0, std::move(words), help};
  }
};

}  // namespace attndiff
