#include "reports/formats/page_columns.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <unordered_map>

#include "cases/text.hpp"
#include "reports/formats/clean_text.hpp"
#include "reports/formats/result_text.hpp"

namespace attndiff {
namespace {

constexpr int kDigits = 4;

using TextOf = std::function<std::string(const StoredResult&)>;

/// Numbers each distinct key in the order in which they come.
class Dictionary {
 public:
  /// The code, and whether it is new.
  std::pair<uint32_t, bool> enter(uint64_t key) {
    const auto [entry, is_new] = codes_.try_emplace(key, static_cast<uint32_t>(codes_.size()));
    return {entry->second, is_new};
  }

  size_t size() const { return codes_.size(); }

 private:
  std::unordered_map<uint64_t, uint32_t> codes_;
};

void write_list(const auto& items, const auto& json_of, const TextSink& out) {
  constexpr size_t kBytesAtOnce = 1 << 14;
  std::string piece = "[";
  for (bool is_first = true; const auto& item : items) {
    if (!std::exchange(is_first, false)) piece += ',';
    piece += json_of(item);
    if (piece.size() >= kBytesAtOnce) out(std::exchange(piece, {}));
  }
  out(piece + "]");
}

/// Writes each distinct value as it comes, and holds only its key.
class ColumnWriter {
 public:
  explicit ColumnWriter(const TextSink& out) : object_(out), out_(object_.start("values")) {
    out("[");
  }

  void add(uint64_t key, const auto& make_text) {
    const auto [code, is_new] = dictionary_.enter(key);
    if (is_new) out_((code > 0 ? "," : "") + json_text(make_text()));
    codes_.push_back(code);
  }

  void add(const std::string& text) {
    add(std::hash<std::string>()(text), [&] { return text; });
  }

  void close(const JsonMembers& more = {}) {
    out_("]");
    if (dictionary_.size() <= 1) codes_.clear();
    write_list(
        codes_, [](uint32_t code) { return std::to_string(code); }, object_.start("codes"));
    for (const auto& [name, value] : more) object_.add(name, value);
    object_.close();
  }

 private:
  JsonObjectWriter object_;
  const TextSink& out_;
  Dictionary dictionary_;
  std::vector<uint32_t> codes_;
};

void write_axes(const StoredResults& results, const TextSink& out) {
  std::vector<uint32_t> rows(results.size());
  std::iota(rows.begin(), rows.end(), 0);
  const std::vector<const Axis*> varying = results.varying_axes(rows);
  for (const Axis& axis : axis_table()) {
    out(&axis == axis_table().data() ? "[" : ",");
    ColumnWriter column(out);
    const bool varies = std::ranges::count(varying, &axis) > 0;
    for (const StoredResult& result : results) {
      const AxisValue value = axis.value_in(result.axes());
      column.add(value, [&] { return value_text(axis, value); });
      if (!varies) break;
    }
    column.close({{"name", json_text(axis.name)},
                  {"default", json_text(value_text(axis, axis.usual()))},
                  {"integer", json_flag(axis.takes.kind == AxisKind::integer)}});
  }
  out("]");
}

/// With a line feed in place of the case, which the page can spell, most commands are the same.
std::string command_pattern(const Result& result) {
  std::string command = clean_line(shell_line(result.repro));
  const std::string axes = case_text(result.axes);
  const size_t at = axes.empty() ? std::string::npos : command.find(axes);
  return at == std::string::npos ? command : command.replace(at, axes.size(), "\n");
}

/// What only the file has. It is gathered while the messages are written.
struct FromFile {
  std::string command_column;
  std::vector<uint32_t> with_span;
};

/// A plain pass has no message, and a command like that of many others, so its line is not read.
FromFile write_messages(const StoredResults& results, const TextSink& out) {
  FromFile rest;
  const TextSink hold = [&](std::string_view piece) { rest.command_column += piece; };
  ColumnWriter messages(out);
  ColumnWriter commands(hold);
  std::unordered_map<uint64_t, std::string> patterns;
  for (const StoredResult& brief : results) {
    const ResultKind& kind = *brief.kind;
    const auto known = patterns.find(kind.command_key);
    if (known != patterns.end() && !kind.has_message && brief.budget_ratio <= 1) {
      messages.add("");
      commands.add(known->second);
      continue;
    }
    const Result result = brief.whole();
    const std::string pattern = known != patterns.end() ? known->second : command_pattern(result);
    if (kind.command_key != 0) patterns.try_emplace(kind.command_key, pattern);
    messages.add(result.message);
    commands.add(pattern);
    if (result.measured && result.measured->errors.over_budget.count != 0)
      rest.with_span.push_back(brief.row);
  }
  messages.close();
  commands.close();
  return rest;
}

FromFile write_texts(const Assessment& assessment, const TextSink& out) {
  using R = const StoredResult&;
  const StoredResults& results = assessment.run.results;
  using K = const ResultKind&;
  JsonObjectWriter texts(out);
  const auto add = [&](const char* name, const TextOf& text_of) {
    ColumnWriter column(texts.start(name));
    for (R result : results) column.add(text_of(result));
    column.close();
  };
  const auto add_of_kind = [&](const char* name, std::string (*text_of)(const ResultKind&)) {
    ColumnWriter column(texts.start(name));
    std::unordered_map<const ResultKind*, uint64_t> keys;
    for (R result : results) {
      const auto [entry, is_new] = keys.try_emplace(result.kind);
      if (is_new) entry->second = std::hash<std::string>()(text_of(*result.kind));
      column.add(entry->second, [&] { return text_of(*result.kind); });
    }
    column.close();
  };
  const auto finding = [&](R result) { return assessment.standings[result.row].finding; };
  add_of_kind("implementation", [](K k) { return clean_line(k.implementation); });
  add("id", [](R r) { return hex64(r.id); });
  FromFile rest = write_messages(results, texts.start("message"));
  add_of_kind("checks", [](K k) { return checks_text(k.checks); });
  add_of_kind("failed_check", failed_check);
  texts.add("command", rest.command_column);
  add("hash", [](R r) { return r.kind->is_measured ? hex64(r.output_hash) : ""; });
  add_of_kind("path", [](K k) { return k.path; });
  add_of_kind("kernels", [](K k) { return join(k.kernels, "\n"); });
  add("change", [&](R r) { return Assessment::label(finding(r)); });
  add("waiver", [&](R r) { return assessment.waiver_reason(finding(r)); });
  texts.close();
  return rest;
}

/// Those that were checked, and all.
std::pair<int64_t, int64_t> rows_of(const StoredResult& result) {
  if (std::max(result.rows_checked, result.rows_total) != StoredResult::kTooManyRows)
    return {result.rows_checked, result.rows_total};
  const Measurement measured = result.whole().measured.value_or(Measurement{});
  return {measured.errors.rows, measured.rows_total};
}

void write_numbers(const StoredResults& results, const TextSink& out) {
  using R = const StoredResult&;
  JsonObjectWriter numbers(out);
  const auto add = [&](const char* name, const TextOf& json_of) {
    write_list(results, json_of, numbers.start(name));
  };
  const auto add_measured = [&](const char* name, const TextOf& json_of) {
    add(name, [&](R r) { return r.kind->is_measured ? json_of(r) : "null"; });
  };
  const auto error_json = [](double error) {
    return std::isfinite(error) ? number_text(error, kDigits) : "-1";
  };
  Dictionary unsplit_cases;
  add("verdict", [](R r) { return std::to_string(static_cast<int>(r.verdict())); });
  add("unsplit_case", [&](R r) {
    Case unsplit = r.axes();
    const bool was_split = std::exchange(unsplit.splits, kUnset) != kUnset;
    return std::to_string(unsplit_cases.enter(was_split ? case_id(unsplit) : r.id).first);
  });
  add_measured("rel_l2", [&](R r) { return error_json(r.rel_l2); });
  add_measured("budget_ratio", [&](R r) { return error_json(r.budget_ratio); });
  add_measured("rows_checked", [&](R r) { return std::to_string(rows_of(r).first); });
  add_measured("rows_total", [&](R r) { return std::to_string(rows_of(r).second); });
  add("reruns_equal", [](R r) -> std::string {
    const std::optional<bool>& equal = r.kind->reruns_equal;
    if (!equal) return "null";
    return *equal ? "1" : "0";
  });
  numbers.close();
}

std::string triple(int64_t sequence, int64_t head, int64_t query) {
  return json_list(std::vector{sequence, head, query}, [](int64_t n) { return std::to_string(n); });
}

void write_spans(const StoredResults& results, const FromFile& rest, const TextSink& out) {
  const auto place = [](const RowId& row) { return triple(row.sequence, row.head, row.query); };
  JsonObjectWriter spans(out);
  for (const uint32_t row : rest.with_span) {
    const Result result = results[row].whole();
    if (!result.measured) continue;
    // Of several outputs, the first that is over budget.
    const Output output = result.measured->errors.over_budget.least.output;
    const std::vector<OutputErrors>& outputs = result.measured->outputs;
    const auto own = std::ranges::find(outputs, output, &OutputErrors::output);
    const ErrorTally& errors = own != outputs.end() ? own->errors : result.measured->errors;
    const Case& c = result.axes;
    const OutputKind& kind = kind_of(output);
    const std::string size = kind.position == "key"  ? triple(c.batch, kv_head_count(c), c.kv_len)
                             : kind.position.empty() ? triple(1, c.heads, 1)
                                                     : triple(c.batch, c.heads, query_length(c));
    spans.add(std::to_string(row), json_object({{"output", json_text(kind.name)},
                                                {"position", json_text(kind.position)},
                                                {"rows", std::to_string(errors.over_budget.count)},
                                                {"least", place(errors.over_budget.least)},
                                                {"most", place(errors.over_budget.most)},
                                                {"worst", place(errors.worst_row)},
                                                {"size", size}}));
  }
  spans.close();
}

}  // namespace

void write_page_columns(const Assessment& assessment, JsonObjectWriter& data) {
  const StoredResults& results = assessment.run.results;
  write_axes(results, data.start("axes"));
  const FromFile rest = write_texts(assessment, data.start("text"));
  write_numbers(results, data.start("numbers"));
  write_spans(results, rest, data.start("spans"));
}

}  // namespace attndiff
