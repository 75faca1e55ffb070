#include "routing/cost_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "routing/failure.hpp"

namespace manymat {
namespace {

constexpr std::string_view first_line = "manymat costs 1";
constexpr std::string_view single_suffix = "/single";
constexpr std::string_view blanks = " \t";
constexpr const char* remedy = "; run `manymat tune` again, or remove it";
/// The index of a shape is 16 bits.
constexpr std::size_t most_shapes = 60'000;

constexpr char h100_costs[] =
#include "h100.inc"
    ;

const char* environment(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

class Parser {
 public:
  Parser(std::string_view text, const std::string& source) : rest_(text), source_(source) {
    if (rest_.starts_with("\xEF\xBB\xBF")) rest_.remove_prefix(3);
  }

  Measurements parse() {
    next_line();
    if (line_ != first_line) {
      fail(line_.starts_with("manymat costs ") ? "its format is from another release of manymat"
                                               : "it is not a cost file");
    }
    next_line();
    expect("device");
    Measurements measurements{std::string(line_), {}};
    for (next_line(); line_ != "end"; next_line()) {
      const auto task = static_cast<Task>(find_in(task_names, next_word(), "an op"));
      const auto type = static_cast<DataType>(find_in(type_names, next_word(), "a type"));
      TaskCosts& costs = measurements.tasks(task, type);
      if (line_.starts_with("rejects")) {
        expect("rejects");
        while (!line_.empty()) costs.rejected.push_back(route().provider);
      } else {
        if (costs.shapes.size() == most_shapes) fail("it has too many shapes");
        costs.shapes.push_back(shape_costs(task));
      }
    }
    if (rest_.find_first_not_of(" \t\r\n") != std::string_view::npos) fail("text follows its end");
    return measurements;
  }

 private:
  ShapeCosts shape_costs(Task task) {
    const auto side = [&] { return number<int>("a size", 1 << 29); };
    ShapeCosts costs{{side(), side(), task == Task::matmul ? side() : 0}, {}, {}};
    expect("counts");
    do {
      const auto count = number<Offset>("a count", Offset{1} << 60);
      if (!costs.counts.empty() && count <= costs.counts.back()) fail("its counts do not ascend");
      costs.counts.push_back(count);
    } while (is_at_number());
    do {
      auto& curve = costs.curves.emplace_back(ShapeCosts::Curve{route(), {}});
      do {
        curve.microseconds.push_back(number<float>("a time", 1e12F));
      } while (is_at_number());
      if (curve.microseconds.size() > costs.counts.size()) fail("it has more times than counts");
    } while (!line_.empty());
    return costs;
  }

  Route route() {
    std::string_view word = next_word();
    const bool one_by_one = word.ends_with(single_suffix);
    if (one_by_one) word.remove_suffix(single_suffix.size());
    const auto provider = static_cast<Provider>(find_in(provider_names, word, "a provider"));
    if (provider == Provider::best || provider == Provider::vendor) unexpected("a provider", word);
    return {provider, one_by_one && provider != Provider::native};
  }

  template <class Number>
  Number number(const char* what, Number most) {
    const std::string_view word = next_word();
    Number value{};
    const char* const end = std::to_address(word.end());
    if (std::from_chars(std::to_address(word.begin()), end, value).ptr != end ||
        !(value > 0 && value <= most)) {
      unexpected(what, word);
    }
    return value;
  }

  template <class Names>
  std::size_t find_in(const Names& names, std::string_view word, const char* what) const {
    const auto found = std::ranges::find(names, word);
    if (found == names.end()) unexpected(what, word);
    return found - names.begin();
  }

  void expect(const std::string& keyword) {
    if (const auto word = next_word(); word != keyword) unexpected("'" + keyword + "'", word);
  }

  [[nodiscard]] bool is_at_number() const {
    return !line_.empty() && line_[0] >= '0' && line_[0] <= '9';
  }

  void trim_line() {
    line_.remove_prefix(std::min(line_.find_first_not_of(blanks), line_.size()));
    line_ = line_.substr(0, line_.find_last_not_of(blanks) + 1);
  }

  std::string_view next_word() {
    const std::string_view word = line_.substr(0, line_.find_first_of(blanks));
    line_.remove_prefix(word.size());
    trim_line();
    return word;
  }

  void next_line() {
    do {
      ++line_number_;
      if (rest_.empty()) fail("it is cut short");
      line_ = rest_.substr(0, rest_.find_first_of("\r\n"));
      rest_.remove_prefix(line_.size());
      rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : rest_.empty() ? 0 : 1);
      trim_line();
    } while (line_.empty());
  }

  [[noreturn]] void unexpected(const std::string& what, std::string_view word) const {
    std::string shown(word.substr(0, 40));
    std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
    fail("expected " + what + ", got '" + shown + "'");
  }

  [[noreturn]] void fail(const std::string& cause) const {
    throw Failure(
        StatusCode::unavailable,
        "cannot use " + source_ + ", line " + std::to_string(line_number_) + ": " + cause + remedy);
  }

  std::string_view rest_, line_;
  const std::string& source_;
  int line_number_ = 0;
};

/// Three digits, and never a locale's comma.
std::string text_of(float microseconds) {
  const int decimals = microseconds < 10 ? 2 : microseconds < 100 ? 1 : 0;
  std::array<char, 64> digits{};
  return {digits.data(), std::to_chars(digits.begin(), digits.end(), std::max(microseconds, 0.01F),
                                       std::chars_format::fixed, decimals)
                             .ptr};
}

}  // namespace

std::string name_of(Route route) {
  return std::string(name_of(route.provider)).append(route.one_by_one ? single_suffix : "");
}

std::string format_costs(const Measurements& measurements) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text << first_line << "\ndevice " << measurements.device << '\n';
  for_each_task_and_type([&](Task task, DataType type) {
    const TaskCosts& costs = measurements.tasks(task, type);
    const auto start_line = [&]() -> std::ostream& {
      return text << name_of(task) << ' ' << type_names.at(static_cast<std::size_t>(type)) << ' ';
    };
    for (const Provider provider : costs.rejected) {
      start_line() << "rejects " << name_of(provider) << '\n';
    }
    for (const auto& [shape, counts, curves] : costs.shapes) {
      start_line() << shape.rows << ' ' << shape.columns;
      if (task == Task::matmul) text << ' ' << shape.depth;
      text << " counts";
      for (const Offset count : counts) text << ' ' << count;
      for (const auto& [route, times] : curves) {
        text << ' ' << name_of(route);
        for (const float time : times) text << ' ' << text_of(time);
      }
      text << '\n';
    }
  });
  text << "end\n";
  return text.str();
}

Measurements parse_costs(std::string_view text, const std::string& source) {
  return Parser(text, source).parse();
}

std::filesystem::path cost_file_path(const std::string& device) {
  if (const char* const chosen = environment("MANYMAT_COST_FILE")) return chosen;
  std::filesystem::path folder;
  if (const char* const configuration = environment("XDG_CONFIG_HOME")) {
    folder = configuration;
  } else if (const char* const home = environment("HOME")) {
    folder = std::filesystem::path(home) / ".config";
  } else {
    return {};
  }
  std::string name = device;
  std::ranges::replace_if(
      name, [](char c) { return !std::isalnum(c, std::locale::classic()); }, '-');
  return folder / "manymat" / (name + ".costs");
}

std::unique_ptr<Costs> load_costs(DeviceKind kind, const std::string& device) {
  const std::filesystem::path path = cost_file_path(device);
  if (environment("MANYMAT_COST_FILE") == nullptr && access(path.c_str(), F_OK) != 0) {
    if (kind != DeviceKind::cuda) return std::make_unique<Costs>(Measurements{}, "");
    const std::string source = "the built-in costs of an H100";
    return std::make_unique<Costs>(parse_costs(h100_costs, source), source);
  }

  const std::string source = "the cost file " + path.string();
  std::ostringstream text;
  errno = 0;
  if (!(text << std::ifstream(path, std::ios::binary).rdbuf())) {
    throw Failure(StatusCode::unavailable,
                  "cannot use " + source + ": " +
                      (errno != 0 ? std::generic_category().message(errno) : "it is empty") +
                      "; `manymat tune` writes one");
  }
  Measurements measurements = parse_costs(text.str(), source);
  if (measurements.device != device) {
    throw Failure(StatusCode::unavailable, "cannot use " + source + ": it was measured on " +
                                               measurements.device + ", and this card is " +
                                               device + remedy);
  }
  return std::make_unique<Costs>(std::move(measurements), source);
}

}  // namespace manymat
