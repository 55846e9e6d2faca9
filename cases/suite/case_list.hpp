#pragma once

#include <cstdint>
#include <vector>

#include "cases/case.hpp"

namespace attndiff {

/// Cases in a row, at some 20 bytes each where a Case has hundreds: only what is not a default is
/// kept.
class CaseList {
 public:
  struct Iterator {
    const CaseList* list;
    size_t index;

    Case operator*() const { return (*list)[index]; }
    void operator++() { ++index; }
    bool operator==(const Iterator&) const = default;
  };

  void push_back(const Case& c);

  Case operator[](size_t index) const;
  size_t size() const { return ends_.size(); }
  bool empty() const { return ends_.empty(); }
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, size()}; }

  std::vector<Case> unpacked() const;

 private:
  /// For each such axis: its row, how many bytes its value has, and those, the lowest first.
  std::vector<uint8_t> bytes_;
  std::vector<uint32_t> ends_;
};

}  // namespace attndiff
