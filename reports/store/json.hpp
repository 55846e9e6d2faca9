// JSON text to a tree and back, as every stored file holds it.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

#include "cases/input_error.hpp"

namespace attndiff {

using Json = nlohmann::ordered_json;

/// Throws InputError.
Json parse_json(std::string_view text);

/// A plug-in's text may be any bytes, so this replaces what is not UTF-8.
std::string dump(const Json& json, int indent);

/// The library's complaint as ours. `field` is where it arose, if that is known.
InputError damage_error(const Json::exception& error, std::string_view field = {});

}  // namespace attndiff
