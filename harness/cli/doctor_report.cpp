#include "harness/cli/doctor_report.hpp"

#include <sys/utsname.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <iostream>

#include "cases/suite/expand.hpp"
#include "cases/text.hpp"
#include "harness/config/suite_file.hpp"
#include "harness/judge/judge.hpp"
#include "harness/process/installation.hpp"
#include "harness/sweep/environment.hpp"
#include "harness/worker/process_facts.hpp"
#include "reports/store/json.hpp"
#include "reports/store/whole_file.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

constexpr int kDoctorReportVersion = 1;
/// Shared by the implementations. One that has used its share starts no more cases.
constexpr Seconds kReportTime{300};

std::string without_word(std::string text, std::string_view word) {
  const auto is_in_word = [&](size_t at) {
    return at < text.size() && std::isalnum(static_cast<unsigned char>(text[at])) != 0;
  };
  constexpr std::string_view kInPlace = "NAME";
  for (size_t at = 0; !word.empty() && (at = text.find(word, at)) != std::string::npos;) {
    if (is_in_word(at - 1) || is_in_word(at + word.size())) {
      ++at;
      continue;
    }
    text.replace(at, word.size(), kInPlace);
    at += kInPlace.size();
  }
  return text;
}

/// A folder's name may hold spaces, so all goes from the first word with a slash to the last.
std::string without_paths(const std::string& line) {
  const size_t first = line.find('/');
  if (first == std::string::npos) return line;
  const size_t end = std::min(line.find(' ', line.rfind('/')), line.size());
  return line.substr(0, line.rfind(' ', first) + 1) + "PATH" + line.substr(end);
}

/// What a library or a worker has said, fit for anyone to read.
std::string public_line(const std::string& text) {
  utsname system{};
  uname(&system);
  std::string line = without_word(without_paths(first_line(text)), system.nodename);
  for (const char* variable : {"USER", "LOGNAME"}) {
    if (const char* name = std::getenv(variable)) line = without_word(line, name);
  }
  return line;
}

Json facts_json(const Facts& facts) {
  Json json = Json::object();
  for (const auto& [name, value] : facts) json[name] = value;
  return json;
}

/// Of a user's own implementation, the report holds no text at all.
bool is_shipped(const Implementation& member) {
  return find_shipped("implementations", member.config().reference).has_value();
}

Json member_json(const Implementation& member) {
  const LoadReply& loaded = member.loaded();
  Json json = {{"name", is_shipped(member) ? member.config().name : "the user's own"},
               {"loaded", member.is_loaded()}};
  if (!member.is_loaded()) {
    if (is_shipped(member)) json["problem"] = public_line(loaded.problem);
    return json;
  }
  if (is_shipped(member)) json["version"] = public_line(loaded.version);
  json["device"] = member.on_gpu() ? "gpu" : "cpu";
  json["architecture"] = member.platform().architecture;
  json["buffers"] = public_line(loaded.buffers);
  json["tracing"] = public_line(loaded.tracing);
  json["libraries"] = facts_json(loaded.libraries);
  Facts variables = loaded.variables;
  for (auto& [name, value] : variables) {
    if (!is_switch(value)) value = "(set)";
  }
  json["variables"] = facts_json(variables);
  json["results"] = Json::array();
  json["cases_left_for_time"] = 0;
  return json;
}

Json trial_json(const Result& result, bool with_text) {
  Json json = {{"case", case_text(result.axes)}, {"verdict", std::string(name_of(result.verdict))}};
  if (result.measured) {
    json["budget_ratio"] = result.measured->errors.budget_ratio;
    json["seconds"] = result.measured->wall_seconds;
    json["oracle"] = result.measured->oracle;
  }
  for (const CheckOutcome& check : result.checks) {
    if (check.verdict != Verdict::pass) json["checks"][check.name] = name_of(check.verdict);
  }
  if (with_text && !result.message.empty()) json["message"] = public_line(result.message);
  return json;
}

}  // namespace

bool write_doctor_report(Lineup& lineup, const std::filesystem::path& file) {
  const std::string& no_gpu = lineup.gpu().problem;
  Json report = {{"report_version", kDoctorReportVersion},
                 {"attndiff_version", ATTNDIFF_VERSION},
                 {"finished", false},
                 {"host", facts_json(host_facts())},
                 {"gpu", facts_json(no_gpu.empty() ? gpu_facts(lineup.gpu())
                                                   : Facts{{"none", public_line(no_gpu)}})},
                 {"gpu_oracle_fault", ""},
                 {"implementations", Json::array()}};
  // Often, since the machines that need a report are those on which it may never finish.
  const auto save = [&] {
    report["gpu_oracle_fault"] = public_line(lineup.oracle().faults());
    replace_whole_file(file, dump(report, 1) + "\n");
  };
  std::deque<Implementation>& members = lineup.members();
  for (const Implementation& member : members)
    report["implementations"].push_back(member_json(member));
  save();

  const auto loaded = std::ranges::count_if(members, &Implementation::is_loaded);
  std::vector<Seconds> left(members.size(), kReportTime / std::max<int64_t>(loaded, 1));
  const CaseList cases = expand(open_suite("first-run", {}).suite);
  std::cout << "\nTrying up to " << counted(std::ssize(cases), "case") << " on each\n"
            << std::flush;
  Judge judge(lineup.settings());
  int64_t results = 0;
  int64_t failures = 0;
  for (const Case& c : cases) {
    for (size_t i = 0; i < members.size(); ++i) {
      if (!members[i].is_loaded() || !members[i].is_meant_for(c)) continue;
      Json& own = report["implementations"][i];
      if (left[i] <= Seconds{}) {
        own["cases_left_for_time"] = own["cases_left_for_time"].get<int64_t>() + 1;
        continue;
      }
      const auto start = std::chrono::steady_clock::now();
      const Result result = judge.judge_output(c, members[i]);
      left[i] -= std::chrono::steady_clock::now() - start;
      own["results"].push_back(trial_json(result, is_shipped(members[i])));
      ++results;
      if (always_fails(result.verdict)) ++failures;
    }
    save();
  }
  report["finished"] = true;
  save();
  std::cout << counted(results, "result") << " and " << counted(failures, "failure") << " are in "
            << file.string() << ", which you can attach to a bug report.\n";
  return failures > 0;
}

}  // namespace attndiff
