#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "cases/case.hpp"

namespace attndiff {

/// Where an implementation's output must keep every bit. The rest is reported and never fails.
struct Promises {
  bool reruns = true;
  bool padding = true;
  bool page_order = true;
  bool other_sequences = true;
  bool future_keys = true;
  /// Whoever pads a batch can fill it with zeros, but a cache's unused slots hold anything.
  bool nan_padding = false;
  bool nan_padding_in_caches = true;
  bool full_window = false;
  bool splits = false;
  bool layouts = false;
  bool modes = false;
  bool batches = false;
  std::vector<std::string> same_as;  // other implementations, by name

  /// With `nan_padding` settled for that case.
  Promises for_case(const Case& c) const {
    Promises own = *this;
    if (holds(c.layout, Layout::paged) || !holds(c.op, Operator::attention))
      own.nan_padding = nan_padding_in_caches;
    return own;
  }
};

/// A promise's name in a config, which is also that of its check.
struct PromiseName {
  std::string_view name;
  bool Promises::*made;
};

inline constexpr std::array<PromiseName, 11> kPromiseNames = {
    {{"reruns", &Promises::reruns},
     {"padding", &Promises::padding},
     {"page_order", &Promises::page_order},
     {"other_sequences", &Promises::other_sequences},
     {"future_keys", &Promises::future_keys},
     {"nan_padding", &Promises::nan_padding},
     {"full_window", &Promises::full_window},
     {"splits", &Promises::splits},
     {"layouts", &Promises::layouts},
     {"modes", &Promises::modes},
     {"batches", &Promises::batches}}};

/// Null if no promise has that name.
inline const PromiseName* find_promise(std::string_view name) {
  for (const PromiseName& promise : kPromiseNames) {
    if (promise.name == name) return &promise;
  }
  return nullptr;
}

}  // namespace attndiff
