#include "reports/store/json.hpp"

#include <utility>
#include <vector>

#include "cases/text.hpp"

namespace attndiff {
namespace {

/// Json::parse() copies an ordered object deeply each time it grows. This holds the members back
/// until their number is known.
class JsonBuilder {
 public:
  Json take_root() { return std::move(values_.front().second); }

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(Json::number_integer_t value) { return add(value); }
  bool number_unsigned(Json::number_unsigned_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(const std::string& value) { return add(value); }
  bool binary(const Json::binary_t& value) { return add(value); }

  bool key(const std::string& name) {
    key_ = name;
    return true;
  }

  bool start_object(size_t /*size*/) { return open(Json::object()); }
  bool start_array(size_t /*size*/) { return open(Json::array()); }

  bool end_object() {
    return close<Json::object_t>([](Json::object_t& object, Member& member) {
      object.emplace_back(std::move(member.first), std::move(member.second));
    });
  }

  bool end_array() {
    return close<Json::array_t>(
        [](Json::array_t& array, Member& member) { array.push_back(std::move(member.second)); });
  }

  static bool parse_error(size_t /*position*/, const std::string& /*token*/,
                          const Json::exception& error) {
    throw damage_error(error);
  }

 private:
  using Member = std::pair<std::string, Json>;

  bool add(Json value) {
    values_.emplace_back(std::exchange(key_, {}), std::move(value));
    return true;
  }

  bool open(Json container) {
    open_.push_back(values_.size());
    return add(std::move(container));
  }

  template <typename Container, typename Append>
  bool close(Append append) {
    const size_t first = open_.back() + 1;
    open_.pop_back();
    auto& container = values_[first - 1].second.template get_ref<Container&>();
    container.reserve(values_.size() - first);
    for (size_t i = first; i < values_.size(); ++i) append(container, values_[i]);
    values_.resize(first);
    return true;
  }

  std::string key_;
  std::vector<Member> values_;  // each open container, followed by its members so far
  std::vector<size_t> open_;    // their places in `values_`
};

}  // namespace

Json parse_json(std::string_view text) {
  JsonBuilder builder;
  Json::sax_parse(text.begin(), text.end(), &builder);
  return builder.take_root();
}

std::string dump(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

InputError damage_error(const Json::exception& error, std::string_view field) {
  const std::string_view text = error.what();
  return InputError("this is damaged: " + (field.empty() ? "" : "in " + in_quotes(field) + ", ") +
                    std::string(text.substr(text.find("] ") + 2)));
}

}  // namespace attndiff
