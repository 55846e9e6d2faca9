#pragma once

#include <cstdint>
#include <string>

#include "reports/store/json_fields.hpp"

namespace attndiff {

/// Of results.jsonl, run.json and bisect.json together. It rises only when an older attndiff would
/// misread a file, and a field that is merely added is passed over.
inline constexpr int64_t kFormatVersion = 1;

/// The first field of a document.
void format_version_field(auto& json) {
  int64_t version = kFormatVersion;
  json.required("format_version", version);
  if (version <= kFormatVersion) return;
  throw InputError("this is format " + std::to_string(version) + ", and this attndiff reads up " +
                   "to format " + std::to_string(kFormatVersion) + "; use a newer attndiff");
}

}  // namespace attndiff
