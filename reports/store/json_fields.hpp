// A stored record has one list of fields, which both writes and reads it:
//
//   constexpr auto kShardFields = [](auto& json, auto& shard) {
//     json.required("index", shard.index);
//     json.field("all_cases_hash", shard.all_cases_hash);
//   };
//
// `json` is a FieldWriter or a FieldReader. Fields are written and read in the order of the list.
// An absent field reads as null, so older files need not have newer fields, and one that is not
// listed is passed over.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "reports/store/json.hpp"
#include "reports/store/json_document.hpp"

namespace attndiff {

/// How one value is stored: `Json write(value)` and `void read(json, value)`. Unless a codec says
/// otherwise, reading null leaves the value as it is.
template <typename Write, typename Read>
struct Codec {
  Write write;
  Read read;
};
template <typename Write, typename Read>
Codec(Write, Read) -> Codec<Write, Read>;

namespace codec {

/// A number, a flag, a text or a list of them. An infinite number is written as null.
inline constexpr Codec kPlain{[](const auto& value) { return Json(value); },
                              [](const JsonValue& json, auto& value) {
                                if (!json.is_null()) json.get_to(value);
                              }};
using Plain = decltype(kPlain);

}  // namespace codec

class FieldWriter {
 public:
  /// An ordered object copies all of its members each time it outgrows its room.
  explicit FieldWriter(size_t room = 8);

  template <typename Value, typename As = codec::Plain>
  void field(std::string_view name, const Value& value, const As& as = codec::kPlain) {
    add(name, as.write(value));
  }

  /// To read null is an error.
  template <typename Value, typename As = codec::Plain>
  void required(std::string_view name, const Value& value, const As& as = codec::kPlain) {
    field(name, value, as);
  }

  /// Left out unless `is_written`, and read in any case.
  template <typename Value, typename As = codec::Plain>
  void field_if(bool is_written, std::string_view name, const Value& value,
                const As& as = codec::kPlain) {
    if (is_written) field(name, value, as);
  }

  /// Follows from the other fields. It is written for users' programs, and never read.
  template <typename Make>
  void derived(std::string_view name, const Make& make) {
    add(name, Json(make()));
  }

  Json take() { return std::move(object_); }

 private:
  void add(std::string_view name, Json value);

  Json object_;
};

/// The same calls as FieldWriter. Each throws InputError for damage.
class FieldReader {
 public:
  explicit FieldReader(const JsonValue& object) : object_(object) {}

  template <typename Value, typename As = codec::Plain>
  void field(std::string_view name, Value& value, const As& as = codec::kPlain) const {
    try {
      as.read(object_.member(name), value);
    } catch (const JsonTypeError& error) {
      throw error.in_field(name);
    }
  }

  template <typename Value, typename As = codec::Plain>
  void required(std::string_view name, Value& value, const As& as = codec::kPlain) const {
    require(name);
    field(name, value, as);
  }

  template <typename Value, typename As = codec::Plain>
  void field_if(bool /*is_written*/, std::string_view name, Value& value,
                const As& as = codec::kPlain) const {
    field(name, value, as);
  }

  template <typename Make>
  void derived(std::string_view /*name*/, const Make& /*make*/) const {}

  bool has(std::string_view name) const { return !object_.member(name).is_null(); }

 private:
  void require(std::string_view name) const;

  const JsonValue& object_;
};

namespace codec {

/// Throws InputError, which calls the name a `kind`, unless it is among the `names`.
size_t index_of_name(const JsonValue& name, std::span<const std::string_view> names,
                     std::string_view kind);

/// An object with this list of fields.
constexpr auto object_of(auto fields) {
  return Codec{[=](const auto& record) {
                 FieldWriter writer;
                 fields(writer, record);
                 return writer.take();
               },
               [=](const JsonValue& json, auto& record) {
                 const FieldReader reader(json);
                 fields(reader, record);
               }};
}

constexpr auto list_of(auto item) {
  return Codec{[=](const auto& items) {
                 Json list = Json::array();
                 for (const auto& one : items) list.push_back(item.write(one));
                 return list;
               },
               [=](const JsonValue& json, auto& items) {
                 if (json.is_null()) return;
                 for (const JsonValue& one : json.items()) item.read(one, items.emplace_back());
               }};
}

/// A vector of names with a value each, as one object.
constexpr auto map_of(auto item) {
  return Codec{[=](const auto& entries) {
                 Json object = Json::object();
                 object.get_ref<Json::object_t&>().reserve(entries.size());
                 for (const auto& [name, value] : entries) object[name] = item.write(value);
                 return object;
               },
               [=](const JsonValue& json, auto& entries) {
                 if (json.is_null()) return;
                 entries.reserve(json.members().size());
                 for (const JsonValue& member : json.members()) {
                   auto& [name, value] = entries.emplace_back();
                   name = member.name;
                   item.read(member, value);
                 }
               }};
}

/// An enum by the names of its values.
constexpr auto one_of(std::span<const std::string_view> names, std::string_view kind) {
  return Codec{[=](auto value) { return Json(std::string(names[static_cast<size_t>(value)])); },
               [=]<typename Enum>(const JsonValue& json, Enum& value) {
                 value = static_cast<Enum>(index_of_name(json, names, kind));
               }};
}

/// Null in place of a value that `is_known` refuses.
constexpr auto null_unless(auto is_known, auto known) {
  return Codec{[=](const auto& value) { return is_known(value) ? known.write(value) : Json(); },
               [=](const JsonValue& json, auto& value) {
                 if (!json.is_null()) known.read(json, value);
               }};
}

constexpr auto optional_of(auto item) {
  return Codec{[=](const auto& value) { return value ? item.write(*value) : Json(); },
               [=](const JsonValue& json, auto& value) {
                 if (!json.is_null()) item.read(json, value.emplace());
               }};
}

/// Where null means something other than the record's own default.
constexpr auto null_means(auto fallback) {
  return Codec{kPlain.write, [=](const JsonValue& json, auto& value) {
                 value = fallback;
                 kPlain.read(json, value);
               }};
}

/// `check` is given each value that was read, and throws InputError.
constexpr auto checked(auto as, auto check) {
  return Codec{as.write, [=](const JsonValue& json, auto& value) {
                 as.read(json, value);
                 check(value);
               }};
}

inline constexpr auto kOptional = optional_of(kPlain);
inline constexpr auto kPositiveOrNull = null_unless([](auto value) { return value > 0; }, kPlain);

}  // namespace codec
}  // namespace attndiff
