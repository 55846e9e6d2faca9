#include "harness/explain/output/weights_drawing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cases/text.hpp"
#include "harness/explain/output/sections.hpp"
#include "harness/explain/weights/key_words.hpp"
#include "harness/explain/weights/row_words.hpp"
#include "reports/formats/clean_text.hpp"

namespace attndiff::explain {
namespace {

using PictureRow = WeightPicture::Row;

constexpr int64_t kMostTextColumns = 26;
constexpr size_t kMostTextRows = 16;
constexpr double kPanelWidth = 320;
constexpr double kPanelGap = 24;
constexpr double kLabelWidth = 96;
constexpr double kTitleHeight = 22;
constexpr double kAxisHeight = 22;
/// Rounding moves a 16-bit weight by less, and hides one that is this far below the row's largest.
constexpr double kLeastChangeDrawn = 0.02;
constexpr double kFaintestDrawn = 1e-6;

double largest_of_row(const PictureRow& row) {
  return std::max(std::ranges::max(row.expected), std::ranges::max(row.observed));
}

/// From 0 to 1. The root keeps small weights visible beside the largest.
double shade(double weight, double largest) {
  return weight > kFaintestDrawn * largest ? std::max(0.08, std::sqrt(weight / largest)) : 0;
}

struct Shift {
  char letter;
  const char* style;
  double strength;
};

/// A lost key makes all others heavier, so weights are compared after the row's median ratio,
/// unless all have that one.
std::vector<Shift> shifts_of(const PictureRow& row) {
  const double faint = kFaintestDrawn * largest_of_row(row);
  std::vector<double> ratios;
  for (size_t i = 0; i < row.expected.size(); ++i) {
    if (row.expected[i] > faint && row.observed[i] > faint)
      ratios.push_back(row.observed[i] / row.expected[i]);
  }
  std::ranges::sort(ratios);
  const auto relative_to = [&](double usual) {
    std::vector<Shift> shifts;
    for (size_t i = 0; i < row.expected.size(); ++i) {
      const double octaves = std::log2(row.observed[i] / row.expected[i] / usual);
      const double strength = std::clamp(0.25 + 0.6 * std::abs(octaves), 0.0, 0.85);
      if (std::max(row.expected[i], row.observed[i]) <= faint) {
        shifts.push_back({' ', "", 0});
      } else if (row.observed[i] == 0 || row.expected[i] == 0) {
        shifts.push_back(row.observed[i] == 0 ? Shift{'X', "lost", 1} : Shift{'!', "leaked", 1});
      } else if (std::abs(octaves) > std::log2(1 + kLeastChangeDrawn)) {
        shifts.push_back(octaves > 0 ? Shift{'+', "more", strength} : Shift{'-', "less", strength});
      } else {
        shifts.push_back({'.', "same", 1});
      }
    }
    return shifts;
  };
  const std::vector<Shift> shifts = relative_to(ratios.empty() ? 1 : ratios[ratios.size() / 2]);
  const bool is_even = std::ranges::all_of(
      shifts, [](const Shift& s) { return s.letter == '.' || s.letter == ' '; });
  return is_even && row.elsewhere == 0 ? relative_to(1) : shifts;
}

std::string row_label(const PictureRow& row) {
  return fmt::format("{} {} {}{}", row.id.sequence, row.id.head, row.id.query,
                     row.is_wrong ? " *" : "  ");
}

std::string caption(const WeightPicture& picture) {
  return fmt::format(
      "At {}{}. A row is a sequence, head and query, with * if it is wrong. It shows {}, {} to a "
      "column.",
      shown_case(picture.axes), picture.step.empty() ? "" : ", " + picture.step,
      keys_text(picture.keys), with_commas(picture.keys_in_column));
}

std::string shaded_text(const std::vector<double>& weights, double largest) {
  constexpr std::string_view kShades = " .:-=+*#%@";
  std::string text;
  for (const double weight : weights)
    text += kShades[std::lround(std::ceil(shade(weight, largest) * (kShades.size() - 1)))];
  return text;
}

double panel_left(int panel) {
  return kLabelWidth + panel * (kPanelWidth + kPanelGap);
}

std::string svg_text(double x, double y, const char* anchor, const std::string& text,
                     const char* style = "") {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}" class="{}">{}</text>)", x, y,
                     anchor, style, markup_text(text));
}

std::string svg_box(double x, double y, double width, double height, const char* style,
                    double opacity = 1) {
  if (opacity == 0 || height == 0) return "";
  return fmt::format(
      R"(<rect x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}" class="{}" opacity="{:.2f}"/>)",
      x, y, width, height, style, opacity);
}

/// A panel's title, its frame, and the keys along it.
std::string svg_frame(const WeightPicture& picture, int panel, const std::string& title,
                      double height) {
  std::string svg = svg_text(panel_left(panel), kTitleHeight - 7, "start", title, "title") +
                    svg_box(panel_left(panel), kTitleHeight, kPanelWidth, height, "frame");
  const auto keys = static_cast<int64_t>(picture.columns()) * picture.keys_in_column;
  int64_t step = 1;
  while (step * 6 < keys) step *= 2;
  for (int64_t key = (picture.keys.first + step - 1) / step * step; key < picture.keys.end;
       key += step) {
    const double x = panel_left(panel) + kPanelWidth *
                                             static_cast<double>(key - picture.keys.first) /
                                             static_cast<double>(keys);
    svg += svg_box(x, kTitleHeight + height, 1, 4, "tick") +
           svg_text(x, kTitleHeight + height + 16, "middle", std::to_string(key));
  }
  return svg;
}

std::string svg_figure(const std::string& label, double height, const std::string& body) {
  return fmt::format(R"(<svg role="img" aria-label="{}" viewBox="0 0 {} {}">{}</svg>)",
                     markup_text(label), panel_left(3) + 56, kTitleHeight + height + kAxisHeight,
                     body) +
         "\n";
}

std::string heat_maps(const WeightPicture& picture) {
  constexpr double kRowHeight = 12;
  const double height = kRowHeight * static_cast<double>(picture.rows.size());
  const double width = kPanelWidth / static_cast<double>(picture.columns());
  std::string svg = svg_frame(picture, 0, "Expected", height) +
                    svg_frame(picture, 1, "Observed", height) +
                    svg_frame(picture, 2, "Observed against expected", height);
  if (std::ranges::any_of(picture.rows, [](const PictureRow& row) { return row.elsewhere != 0; }))
    svg += svg_text(panel_left(3) - 16, kTitleHeight - 7, "start", "Elsewhere", "title");
  double y = kTitleHeight;
  for (const PictureRow& row : picture.rows) {
    svg += svg_text(kLabelWidth - 6, y + kRowHeight - 2, "end", row_label(row),
                    row.is_wrong ? "wrong" : "");
    const std::vector<Shift> shifts = shifts_of(row);
    const double largest = largest_of_row(row);
    for (size_t i = 0; i < shifts.size(); ++i) {
      const double x = width * static_cast<double>(i);
      svg +=
          svg_box(panel_left(0) + x, y, width, kRowHeight - 1, "weight",
                  shade(row.expected[i], largest)) +
          svg_box(panel_left(1) + x, y, width, kRowHeight - 1, "weight",
                  shade(row.observed[i], largest)) +
          svg_box(panel_left(2) + x, y, width, kRowHeight - 1, shifts[i].style, shifts[i].strength);
    }
    if (row.elsewhere != 0)
      svg += svg_text(panel_left(3) - 16, y + kRowHeight - 2, "start",
                      fmt::format("{:.3g}", row.elsewhere));
    y += kRowHeight;
  }
  return svg_figure("Expected and observed weights of each row", height, svg);
}

std::string worst_row_bars(const WeightPicture& picture) {
  constexpr double kHeight = 96;
  const PictureRow& row = *std::ranges::find(picture.rows, picture.worst, &PictureRow::id);
  const double largest = std::max(largest_of_row(row), 0x1p-100);
  const double width = kPanelWidth / static_cast<double>(picture.columns());
  std::string svg =
      svg_text(kLabelWidth - 6, kTitleHeight + 10, "end", fmt::format("{:.3g}", largest)) +
      svg_text(kLabelWidth - 6, kTitleHeight + kHeight / 2, "end", row_label(row), "wrong") +
      svg_text(kLabelWidth - 6, kTitleHeight + kHeight, "end", "0");
  for (const int panel : {0, 1}) {
    const std::vector<double>& weights = panel == 0 ? row.expected : row.observed;
    svg += svg_frame(
        picture, panel,
        fmt::format("{} in the worst row: {:.4g} in all", panel == 0 ? "Expected" : "Observed",
                    std::accumulate(weights.begin(), weights.end(), 0.0)),
        kHeight);
    for (size_t i = 0; i < weights.size(); ++i) {
      const double bar = kHeight * std::max(0.0, weights[i]) / largest;
      svg += svg_box(panel_left(panel) + width * static_cast<double>(i),
                     kTitleHeight + kHeight - bar, width, bar, "weight");
    }
  }
  return svg_figure("Expected and observed weights of the worst row", kHeight, svg);
}

}  // namespace

std::string weights_as_text(const WeightPicture& picture, std::string_view indent) {
  const WeightPicture small = picture.coarser(
      (static_cast<int64_t>(picture.columns()) + kMostTextColumns - 1) / kMostTextColumns);
  std::string text = Section{"",
                             {{caption(small) + " Of the changes, X is lost, ! leaked, + heavier "
                                                "and - lighter than the rest of the row."}}}
                         .body(indent) +
                     "\n";
  const auto add_line = [&](const std::string& label, const std::string& expected,
                            const std::string& observed, const std::string& change,
                            const std::string& after) {
    text += fmt::format("{0}{1:>14} |{2:{6}}| |{3:{6}}| |{4:{6}}|{5}\n", indent, label, expected,
                        observed, change, after, std::max<size_t>(small.columns(), 8));
  };
  add_line("", "expected", "observed", "change", "");
  const size_t count = std::min(small.rows.size(), kMostTextRows);
  for (size_t i = 0, next = 0; i < small.rows.size(); ++i) {
    const PictureRow& row = small.rows[i];
    const bool is_due = i == next * small.rows.size() / count;
    next += is_due ? 1 : 0;
    if (!is_due && row.id != small.worst) continue;
    std::string change;
    for (const Shift& shift : shifts_of(row)) change += shift.letter;
    add_line(row_label(row), shaded_text(row.expected, largest_of_row(row)),
             shaded_text(row.observed, largest_of_row(row)), change,
             row.elsewhere != 0 ? fmt::format(" {:.2g} elsewhere", row.elsewhere) : "");
  }
  return text;
}

std::string weights_as_html(const WeightPicture& picture) {
  return "<p>" + markup_text(caption(picture)) + "</p>\n" + heat_maps(picture) +
         R"(<p class="legend"><i class="lost"></i>lost <i class="leaked"></i>leaked )"
         R"(<i class="more"></i>heavier than the rest of its row <i class="less"></i>lighter <i class="same"></i>right. )"
         "Weight elsewhere is on the V of another head or sequence, or of no token.</p>\n" +
         worst_row_bars(picture);
}

}  // namespace attndiff::explain
