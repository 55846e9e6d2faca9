#include "reports/store/case_json.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "cases/axis.hpp"
#include "reports/store/json_fields.hpp"

namespace attndiff {
namespace {

/// Quotes within a text are escaped, so this cannot be a part of one. Nor can an axis's name.
constexpr std::string_view kStartOfCase = R"(,"case":{)";

/// The members of a case as they are written, each with a comma, if all axes are at their defaults.
struct DefaultMembers {
  std::string text;
  std::vector<size_t> starts;  // of each, and then the end
};

DefaultMembers default_members() {
  const Json usual = axes_json({});
  DefaultMembers members;
  for (const Axis& axis : axis_table()) {
    const std::string name(axis.name);
    // kv_heads is always written as a number, which is not its default.
    const Json value = axis.is<&Case::kv_heads>() ? Json(value_text(axis, kUnset)) : usual.at(name);
    members.starts.push_back(members.text.size());
    members.text += "\"" + name + "\":" + dump(value, -1) + ",";
  }
  members.starts.push_back(members.text.size());
  return members;
}

size_t common_prefix_length(std::string_view a, std::string_view b) {
  constexpr size_t kStep = 16;
  const size_t most = std::min(a.size(), b.size());
  size_t length = 0;
  while (length + kStep <= most && std::memcmp(&a[length], &b[length], kStep) == 0) length += kStep;
  while (length < most && a[length] == b[length]) ++length;
  return length;
}

/// parse_value(), which is slow to allow for all the ways in which a user may spell a word.
AxisValue stored_value(const Axis& axis, std::string_view text) {
  for (const Word& word : axis.takes.words) {
    if (word.spellings.front() == text) return word.value;
  }
  return parse_value(axis, text);
}

}  // namespace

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

Case read_axes(const JsonValue& axes) {
  Case c;
  for (const JsonValue& member : axes.members()) {
    const Axis* axis = find_axis(member.name);
    if (axis != nullptr && member.type != JsonValue::Type::list)
      axis->set_in(c, stored_value(*axis, member.spelling));
  }
  return c;
}

std::string without_default_axes(std::string_view line) {
  static const DefaultMembers usual = default_members();
  std::string shorter;
  shorter.reserve(line.size());
  const auto keep = [&](size_t count) {
    shorter.append(line.substr(0, count));
    line.remove_prefix(count);
  };
  if (const size_t start = line.find(kStartOfCase); start != std::string_view::npos) {
    keep(start + kStartOfCase.size());
    for (auto next = usual.starts.begin(); *next < usual.text.size(); ++next) {
      const size_t from = *next;
      const size_t differs =
          from + common_prefix_length(line, std::string_view(usual.text).substr(from));
      next = std::prev(std::upper_bound(next, usual.starts.end(), differs));
      line.remove_prefix(*next - from);
      if (*next == usual.text.size()) break;
      // Where the names differ, an older attndiff wrote the line without this axis.
      if (differs <= usual.text.find(':', *next)) continue;
      const size_t end = line.find(',');
      if (end == std::string_view::npos || line[end - 1] == '}') break;
      keep(end + 1);
    }
  }
  shorter += line;
  return shorter;
}

std::string without_axes(std::string_view line) {
  const size_t start = line.find(kStartOfCase);
  const size_t end = line.find('}', start);
  if (end == std::string_view::npos || !line.substr(end).starts_with(R"(},"device":)"))
    return std::string(line);
  std::string shorter;
  shorter.reserve(line.size());
  shorter.append(line.substr(0, start + kStartOfCase.size())).append(line.substr(end));
  return shorter;
}

}  // namespace attndiff
