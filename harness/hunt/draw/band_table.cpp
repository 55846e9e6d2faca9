#include "harness/hunt/draw/band_table.hpp"

#include <algorithm>
#include <array>

#include "cases/text.hpp"

namespace attndiff::hunt {
namespace {

struct NumberBands {
  Field field;
  std::string_view bands;  // apart by spaces
};

/// Kernels are compiled for each usual head size, so each is a band of its own.
constexpr std::string_view kHeadSizes =
    "16 32 64 80 96 128 192 256 576 8..120+8 136..248+8 2..255 264..1024+8";

// A count that is not listed gets kUsualBands, so a new axis needs no row.
constexpr std::string_view kUsualBands = "1..8 9..64 65..300 301..4200";
constexpr auto kNumberBands = std::to_array<NumberBands>({
    {field_of<&Case::batch>, "1 2..3 4..8 9..16 17..32 33..64 65..600 65535..65537"},
    {field_of<&Case::q_len>, "1 2..8 9..64 65..256 257..1100 1101..8200"},
    {field_of<&Case::kv_len>,
     "1..16 17..128 129..512 513..1024 1025..2048 2049..4096 4097..8192 8193..33000 "
     "33001..65536 65537..72000 72001..1100000"},
    {field_of<&Case::heads>, "1 2..4 5..16 17..64 65..260 65535..65537"},
    {field_of<&Case::kv_heads>, "1 2..3 4 8 5..32"},
    {field_of<&Case::prefix_sharers>, "2..8"},
    // A rank's share of the heads is only another count of heads.
    {field_of<&Case::tp>, "1"},
    {field_of<&Case::head_dim>, kHeadSizes},
    {field_of<&Case::v_head_dim>, "32 64 128 512 8..256+8 2..255"},
    {field_of<&Case::window>, "1..8 9..64 65..520 521..40000"},
    {field_of<&Case::window_right>, "0 1..16 17..600"},
    {field_of<&Case::softcap>, "0.7,1,3 20,30,50"},
    {field_of<&Case::scale>, "0.01,0.0417,0.1352 0.3,0.5,1"},
    {field_of<&Case::dropout>, "0.1,0.17 0.125,0.25,0.5,0.75"},
    {field_of<&Case::chunks>, "0 1..3"},
    {field_of<&Case::decodes>, "0 1..3"},
    {field_of<&Case::rope_dim>, "16..128+16 2..62+2"},
    {field_of<&Case::compress_ratio>, "1 2..8 9..128"},
    {field_of<&Case::top_k>, "512 2048 1..64 65..2100"},
    {field_of<&Case::index_heads>, "64 32 1..31"},
    {field_of<&Case::index_dim>, "128 32,64 4..124+4"},
    {field_of<&Case::parts>, "1 2 3..16 17..300"},
    {field_of<&Case::seed>, "0..99"},
    {field_of<&Case::padding>, "0 1..16 17..300"},
    {field_of<&Case::spare_slots>, "0 1..300"},
    {field_of<&Case::page_size>, "1 16 32 64 128 256..1024+256 2..15 48..1200+16"},
    // Past 16 bits in a page's number, and past 31 or 32 in an element's offset.
    {field_of<&Case::first_page>, "0 1..300 65535..70000 512k..4m*2"},
    {field_of<&Case::page_gap>, "0 16..4096+16 1..100"},
    {field_of<&Case::misalign>, "0 8..56+8 1..7"},
    {field_of<&Case::row_gap>, "0 8..256+8 1..15 524288,589760"},
    {field_of<&Case::middle_gap>, "0 8..64+8 1..15"},
    {field_of<&Case::outer_gap>, "0 8..64+8 1..15"},
    {field_of<&Case::splits>, "1 2..4 5..16 17..130"},
});

constexpr std::array kBasicFields = {
    field_of<&Case::batch>,  field_of<&Case::q_len>,     field_of<&Case::kv_len>,
    field_of<&Case::heads>,  field_of<&Case::kv_heads>,  field_of<&Case::head_dim>,
    field_of<&Case::dtype>,  field_of<&Case::causal>,    field_of<&Case::inputs>,
    field_of<&Case::layout>, field_of<&Case::page_size>, field_of<&Case::seed>};

constexpr std::array kCommonFields = {
    field_of<&Case::kv_dtype>,       field_of<&Case::top_left>,     field_of<&Case::window_right>,
    field_of<&Case::softcap>,        field_of<&Case::alibi>,        field_of<&Case::sinks>,
    field_of<&Case::q_order>,        field_of<&Case::k_order>,      field_of<&Case::v_order>,
    field_of<&Case::out_order>,      field_of<&Case::splits>,       field_of<&Case::lse>,
    field_of<&Case::chunks>,         field_of<&Case::decodes>,      field_of<&Case::rope>,
    field_of<&Case::compress_ratio>, field_of<&Case::top_k>,        field_of<&Case::parts>,
    field_of<&Case::d_sinks>,        field_of<&Case::d_mask>,       field_of<&Case::d_out_order>,
    field_of<&Case::grad_order>,     field_of<&Case::deterministic>};

}  // namespace

std::vector<std::string> band_texts(const Axis& axis) {
  std::vector<std::string> texts;
  for (const Word& word : axis.takes.words) texts.emplace_back(word.spellings.front());
  const auto listed = std::ranges::find(kNumberBands, axis.field, &NumberBands::field);
  const std::string_view numbers = listed != kNumberBands.end()           ? listed->bands
                                   : axis.takes.kind == AxisKind::integer ? kUsualBands
                                                                          : "";
  std::ranges::copy(split(numbers, " "), std::back_inserter(texts));
  return texts;
}

Role role_of(const Axis& axis) {
  if (std::ranges::count(kBasicFields, axis.field) > 0) return Role::basic;
  if (axis.is<&Case::window>() || axis.is<&Case::mask>() || axis.is<&Case::masked_rows>())
    return Role::hiding;
  return std::ranges::count(kCommonFields, axis.field) > 0 ? Role::common : Role::rare;
}

}  // namespace attndiff::hunt
