#include "reports/store/result_line.hpp"

#include <limits>

#include "reports/store/case_json.hpp"
#include "reports/store/repro_migration.hpp"
#include "tests/support/catch.hpp"

namespace attndiff {
namespace {

Result result_with_every_field() {
  Result result;
  result.axes = parse_case("kv_len=77 heads=2 softcap=30.5 dtype=bf16");
  result.implementation = "mine";
  result.device = "gpu";
  result.gpu_index = 3;
  result.rounding = {"scores"};
  result.in_scope = false;
  result.add_check("written", Verdict::pass, "");
  result.add_check("budget", Verdict::wrong, "too \"far\"");
  result.measured = {{},      {}, 8,   0xAB, 0xCD, false, {{"padding", true}},
                     "tiled", 2,  0.5, 0.25, 0.125};
  ErrorTally& errors = result.measured->errors;
  errors.rows = 4;
  errors.squared_error = 9;
  errors.squared_truth = 4;
  errors.budget_ratio = std::numeric_limits<double>::infinity();
  errors.lse_ratio = 0.75;
  errors.worst_row = {1, 2, 3};
  errors.over_budget = {2, {0, 1, 2}, {3, 4, 5}};
  result.repro = {"/a b/attndiff", "run", {"kv_len=1", "kv_len=2 heads=1"}, {"it's"}};
  result.repro.add("--device", "cpu");
  result.repro.flags.push_back({"--url", {.text = "URL", .is_variable = true}});
  return result;
}

constexpr const char* kShellLine =
    R"('/a b/attndiff' run --case kv_len=1 --case 'kv_len=2 heads=1' --impl 'it'\''s' )"
    R"(--device cpu --url "$URL")";

TEST_CASE("a line that is read and written again keeps every byte") {
  Result result = result_with_every_field();
  CHECK(result_line(parse_result(result_line(result), nullptr)) == result_line(result));
  result.measured.reset();
  CHECK(result_line(parse_result(result_line(result), nullptr)) == result_line(result));
}

TEST_CASE("a line has its command both as data and as a shell line") {
  const Json line = Json::parse(result_line(result_with_every_field()));
  CHECK(line.at("repro").get<std::string>() == kShellLine);
  CHECK(line.at("command").dump() ==
        R"({"program":"/a b/attndiff","subcommand":"run","cases":["kv_len=1","kv_len=2 heads=1"],)"
        R"("implementations":["it's"],"flags":{"--device":"cpu","--url":{"variable":"URL"}}})");
}

TEST_CASE("a line with only a shell line is read as the same command") {
  const std::string whole = result_line(result_with_every_field());
  Json line = Json::parse(whole);
  line.erase("command");
  CHECK(result_line(parse_result(line.dump(), nullptr)) == whole);
}

TEST_CASE("passing over the default axes of a line leaves its case as it is") {
  Result result;
  result.message = R"(it said ,"case":{"operator":"attention","batch":1,)";
  for (const char* text :
       {"", "heads=8 kv_heads=4", "batch=11 kv_len=1280 mode=graph", "operator=top-k"}) {
    result.axes = parse_case(text);
    const std::string line = result_line(result);
    const Json shorter = Json::parse(without_default_axes(line));
    CHECK(shorter.at("case").size() < 8);
    CHECK(shorter.at("message") == result.message);
    CHECK(case_text(parse_result(line, nullptr).axes) == text);
  }
}

TEST_CASE("damage is named by its column in the line as it is stored") {
  const std::string line = result_line(result_with_every_field());
  CHECK_THROWS_WITH(parse_result(line + "x", nullptr),
                    "this is damaged: at column " + std::to_string(line.size() + 1) +
                        ", the document root must not be followed by other values");
}

TEST_CASE("a shell line that attndiff did not write is kept as it is") {
  for (const char* repro : {"", "two words", "a run --impl 'open", "a run --flag x --case y",
                            "a run --url \"$(id)\"", "cd here && attndiff run"}) {
    const ShellCommand command = command_of_repro(repro);
    CHECK(shell_line(command) == repro);
    CHECK(command.program.empty());
  }
}

}  // namespace
}  // namespace attndiff
