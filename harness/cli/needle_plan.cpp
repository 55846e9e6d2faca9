#include "harness/cli/needle_plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <random>

#include "cases/input_error.hpp"
#include "cases/text.hpp"
#include "harness/cli/plan.hpp"
#include "harness/search/bisection.hpp"
#include "reports/terminal_text.hpp"

namespace attndiff {
namespace {

constexpr const char* kKeyVariable = "ATTNDIFF_API_KEY";
constexpr const char* kReferenceKeyVariable = "ATTNDIFF_REFERENCE_API_KEY";
constexpr int64_t kControlLength = 256;
constexpr double kServerTimeout = 300;

std::string variable_or(const std::string& given, const char* usual) {
  return given.empty() ? usual : given;
}

std::string key_in(const std::string& variable) {
  const char* value = std::getenv(variable.c_str());
  return std::string(trimmed(value != nullptr ? value : ""));
}

/// No error quotes the variable's name, which may be the key itself by mistake.
std::string read_key(const char* flag, const std::string& given, const char* usual) {
  std::string key = key_in(variable_or(given, usual));
  if (key.empty() && !given.empty())
    throw InputError(flag, "it takes the name of a variable, and that variable is empty or unset");
  if (std::ranges::any_of(key, [](unsigned char letter) { return letter < ' '; }))
    throw InputError(variable_or(given, usual), "the key holds a control character");
  return key;
}

int64_t count_flag(const char* flag, const std::string& text, int64_t usual, int64_t least,
                   int64_t most) {
  const std::optional<int64_t> count = text.empty() ? usual : parse_count(text);
  if (count && *count >= least && *count <= most) return *count;
  throw InputError(flag, "expected a whole number from " + with_commas(least) + " to " +
                             with_commas(most) + ", not " + in_quotes(text));
}

std::vector<int64_t> read_depths(const std::string& text) {
  std::vector<int64_t> depths;
  for (const std::string& piece : split(text.empty() ? "10,50,90" : text, ",%"))
    depths.push_back(count_flag("--depths", piece, 0, 0, 100));
  std::ranges::sort(depths);
  if (depths.empty() || depths.size() > kMostNeedles ||
      std::ranges::adjacent_find(depths) != depths.end()) {
    throw InputError("--depths",
                     "expected 1 to " + std::to_string(kMostNeedles) + " different percentages");
  }
  return depths;
}

Form read_form(const std::string& text) {
  if (text.empty() || lowercase(text) == "chat") return Form::chat;
  if (lowercase(text) == "completion") return Form::completion;
  throw InputError("--form", "expected chat or completion, not " + in_quotes(text));
}

void refuse_extras(const std::vector<std::string>& extras) {
  if (extras.empty()) return;
  const std::string flag = extras.front().substr(0, extras.front().find('='));
  if (!flag.starts_with("--")) throw InputError("`needle` takes only flags; see --help");
  throw InputError(
      in_quotes(flag) + " is no flag of `needle`; " +
      (flag.ends_with("key") ? std::string("put the key in ") + kKeyVariable : "see --help"));
}

/// It leaves out the seed, so that a prefix cache cannot answer for the kernel.
std::string needle_repro(const Arguments& shared, const NeedleArguments& own,
                         const NeedleOptions& options, const std::string& program) {
  std::string command = shell_word(program) + " needle";
  const auto add = [&](const std::string& flag, const std::string& value) {
    if (!value.empty()) command += " " + flag + " " + shell_word(options.secrets.hidden(value));
  };
  const auto add_url = [&](const std::string& flag, const std::string& url, const char* stand_in) {
    if (options.secrets.hidden(url) == url && split_url(url).user.empty()) return add(flag, url);
    command += " " + flag + " \"$" + stand_in + "\"";
  };
  add_url("--url", own.url, "URL");
  add("--model", own.model);
  add("--api-key-env", own.key_variable);
  add_url("--reference-url", own.reference_url, "REFERENCE_URL");
  add("--reference-model", own.reference_model);
  add("--reference-api-key-env", own.reference_key_variable);
  add("--form", own.form);
  add("--depths", own.depths);
  add("--trials", own.trials);
  if (options.control != kControlLength) add("--control", std::to_string(options.control));
  add("--max-tokens", own.max_tokens);
  add("--timeout", shared.timeout);
  add("--retries", own.retries);
  add("--fail-on", join(options.policy.added(), ","));
  return command;
}

}  // namespace

Secrets needle_secrets(const NeedleArguments& own) {
  Secrets secrets;
  secrets.add(key_in(variable_or(own.key_variable, kKeyVariable)));
  secrets.add(key_in(variable_or(own.reference_key_variable, kReferenceKeyVariable)));
  secrets.add_from_url(own.url);
  secrets.add_from_url(own.reference_url);
  return secrets;
}

NeedleOptions read_needle_options(const Arguments& shared, const NeedleArguments& own) {
  refuse_extras(own.extras);
  NeedleOptions options;
  options.secrets = needle_secrets(own);
  options.server = {located_at("--url", [&] { return parse_base_url(own.url); }),
                    read_key("--api-key-env", own.key_variable, kKeyVariable), own.model};
  options.key_variable = variable_or(own.key_variable, kKeyVariable);
  options.reference_key_variable = variable_or(own.reference_key_variable, kReferenceKeyVariable);
  if (!own.reference_url.empty()) {
    options.reference = {
        located_at("--reference-url", [&] { return parse_base_url(own.reference_url); }),
        read_key("--reference-api-key-env", own.reference_key_variable, kReferenceKeyVariable),
        own.reference_model};
  } else if (!own.reference_model.empty() || !own.reference_key_variable.empty()) {
    throw InputError("the reference's model and key need a --reference-url");
  }

  const SearchRange range = parse_search_range("kv_len", shared.range);
  options.first = range.first;
  options.last = range.last;
  options.control =
      count_flag("--control", own.control, std::min(kControlLength, range.first), 1, range.last);
  options.resolution = count_flag("--resolution", own.resolution, 1, 1, 1 << 24);
  options.least_trials = count_flag("--trials", own.trials, 3, 1, 1000);
  options.form = read_form(own.form);
  options.depths = read_depths(own.depths);
  options.seed = count_flag("--seed", own.seed, std::random_device()(), 0, 0xFFFFFFFF);
  options.most_answer_tokens = count_flag("--max-tokens", own.max_tokens, 16 << 10, 16, 1 << 20);
  options.retries = count_flag("--retries", own.retries, 6, 0, 100);

  const Settings settings = read_settings(shared);
  options.timeout = shared.timeout.empty() ? kServerTimeout : settings.timeout.count();
  options.policy = settings.policy;
  options.command = needle_repro(shared, own, options, settings.program);
  return options;
}

KernelShape read_kernel_flags(const NeedleArguments& own) {
  if (own.config.empty() && !own.ranks.empty())
    throw InputError("--tp", "it shares out the heads in --config, so give that too");
  return read_kernel_shape(own.config, count_flag("--tp", own.ranks, 1, 1, 1024));
}

}  // namespace attndiff
