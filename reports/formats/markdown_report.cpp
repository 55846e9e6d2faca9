#include <algorithm>
#include <cctype>
#include <utility>

#include "cases/text.hpp"
#include "reports/formats/change_tables.hpp"
#include "reports/formats/clean_text.hpp"
#include "reports/formats/formats.hpp"
#include "reports/formats/highlights.hpp"
#include "reports/formats/portable_command.hpp"
#include "reports/formats/summary_tables.hpp"

namespace attndiff {
namespace {

/// GitHub takes 65,536 characters. The rest is left for the closing line and a job's own words.
constexpr size_t kMostBytes = 60'000;
constexpr size_t kHighlightsInComment = 10;
constexpr size_t kMostNotices = 8;
constexpr size_t kRowsInComment = 15;
constexpr size_t kRowsOfFigure = 120;
constexpr size_t kLongestCommand = 2'000;
/// Parsers count backticks only so far: GitHub's stops at 80 in a line, and at 255 in a fence.
constexpr size_t kMostBackticks = 16;

/// Longer than any run of backticks in the text, so that nothing in it can close them.
std::string backticks_for(std::string_view text, size_t least) {
  std::string ticks(least, '`');
  while (text.find(ticks) != std::string_view::npos) ticks += '`';
  return ticks;
}

/// Backslashes would stop markup, but not the links and mentions that a forge adds afterwards.
std::string code(const std::string& line) {
  if (line.empty()) return {};
  const std::string ticks = backticks_for(line, 1);
  if (ticks.size() > kMostBackticks) {
    std::string spelled;
    for (const char letter : line) spelled += letter == '`' ? "\\x60" : std::string(1, letter);
    return code(spelled);
  }
  const char* gap = ticks.size() > 1 ? " " : "";
  return ticks + gap + line + gap + ticks;
}

/// True only if no Markdown dialect or forge gives any of it a meaning.
bool is_inert(std::string_view line) {
  const auto is_word = [&](size_t i) {
    return i < line.size() && std::isalnum(static_cast<unsigned char>(line[i])) != 0;
  };
  const std::string lower = lowercase(line);
  const size_t after_number = line.find_first_not_of("0123456789");
  const bool starts_list = after_number != std::string_view::npos &&
                           (line[after_number] == '.' || line[after_number] == ')') &&
                           !is_word(after_number + 1);
  if (!is_word(0) || starts_list || lower.find("www.") != std::string::npos ||
      lower.find("gh-") != std::string::npos) {
    return false;
  }
  for (size_t i = 1; i < line.size(); ++i) {
    const bool ends_word = !is_word(i + 1);
    const bool inert = is_word(i) ||
                       std::string_view(" ,.;=()'+-").find(line[i]) != std::string::npos ||
                       (line[i] == '_' && is_word(i - 1) && !ends_word) ||
                       ((line[i] == ':' || line[i] == '%') && ends_word);
    if (!inert) return false;
  }
  return true;
}

std::string prose(const std::string& line) {
  return is_inert(line) ? line : code(line);
}

std::string table_line(const std::vector<std::string>& cells) {
  std::string line = "|";
  for (const std::string& cell : cells) {
    line += ' ';
    for (const char letter : prose(cell)) line.append(letter == '|' ? "\\" : "").push_back(letter);
    line += " |";
  }
  return line + "\n";
}

std::string table_block(const ReportTable& table, bool open) {
  std::string text = table_line(table.header) + "|";
  for (const char side : table.alignment) text += side == 'r' ? "--:|" : "---|";
  text += "\n";
  for (const auto& row : table.rows) text += table_line(row);
  if (table.omitted > 0) text += "\nAnd " + with_commas(table.omitted) + " more.\n";
  if (open) return "### " + table.title + "\n\n" + text + "\n";
  return "<details><summary>" + table.title + "</summary>\n\n" + text + "\n</details>\n\n";
}

std::string highlight_block(const Assessment& assessment, const Highlight& highlight) {
  const Result result = assessment.run.results[highlight.row].whole();
  const std::string label = Assessment::label(assessment.standings[highlight.row].finding);
  std::string text = "### " + code(short_line(result.implementation)) + ": " + highlight.title +
                     (label.empty() ? "" : " (" + label + ")") + "\n\n";
  for (const std::string& detail : highlight.details) text += "- " + prose(detail) + "\n";
  if (!trimmed(result.message).empty()) text += "- " + code(short_line(result.message)) + "\n";
  const std::string command =
      clean_line(shell_line(portable_command(result.repro, assessment.run.record.working_folder)));
  if (command.empty()) return text + "\n";
  const std::string fence = backticks_for(command, 3);
  if (command.size() > kLongestCommand || fence.size() > kMostBackticks)
    return text + "- Its command is in results.jsonl.\n\n";
  return text + "\n" + fence + "sh\n" + command + "\n" + fence + "\n\n";
}

/// Whole blocks, the most important first, so that a cut leaves no fence or table open.
std::vector<std::string> blocks_of(const Assessment& assessment) {
  std::vector<std::string> blocks = {"## " + assessment.headline() + "\n\n" +
                                     prose(assessment.subject()) + "\n\n"};
  const std::vector<std::string> notices = assessment.notices();
  for (size_t i = 0; i < std::min(notices.size(), kMostNotices); ++i)
    blocks.push_back("> " + prose(notices[i]) + "\n\n");
  if (notices.size() > kMostNotices)
    blocks.push_back("> And " + counted(notices.size() - kMostNotices, "more notice") + ".\n\n");

  const Highlights highlights = find_highlights(assessment, kHighlightsInComment);
  std::vector<std::string> harmless;
  for (const Highlight& highlight : highlights.shown) {
    (assessment.standings[highlight.row].fails ? blocks : harmless)
        .push_back(highlight_block(assessment, highlight));
  }
  if (highlights.omitted > 0)
    blocks.push_back("Left out: " + counted(highlights.omitted, "more finding") + ".\n\n");
  for (const ReportTable& table : change_tables(assessment, kRowsInComment))
    blocks.push_back(table_block(table, table.fails));
  if (!harmless.empty()) {
    blocks.push_back("<details><summary>Findings that do not fail the run</summary>\n\n" +
                     join(harmless, "") + "</details>\n\n");
  }
  if (const std::optional<Figure> figure = figure_of(assessment.run))
    blocks.push_back(table_block(figure_table(*figure, kRowsOfFigure), true));
  bool first = true;
  for (const ReportTable& table : summary_tables(assessment, kRowsInComment))
    blocks.push_back(table_block(table, std::exchange(first, false)));
  return blocks;
}

}  // namespace

void markdown_report(const StoredRun& run, const Comparison* comparison, const TextSink& out) {
  std::string text;
  bool cut = false;
  for (const std::string& block : blocks_of(Assessment(run, comparison))) {
    if (text.size() + block.size() <= kMostBytes) {
      text += block;
    } else {
      cut = true;
    }
  }
  out(cut ? text + "Cut to fit a comment. The HTML report has the rest.\n" : text);
}

}  // namespace attndiff
