#include "reports/store/case_json.hpp"

#include <bit>

#include "cases/axis.hpp"
#include "reports/store/json_fields.hpp"

namespace attndiff {

Json axes_json(const Case& c) {
  Case spelled_out = normalised(c);
  spelled_out.kv_heads = kv_head_count(spelled_out);
  FieldWriter axes(axis_table().size());
  for (const Axis& axis : axis_table()) {
    const int64_t value = axis.value_in(spelled_out);
    if (axis.takes.kind == AxisKind::flag && value <= 1) {
      axes.field(axis.name, value != 0);
    } else if (axis.takes.kind == AxisKind::text || find_word(axis, value) != nullptr) {
      axes.field(axis.name, value_text(axis, value));
    } else if (axis.takes.kind == AxisKind::real) {
      axes.field(axis.name, std::bit_cast<double>(value));
    } else {
      axes.field(axis.name, value);
    }
  }
  return axes.take();
}

Case read_axes(const Json& axes) {
  Case c;
  for (const auto& [name, value] : axes.get_ref<const Json::object_t&>()) {
    const Axis* axis = find_axis(name);
    if (axis != nullptr && !value.is_array())
      axis->set_in(c, parse_value(*axis, scalar_text(value)));
  }
  return c;
}

}  // namespace attndiff
