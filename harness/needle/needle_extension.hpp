// A search of a live server reaches reports/ as ordinary results, with its records as their
// details.
#pragma once

#include <any>

#include "harness/needle/needle_record.hpp"
#include "reports/store/extension.hpp"

namespace attndiff {

const Extension& needle_extension();

inline void attach(Result& result, NeedleProbe probe) {
  result.extension = &needle_extension();
  result.details = std::move(probe);
}

inline void attach(SearchRecord& search, NeedleFinding finding) {
  search.extension = &needle_extension();
  search.details = std::move(finding);
}

inline bool has_probe(const Result& result) {
  return result.extension == &needle_extension();
}

// These throw std::bad_any_cast where none was attached.

inline const NeedleProbe& probe_of(const Result& result) {
  return std::any_cast<const NeedleProbe&>(result.details);
}

inline NeedleProbe& probe_of(Result& result) {
  return std::any_cast<NeedleProbe&>(result.details);
}

inline const NeedleFinding& finding_of(const SearchRecord& search) {
  return std::any_cast<const NeedleFinding&>(search.details);
}

inline NeedleFinding& finding_of(SearchRecord& search) {
  return std::any_cast<NeedleFinding&>(search.details);
}

}  // namespace attndiff
