// A tree of JSON to be written. json_document.hpp reads.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace attndiff {

using Json = nlohmann::ordered_json;

/// A plug-in's text may be any bytes, so this replaces what is not UTF-8.
std::string dump(const Json& json, int indent);

}  // namespace attndiff
