// A validator sees values after its own YAML parser has typed them, while the loader sees text. So
// each value is allowed as a string too, and `off` as the boolean that YAML 1.1 makes of it.
#include "cases/suite/schema.hpp"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "cases/text.hpp"

namespace attndiff {
namespace {

using Json = nlohmann::ordered_json;

constexpr const char* kCount = R"((0|[1-9][0-9_]*)\s*[kKmM]?)";
constexpr const char* kReal = R"(-?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?)";

/// All that does not come from the axis table. suite_schema() adds the axes and the patterns.
constexpr const char* kOutline = R"({
  "$schema": "http://json-schema.org/draft-07/schema#",
  "$comment": "Generated: attndiff schema > configs/suite.schema.json",
  "title": "attndiff suite",
  "type": "object",
  "anyOf": [{"required": ["matrices"]}, {"required": ["include"]}],
  "properties": {
    "version": {"description": "of this format", "enum": [1, "1", "1.0"]},
    "name": {"$ref": "#/definitions/text"},
    "description": {"$ref": "#/definitions/text"},
    "implementations": {"$ref": "#/definitions/implementations"},
    "include": {"$ref": "#/definitions/include"},
    "order": {
      "description": "in which the cases run",
      "type": "string", "examples": ["listed", "short-first"]
    },
    "impossible": {
      "description": "what becomes of a combination that is no possible case",
      "type": "string", "examples": ["error", "skip"]
    },
    "max_rel_l2": {
      "description": "a plain relative-L2 gate, on top of the budget",
      "type": ["number", "string"], "exclusiveMinimum": 0
    },
    "min_tested": {
      "description": "the share of cases that must be really tested: 0.9 or 90%",
      "type": ["number", "string"], "minimum": 0, "maximum": 1,
      "pattern": "^\\s*(0?\\.[0-9]+|0|1(\\.0*)?|(100(\\.0*)?|[0-9]{1,2}(\\.[0-9]*)?)\\s*%)\\s*$"
    },
    "models": {
      "description": "named shapes, each with one value for a few axes",
      "type": "object",
      "properties": {"<<": {"$ref": "#/definitions/merge"}},
      "additionalProperties": {"$ref": "#/definitions/shape"}
    },
    "exclude": {"$ref": "#/definitions/exclusions"},
    "matrices": {"allOf": [{"$ref": "#/definitions/matrices"}], "minItems": 1},
    "<<": {"$ref": "#/definitions/merge"}
  },
  "patternProperties": {"^x-": {"description": "ignored: a place for YAML anchors"}},
  "additionalProperties": false,
  "definitions": {
    "text": {"type": ["string", "number", "boolean"]},
    "merge": {"type": ["object", "array"], "items": {"$ref": "#/definitions/merge"}},
    "implementations": {
      "description": "anything that --impl takes; paths are relative to this file",
      "type": ["string", "array"], "items": {"$ref": "#/definitions/implementations"}
    },
    "include": {
      "description": "suites whose cases are this one's too; paths are relative to this file",
      "type": ["string", "array"], "items": {"$ref": "#/definitions/include"}, "minItems": 1
    },
    "model": {
      "description": "a named shape, shipped or from this suite's models",
      "type": ["string", "number", "array"], "items": {"$ref": "#/definitions/model"}
    },
    "shape": {
      "type": "object",
      "properties": {"<<": {"$ref": "#/definitions/merge"}},
      "additionalProperties": false
    },
    "exclusions": {
      "description": "each matches a case that has one of its values on every axis it names",
      "type": ["object", "array"], "items": {"$ref": "#/definitions/exclusions"},
      "minProperties": 1,
      "properties": {
        "model": {"$ref": "#/definitions/model"},
        "<<": {"$ref": "#/definitions/merge"}
      },
      "additionalProperties": false
    },
    "matrices": {
      "description": "in a matrix each key is an axis, and the cases are their product",
      "type": ["object", "array"], "items": {"$ref": "#/definitions/matrices"},
      "minProperties": 1,
      "properties": {
        "name": {"$ref": "#/definitions/text"},
        "model": {"$ref": "#/definitions/model"},
        "exclude": {"$ref": "#/definitions/exclusions"},
        "coverage": {
          "description": "every combination, or enough cases to hold every pair of values",
          "type": "string", "examples": ["full", "pairwise"]
        },
        "sample": {
          "description": "how many of the cases to keep",
          "type": ["integer", "string"], "minimum": 1
        },
        "sample_seed": {
          "description": "picks the sample", "type": ["integer", "string"], "minimum": 0
        },
        "<<": {"$ref": "#/definitions/merge"}
      },
      "additionalProperties": false
    }
  }
})";

std::string whole_text(const std::vector<std::string>& patterns) {
  return R"(^\s*()" + join(patterns, "|") + R"()\s*$)";
}

/// Schema patterns have no flag for letter case.
std::string in_any_case(std::string_view spelling) {
  std::string pattern;
  for (const char letter : spelling) {
    const auto code = static_cast<unsigned char>(letter);
    if (std::isalpha(code) != 0) {
      pattern += {'[', letter, static_cast<char>(std::toupper(code)), ']'};
    } else if (letter == '-') {
      pattern += "[-_]";
    } else if (std::isdigit(code) != 0) {
      pattern += letter;
    } else {
      pattern += {'[', letter, ']'};
    }
  }
  return pattern;
}

/// What a YAML parser makes of a spelling, if not a string.
std::optional<Json> typed(std::string_view spelling) {
  if (spelling == "null") return Json(nullptr);
  if (spelling == "true" || spelling == "yes" || spelling == "on") return Json(true);
  if (spelling == "false" || spelling == "no" || spelling == "off") return Json(false);
  if (spelling.find_first_not_of("0123456789") == std::string_view::npos)
    return Json::parse(spelling);
  return std::nullopt;
}

/// The names that an editor offers, and the spellings that are not strings.
Json constants(const Axis& axis) {
  Json values = Json::array();
  for (const Word& word : axis.takes.words) {
    if (!typed(word.spellings.front())) values.push_back(word.spellings.front());
    for (const std::string_view spelling : word.spellings) {
      const std::optional<Json> value = typed(spelling);
      if (value && std::find(values.begin(), values.end(), *value) == values.end())
        values.push_back(*value);
    }
  }
  return values;
}

std::string text_pattern(const Axis& axis) {
  std::vector<std::string> spellings;
  for (const Word& word : axis.takes.words) {
    for (const std::string_view spelling : word.spellings)
      spellings.push_back(in_any_case(spelling));
  }
  std::vector<std::string> patterns;
  if (!spellings.empty())
    patterns.push_back("(" + in_any_case("torch.") + ")?(" + join(spellings, "|") + ")");
  if (axis.takes.kind == AxisKind::real) patterns.emplace_back(kReal);
  if (axis.takes.kind == AxisKind::integer) {
    const std::string count = kCount;
    patterns.push_back(count + R"((\s*\.\.\s*)" + count + R"((\s*[+*]\s*)" + count + ")?)?");
  }
  return whole_text(patterns);
}

Json reference_to(const Axis& axis) {
  return {{"$ref", "#/definitions/axis." + std::string(axis.name)}};
}

/// One value, or a list of them to any depth.
Json values_of(const Axis& axis) {
  Json forms = Json::array();
  if (!axis.takes.words.empty()) forms.push_back({{"enum", constants(axis)}});
  if (axis.takes.kind == AxisKind::integer) {
    forms.push_back({{"type", "integer"},
                     {"minimum", static_cast<int64_t>(axis.takes.least)},
                     {"maximum", static_cast<int64_t>(axis.takes.most)}});
  } else if (axis.takes.kind == AxisKind::real) {
    forms.push_back(
        {{"type", "number"}, {"minimum", axis.takes.least}, {"maximum", axis.takes.most}});
  }
  forms.push_back({{"type", "string"},
                   {"pattern", axis.takes.kind == AxisKind::text ? "." : text_pattern(axis)}});
  forms.push_back({{"type", "array"}, {"items", reference_to(axis)}});
  return {{"description", std::string(axis.help) + ". Takes " + accepted_values(axis)},
          {"anyOf", forms}};
}

}  // namespace

std::string suite_schema(const std::vector<Model>& models) {
  Json schema = Json::parse(kOutline);
  schema["properties"]["max_rel_l2"]["pattern"] = whole_text({kReal});
  schema["properties"]["order"]["pattern"] =
      whole_text({in_any_case("listed"), in_any_case("short-first")});
  schema["properties"]["impossible"]["pattern"] =
      whole_text({in_any_case("error"), in_any_case("skip")});
  Json& definitions = schema["definitions"];
  for (const Model& model : models) definitions["model"]["examples"].push_back(model.name);

  Json& matrix = definitions["matrices"]["properties"];
  matrix["coverage"]["pattern"] = whole_text({in_any_case("full"), in_any_case("pairwise")});
  for (const char* key : {"sample", "sample_seed"}) matrix[key]["pattern"] = whole_text({kCount});

  for (const Axis& axis : axis_table()) {
    const std::string name(axis.name);
    definitions["axis." + name] = values_of(axis);
    for (const char* place : {"matrices", "exclusions", "shape"}) {
      definitions[place]["properties"][name] = {{"allOf", Json::array({reference_to(axis)})},
                                                {"minItems", 1}};
    }
  }
  return schema.dump(2);
}

}  // namespace attndiff
