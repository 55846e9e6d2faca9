#include "reports/store/stored_results.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "cases/axis.hpp"
#include "cases/text_id.hpp"
#include "reports/terminal_text.hpp"
#include "runtime/parallel_for.hpp"

namespace attndiff {
namespace {

constexpr size_t kResultsReadTogether = 512;
constexpr double kLargestFloat = std::numeric_limits<float>::max();

uint32_t row_count(int64_t rows) {
  return std::in_range<uint32_t>(rows) ? static_cast<uint32_t>(rows) : StoredResult::kTooManyRows;
}

float narrowed(double value) {
  return value > kLargestFloat ? std::numeric_limits<float>::infinity() : static_cast<float>(value);
}

uint64_t command_key(const ShellCommand& command, uint64_t id) {
  if (command.cases.size() != 1) return 0;
  const std::string& text = command.cases.front();
  if (text.empty() || id_of_text(text) != id) return 0;
  const std::hash<std::string> of_text;
  const bool is_quoted = shell_word(text).size() > text.size();
  uint64_t key = hash_of(of_text(command.program), of_text(command.subcommand), is_quoted);
  for (const std::string& name : command.implementations) key = hash_at(key, of_text(name));
  for (const auto& [name, value] : command.flags)
    key = hash_of(key, of_text(name), of_text(value.text), value.is_variable);
  return key;
}

}  // namespace

Case StoredResult::axes() const {
  return kind->table->cases[row];
}

Result StoredResult::whole() const {
  const ResultFile& file = *kind->table->file;
  ParsedResult parsed = file.read({offset, length}, axes());
  const Result& result = parsed.result;
  if (parsed.id != id || result.implementation != implementation() || result.verdict != verdict())
    file.throw_changed();
  return std::move(parsed.result);
}

void StoredResults::read_on(const std::filesystem::path& folder, const Extension* extension,
                            bool is_finished, const StoredVisitor& visit) {
  if (!table_->file) table_->file = std::make_shared<ResultFile>(folder, extension);
  table_->mark =
      table_->file->scan(table_->mark, is_finished, [&](ParsedResult&& parsed, LinePlace place) {
        const StoredResult& brief = keep(parsed.result, parsed.id, place);
        if (visit) visit(std::move(parsed.result), brief);
      });
}

const StoredResult& StoredResults::add(const Result& result, uint64_t id, int64_t line_length) {
  const ReadMark mark = table_->mark;
  table_->mark = {mark.bytes + line_length + 1, mark.lines + 1};
  return keep(result, id, {mark.bytes, line_length});
}

const StoredResult& StoredResults::keep(const Result& result, uint64_t id, LinePlace place) {
  StoredResult brief{nullptr, id, place.offset, static_cast<uint32_t>(place.length), 0};
  if (const std::optional<Measurement>& measured = result.measured) {
    brief.output_hash = measured->output_hash;
    brief.rel_l2 = measured->errors.rel_l2();
    brief.budget_ratio = measured->errors.budget_ratio;
    brief.lse_ratio = narrowed(measured->errors.lse_ratio);
    brief.wall_seconds = measured->wall_seconds;
    brief.cpu_seconds = narrowed(measured->cpu_seconds);
    brief.rows_checked = row_count(measured->errors.rows);
    brief.rows_total = row_count(measured->rows_total);
    brief.device_seconds = measured->device_seconds;
  }
  ResultKind kind(result);
  kind.command_key = command_key(result.repro, id);
  return keep(brief, std::move(kind), result.axes);
}

const StoredResult& StoredResults::keep(StoredResult brief, ResultKind kind, const Case& c) {
  brief.kind = &*table_->kinds.insert({std::move(kind), table_.get()}).first;
  brief.row = static_cast<uint32_t>(size());
  table_->cases.push_back(c);
  return table_->rows.emplace_back(brief);
}

StoredResults StoredResults::of_implementation(const std::string& name) const {
  StoredResults part;
  part.table_->file = table_->file;
  for (const StoredResult& result : *this) {
    if (result.implementation() == name)
      part.keep(result, static_cast<const ResultKind&>(*result.kind), result.axes());
  }
  return part;
}

int64_t StoredResults::count_tested() const {
  return std::ranges::count_if(*this, [](const StoredResult& one) { return one.kind->was_tested; });
}

std::vector<const Axis*> StoredResults::varying_axes(std::span<const uint32_t> rows) const {
  if (rows.empty()) return {};
  std::vector<const Axis*> varying;
  const Case first = table_->cases[rows.front()];
  for (const uint32_t row : rows) {
    Case c = table_->cases[row];
    // Most rows differ from the first only in axes that are known to vary.
    for (const Axis* axis : varying) axis->set_in(c, axis->value_in(first));
    if (c == first) continue;
    for (const Axis& axis : axis_table()) {
      if (axis.value_in(c) != axis.value_in(first)) varying.push_back(&axis);
    }
  }
  std::ranges::sort(varying);
  return varying;
}

void StoredResults::for_each_whole(
    const std::function<void(const Result&, const StoredResult&)>& visit) const {
  for (size_t first = 0; first < size(); first += kResultsReadTogether) {
    std::vector<Result> batch(std::min(kResultsReadTogether, size() - first));
    parallel_for(std::ssize(batch), [&](int64_t i) { batch[i] = (*this)[first + i].whole(); });
    for (size_t i = 0; i < batch.size(); ++i) visit(batch[i], (*this)[first + i]);
  }
}

ResultLookup::ResultLookup(StoredResults results) : results_(std::move(results)) {
  rows_by_id_.reserve(results_.size());
  for (const StoredResult& result : results_) rows_by_id_.emplace_back(result.id, result.row);
  std::ranges::sort(rows_by_id_);
}

const StoredResult* ResultLookup::find(std::string_view implementation, uint64_t id) const {
  const auto alike =
      std::ranges::equal_range(rows_by_id_, id, {}, &std::pair<uint64_t, uint32_t>::first);
  for (auto past = alike.end(); past != alike.begin(); --past) {
    const StoredResult& result = results_[std::prev(past)->second];
    if (result.implementation() == implementation) return &result;
  }
  return nullptr;
}

int64_t ResultLookup::count_repeated() const {
  int64_t repeated = 0;
  std::set<std::string_view> of_case;
  for (size_t i = 0; i < rows_by_id_.size(); ++i) {
    const auto& [id, row] = rows_by_id_[i];
    if (i > 0 && id != rows_by_id_[i - 1].first) of_case.clear();
    repeated += of_case.insert(results_[row].implementation()).second ? 0 : 1;
  }
  return repeated;
}

}  // namespace attndiff
