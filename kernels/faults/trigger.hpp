// Decides which calls a fault strikes.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include "kernels/faults/call_axes.hpp"

namespace attndiff::faults {

/// "0.5", "4k" or "1M". Throws std::invalid_argument.
inline double parse_number(const std::string& text) {
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  const std::string_view suffix = end;
  const double unit = suffix == "k" || suffix == "K" ? 0x1p10 : suffix == "M" ? 0x1p20 : 1;
  if (end == text.c_str() || !std::isfinite(number) || (unit == 1 && !suffix.empty()))
    throw std::invalid_argument("expected a number such as 64 or 4k, not '" + text + "'");
  return number * unit;
}

/// One of `kv_len>=4k`, `kv_len=4k..8k`, `kv_len%64=1..15`, `layout!=paged` or `window=none`.
class Condition {
 public:
  /// Throws std::invalid_argument.
  explicit Condition(const std::string& text) {
    const size_t sign = text.find_first_of("<>=!");
    const size_t value = text.find_first_not_of("<>=!", sign);
    if (value == std::string::npos)
      throw std::invalid_argument("expected a condition such as kv_len>=4k, not '" + text + "'");
    read_subject(text.substr(0, sign));
    read_range(text.substr(sign, value - sign), text.substr(value));
  }

  bool holds(const attndiff_call& call) const {
    const double read = axis_->read({call});
    const double value = modulus_ > 0 ? std::fmod(read, modulus_) : read;
    const bool within = std::isnan(least_) ? std::isnan(value) : value >= least_ && value <= most_;
    return within != negated_;
  }

 private:
  void read_subject(const std::string& text) {
    const size_t percent = text.find('%');
    const std::string name = text.substr(0, percent);
    std::string known;
    for (const CallAxis& axis : call_axes()) {
      if (axis.name == name) axis_ = &axis;
      known.append(axis.name).append(", ");
    }
    if (axis_ == nullptr)
      throw std::invalid_argument("a call shows no axis '" + name + "'; use " + known +
                                  "or chance");
    if (percent == std::string::npos) return;
    modulus_ = parse_number(text.substr(percent + 1));
    if (modulus_ < 1 || !axis_->words.empty())
      throw std::invalid_argument("'" + text + "' needs a number's axis, and a modulus from 1 on");
  }

  void read_range(const std::string& sign, const std::string& text) {
    negated_ = sign == "!=";
    if (sign == "=" || sign == "==" || negated_) {
      const size_t dots = text.find("..");
      least_ = read_value(text.substr(0, dots));
      most_ = dots == std::string::npos ? least_ : read_value(text.substr(dots + 2));
      if (least_ > most_ || (modulus_ > 0 && least_ >= modulus_))
        throw std::invalid_argument("no value lies in '" + text + "'");
    } else if (!axis_->words.empty()) {
      throw std::invalid_argument(std::string(axis_->name) + " takes only = and !=");
    } else if (sign == ">=" || sign == ">") {
      least_ = sign == ">" ? std::nextafter(parse_number(text), HUGE_VAL) : parse_number(text);
    } else if (sign == "<=" || sign == "<") {
      most_ = sign == "<" ? std::nextafter(parse_number(text), -HUGE_VAL) : parse_number(text);
    } else {
      throw std::invalid_argument("expected =, !=, <, <=, > or >=, not '" + sign + "'");
    }
  }

  double read_value(const std::string& text) const {
    if (text == "none" || text == "auto") return NAN;
    if (axis_->words.empty()) return parse_number(text);
    std::string known;
    for (size_t i = 0; i < axis_->words.size(); ++i) {
      if (axis_->words[i].empty()) continue;
      if (axis_->words[i] == text) return static_cast<double>(i);
      known.append(axis_->words[i]).append(", ");
    }
    throw std::invalid_argument(std::string(axis_->name) + " is one of " + known + "not '" + text +
                                "'");
  }

  const CallAxis* axis_ = nullptr;
  double modulus_ = 0;
  double least_ = -HUGE_VAL;  // NaN asks for a call that lacks the axis
  double most_ = HUGE_VAL;
  bool negated_ = false;
};

/// Conditions that must all hold, and the share of such calls that are struck.
struct Trigger {
  /// Adds conditions, and `chance=P`, with commas between them. Throws std::invalid_argument.
  void add(const std::string& text) {
    for (size_t start = 0, end = 0; start < text.size(); start = end + 1) {
      end = std::min(text.find(',', start), text.size());
      std::string item = text.substr(start, end - start);
      std::erase(item, ' ');
      if (!item.starts_with("chance=")) {
        conditions.emplace_back(item);
        continue;
      }
      chance = parse_number(item.substr(item.find('=') + 1));
      if (chance <= 0 || chance > 1)
        throw std::invalid_argument("chance must be above 0 and at most 1");
    }
  }

  bool matches(const attndiff_call& call) const {
    return std::all_of(conditions.begin(), conditions.end(),
                       [&](const Condition& condition) { return condition.holds(call); });
  }

  std::vector<Condition> conditions;
  double chance = 1;
};

}  // namespace attndiff::faults
