#include "harness/judge/lineup/call_names.hpp"

#include "cases/axis.hpp"
#include "reports/store/json.hpp"

namespace attndiff {
namespace {

Json call_name_json(const Axis& axis, CallName::Form form) {
  if (form == CallName::Form::flag) return {{"form", "flag"}};
  if (form == CallName::Form::tensor) return {{"form", "tensor"}};
  Json number = {{"form", "number"}};
  if (axis.takes.kind == AxisKind::choice) {
    for (const Word& word : axis.takes.words)
      number["words"][std::to_string(word.value)] = word.spellings.front();
  }
  return number;
}

}  // namespace

std::string call_names_option() {
  Json names = Json::object();
  for (const Axis& axis : axis_table()) {
    for (const CallName& passed : axis.in_call)
      names[passed.name] = call_name_json(axis, passed.form);
  }
  return names.dump();
}

}  // namespace attndiff
