// Shared by the files that write each stored format.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "cases/case.hpp"

namespace attndiff {

using Json = nlohmann::ordered_json;

/// Of results.jsonl, run.json and bisect.json together.
inline constexpr int kFormatVersion = 1;

/// Every axis by name. A plug-in's text may be any bytes, so dump() replaces what is not UTF-8.
Json axes_json(const Case& c);
std::string dump(const Json& json, int indent);

}  // namespace attndiff
