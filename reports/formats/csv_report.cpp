#include <algorithm>
#include <utility>

#include "cases/text.hpp"
#include "reports/formats/assessment.hpp"
#include "reports/formats/clean_text.hpp"
#include "reports/formats/formats.hpp"
#include "reports/formats/result_text.hpp"
#include "reports/store/extension.hpp"

namespace attndiff {
namespace {

constexpr int kCsvDigits = 9;

/// True of most values, which field() would leave as they are. It is quicker itself for long ones.
bool is_plain_field(std::string_view value) {
  const auto is_plain = [](char letter) {
    return letter >= ' ' && letter <= '~' && letter != ',' && letter != ';' && letter != '"';
  };
  constexpr size_t kLongest = 32;
  return value.empty() ||
         (value.size() <= kLongest && value.front() >= '0' && value.front() != '=' &&
          value.front() != '@' && std::ranges::all_of(value, is_plain));
}

std::string field(std::string_view value) {
  std::string text = clean_lines(value);
  // A spreadsheet would run it as a formula, quoted or not.
  if (trimmed(text).substr(0, 1).find_first_of("=+-@") == 0) text.insert(0, "'");
  // Some locales split at semicolons.
  const auto has = [&](char mark) { return text.find(mark) != std::string::npos; };
  if (std::ranges::none_of(std::string_view(",;\"\n"), has)) return text;
  for (size_t at = text.find('"'); at != std::string::npos; at = text.find('"', at + 2))
    text.insert(at, 1, '"');
  return "\"" + text + "\"";
}

/// Each column is given with its name beside its value, so that the header cannot fall out of step.
class CsvLine {
 public:
  void start(bool is_header) {
    is_header_ = is_header;
    text_.clear();
  }

  void add(std::string_view name, std::string_view value) {
    if (is_header_) value = name;
    if (is_plain_field(value)) {
      text_ += value;
    } else {
      text_ += field(value);
    }
    text_ += ',';
  }

  void add_axes(Case c) {
    c.kv_heads = kv_head_count(c);
    const std::span<const Axis> axes = axis_table();
    if (is_header_) {
      for (const Axis& axis : axes) add(axis.name, "");
      return;
    }
    latest_.resize(axes.size());
    for (size_t i = 0; i < axes.size(); ++i) {
      auto& [value, text] = latest_[i];
      if (const AxisValue own = axes[i].value_in(c); std::exchange(value, own) != own)
        text = field(value_text(axes[i], own)) + ",";
      text_ += text;
    }
  }

  std::string_view finish() {
    text_.pop_back();
    return text_ += "\r\n";
  }

 private:
  bool is_header_ = false;
  std::string text_;
  /// Of each axis. Most have the value that they had in the line before.
  std::vector<std::pair<std::optional<AxisValue>, std::string>> latest_;
};

void add_measurement(const Measurement& measured, const auto& add) {
  const ErrorTally& errors = measured.errors;
  const auto number = [](double value) { return number_text(value, kCsvDigits); };
  const auto truth_text = [](bool value) { return value ? "true" : "false"; };
  add("rel_l2", number(errors.rel_l2()));
  add("worst_row_rel_l2", number(errors.worst_row_rel_l2));
  add("budget_ratio", number(errors.budget_ratio));
  add("drift_ratio", number(errors.drift_ratio));
  add("worst_output", kind_of(errors.worst_row.output).name);
  add("worst_sequence", std::to_string(errors.worst_row.sequence));
  add("worst_head", std::to_string(errors.worst_row.head));
  add("worst_query", std::to_string(errors.worst_row.query));
  add("rows_checked", std::to_string(errors.rows));
  add("rows_total", std::to_string(measured.rows_total));
  add("rows_over_budget", std::to_string(errors.over_budget.count));
  add("output_hash", hex64(measured.output_hash));
  add("bit_equal", measured.reruns_equal ? truth_text(*measured.reruns_equal) : "");
  add("path", measured.path);
  add("splits_used", measured.splits > 0 ? std::to_string(measured.splits) : "");
  add("wall_seconds", number(measured.wall_seconds));
  add("cpu_seconds", number(measured.cpu_seconds));
  add("device_seconds", measured.device_seconds > 0 ? number(measured.device_seconds) : "");
}

void add_result(const Extension* extension, const Comparison* comparison, const Result& result,
                uint64_t id, const Standing& standing, CsvLine& line) {
  static const Measurement unmeasured;
  const Finding* finding = standing.finding;
  const bool vanished = finding != nullptr && finding->after == nullptr;
  const auto unless_vanished = [&](std::string_view name, std::string_view value) {
    line.add(name, vanished ? "" : value);
  };
  const Measurement& measured = result.measured ? *result.measured : unmeasured;
  line.add("id", hex64(id));
  line.add("impl", result.implementation);
  unless_vanished("verdict", name_of(result.verdict));
  line.add("change", Assessment::label(finding));
  line.add("fails", standing.fails ? "true" : "false");
  unless_vanished("device", result.device);
  line.add_axes(result.axes);
  add_measurement(measured, [&](std::string_view name, std::string_view value) {
    unless_vanished(name, result.measured ? value : "");
  });
  unless_vanished("checks", checks_text(result.checks));
  line.add("message", vanished ? comparison->detail(*finding, result) : result.message);
  line.add("repro", shell_line(result.repro));
  unless_vanished("kernels", join(measured.kernels, "; "));
  if (extension == nullptr) return;
  for (const auto& [name, value] : extension->columns(result)) unless_vanished(name, value);
}

/// Writes the header, and returns what writes each record.
auto start_csv(const Extension* extension, const Comparison* comparison, const TextSink& out) {
  CsvLine line;
  line.start(true);
  add_result(extension, comparison, {}, 0, {}, line);
  out(line.finish());
  return [=, &out](const Result& result, uint64_t id, const Standing& standing) mutable {
    line.start(false);
    add_result(extension, comparison, result, id, standing, line);
    out(line.finish());
  };
}

}  // namespace

void csv_report(const StoredRun& run, const Comparison* comparison, const TextSink& out) {
  const Assessment assessment(run, comparison);
  auto write = start_csv(run.extension, comparison, out);
  run.results.for_each_whole([&](const Result& result, const StoredResult& brief) {
    write(result, brief.id, assessment.standings[brief.row]);
  });
  for (const Finding* finding : assessment.vanished)
    write(finding->before->whole(), finding->before->id, {finding->fails(), finding});
}

void csv_of_unread_sweep(const StoredRun& run, const TextSink& out) {
  const FailurePolicy policy = run.policy();
  const ResultFile file(run.folder, nullptr);
  auto write = start_csv(nullptr, nullptr, out);
  file.scan({}, run.finished(), [&](ParsedResult&& parsed, LinePlace) {
    write(parsed.result, parsed.id, {policy.fails(parsed.result.verdict)});
  });
}

}  // namespace attndiff
