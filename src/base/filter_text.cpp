#include "base/filter_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <chrono>
#include <cmath>
#include <iterator>
#include <optional>
#include <stdexcept>

#include "base/text.hpp"

namespace parquetry {
namespace {

constexpr std::string_view kSpaces = " \t\r\n";
constexpr std::string_view kWordEnds = " \t\r\n()[],'\"=!<>";
constexpr std::string_view kDigits = "0123456789";

/// Longer symbols come before their prefixes.
constexpr std::pair<std::string_view, Comparison> kSymbols[] = {
    {"==", Comparison::kEqual},       {"=", Comparison::kEqual},
    {"!=", Comparison::kNotEqual},    {"<>", Comparison::kNotEqual},
    {"<=", Comparison::kLessOrEqual}, {">=", Comparison::kGreaterOrEqual},
    {"<", Comparison::kLess},         {">", Comparison::kGreater}};

constexpr std::pair<std::string_view, TimeUnit> kUnits[] = {{"ns", TimeUnit::kNanosecond},
                                                            {"us", TimeUnit::kMicrosecond},
                                                            {"ms", TimeUnit::kMillisecond},
                                                            {"s", TimeUnit::kSecond}};

/// A chain of one operator stays one level deep.
Condition joined(Comparison join, Condition left, Condition right) {
  Condition whole{.comparison = join};
  for (Condition* side : {&left, &right}) {
    if (side->comparison != join) {
      whole.parts.push_back(std::move(*side));
    } else if (whole.parts.empty()) {
      whole.parts = std::move(side->parts);
    } else {
      std::ranges::move(side->parts, std::back_inserter(whole.parts));
    }
  }
  return whole;
}

class FilterParser {
 public:
  /// Errors start with `subject`.
  FilterParser(std::string_view text, std::string_view subject) : rest_(text), subject_(subject) {}

  Filter filter() {
    Filter filter(1);
    filter[0].push_back(disjunction(0));
    expect(rest_.empty(), "'and' or 'or'");
    return filter;
  }

  Literal only_time() {
    const std::optional<Literal> found = time();
    expect(found.has_value(), "the form 2024-01-31, 2024-01-31 09:30:00, 09:30:00 or 90s");
    next_word();
    expect(rest_.empty(), "nothing more");
    return found.value_or(Literal());
  }

 private:
  void expect(bool found, std::string_view wanted) const {
    if (found) return;
    throw std::invalid_argument(
        fmt::format("{}: expected {} at {}", subject_, wanted,
                    rest_.empty() ? "the end" : fmt::format("\"{}\"", printable(rest_))));
  }

  std::string_view take_count(size_t count) {
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(taken.size());
    return taken;
  }

  bool take(std::string_view text) {
    return rest_.starts_with(text) && !take_count(text.size()).empty();
  }

  /// Passes over spaces, and gives the word after them without taking it.
  std::string_view next_word() {
    take_count(rest_.find_first_not_of(kSpaces));
    return rest_.substr(0, rest_.find_first_of(kWordEnds));
  }

  bool take_symbol(std::string_view symbol) {
    next_word();
    return take(symbol);
  }

  bool take_word(std::string_view wanted) {
    const std::string_view word = next_word();
    const auto lower = [](unsigned char letter) { return std::tolower(letter); };
    return std::ranges::equal(word, wanted, {}, lower) && take(word);
  }

  /// After the opening quote. Two quotes stand for one.
  std::string quoted(std::string_view quote) {
    std::string text;
    while (true) {
      text += take_count(rest_.find(quote));
      expect(take(quote), "a closing quote");
      if (!take(quote)) return text;
      text += quote;
    }
  }

  Condition disjunction(int depth) {
    Condition any = conjunction(depth);
    while (take_word("or")) any = std::move(any) || conjunction(depth);
    return any;
  }

  Condition conjunction(int depth) {
    Condition all = term(depth);
    while (take_word("and")) all = std::move(all) && term(depth);
    return all;
  }

  Condition term(int depth) {
    // Programs write a chain as ((a or b) or c), which is no deep tree.
    constexpr int kMostParentheses = 250;
    expect(depth <= kMostParentheses, "fewer parentheses inside each other");
    if (take_word("not")) return !term(depth + 1);
    if (!take_symbol("(")) return condition();
    Condition inner = disjunction(depth + 1);
    expect(take_symbol(")"), "'and', 'or' or a closing parenthesis");
    return inner;
  }

  std::string column() {
    if (take_symbol("\"")) return quoted("\"");
    expect(!next_word().empty(), "a column");
    return std::string(take_count(next_word().size()));
  }

  Condition condition() {
    std::string name = column();
    for (const auto& [symbol, comparison] : kSymbols) {
      if (!take_symbol(symbol)) continue;
      if (std::optional<Literal> found = value()) return {name, comparison, {std::move(*found)}};
      expect(!next_word().empty() || rest_.starts_with('"'), "a value or a column");
      return {name, comparison, {}, column()};
    }
    FilterParser ahead = *this;
    if (rest_.empty() || ahead.take(")") || ahead.take_word("and") || ahead.take_word("or"))
      return {name, Comparison::kEqual, {true}};
    const bool is = take_word("is");
    const bool negated = take_word("not");
    if (is) {
      expect(take_word("null") || take_word("none"), "null");
      return {name, negated ? Comparison::kIsNotNull : Comparison::kIsNull};
    }
    if (take_word("in")) return {name, negated ? Comparison::kNotIn : Comparison::kIn, literals()};
    Condition found{name};
    if (take_word("intersects")) {
      found = {name, Comparison::kIntersects, literals()};
    } else if (take_word("like")) {
      found = {name, Comparison::kLike, {literal()}};
    } else {
      expect(take_word("between"), "==, !=, <, <=, >, >=, in, between, like, intersects or is");
      found = {name, Comparison::kBetween, {literal()}};
      expect(take_word("and"), "'and'");
      found.values.push_back(literal());
    }
    return negated ? !std::move(found) : found;
  }

  std::vector<Literal> literals() {
    const bool square = take_symbol("[");
    expect(square || take("("), "a list in brackets");
    std::vector<Literal> values;
    while (!take_symbol(square ? "]" : ")")) {
      expect(values.empty() || take(","), "a comma or a closing bracket");
      values.push_back(literal());
    }
    return values;
  }

  Literal literal() {
    std::optional<Literal> found = value();
    expect(found.has_value(), "a value (text goes in single quotes)");
    return std::move(found).value_or(Literal());
  }

  std::optional<Literal> value() {
    if (take_symbol("'")) return quoted("'");
    if (take("x'")) return bytes();
    if (take_word("null") || take_word("none")) return Literal();
    if (take_word("true")) return true;
    if (take_word("false")) return false;
    if (take_word("nan")) return std::nan("");
    if (take_word("inf") || take_word("infinity")) return HUGE_VAL;
    if (take_word("-inf") || take_word("-infinity")) return -HUGE_VAL;
    const std::string_view word = next_word();
    if (word.find_first_of("0123456789+-.") != 0) return std::nullopt;
    if (std::optional<Literal> found = time()) return found;
    if (word.find_first_not_of("0123456789+-.eE") != word.npos) return std::nullopt;
    return Decimal{std::string(take_count(word.size()))};
  }

  std::optional<Literal> time() {
    const std::string_view word = next_word();
    const size_t digits = word.find_first_not_of(kDigits);
    if (digits == 2 && word[digits] == ':') return TimeOfDay{clock(), TimeUnit::kNanosecond};
    if (digits == 4 && word[digits] == '-') return date_or_timestamp();
    if (word.ends_with('s') && word.find_first_of(kDigits) <= 1) return duration();
    return std::nullopt;
  }

  /// Takes exactly `count` digits, whose value is at most `most`.
  int64_t number(size_t count, int64_t most, int base = 10) {
    uint32_t value = 0;
    const std::string_view digits = rest_.substr(0, count);
    const char* end =
        std::from_chars(digits.data(), digits.data() + digits.size(), value, base).ptr;
    expect(end - digits.data() == static_cast<int64_t>(count) && value <= most,
           base == 10 ? fmt::format("{} digits, up to {}", count, most) : "two hexadecimal digits");
    take_count(count);
    return value;
  }

  std::string bytes() {
    std::string bytes;
    while (!take("'")) bytes += static_cast<char>(number(2, 255, 16));
    return bytes;
  }

  /// In seconds, from "01:30", "0130" or "01".
  int64_t zone_offset() {
    const int64_t hours = number(2, 23);
    const bool has_minutes = take(":") || rest_.find_first_of(kDigits) == 0;
    return (hours * 60 + (has_minutes ? number(2, 59) : 0)) * 60;
  }

  /// In nanoseconds.
  int64_t clock() {
    const int64_t hours = number(2, 23);
    expect(take(":"), "a colon");
    int64_t time = (hours * 60 + number(2, 59)) * 60;
    if (take(":")) time += number(2, 59);
    const bool has_fraction = take(".");
    for (int place = 0; place < 9; ++place) {
      const bool more = has_fraction && rest_.find_first_of(kDigits) == 0;
      time = time * 10 + (more ? number(1, 9) : 0);
    }
    return time;
  }

  Literal date_or_timestamp() {
    const std::chrono::year year(static_cast<int>(number(4, 9999)));
    take("-");
    const std::chrono::month month(number(2, 12));
    expect(take("-"), "a day");
    const std::chrono::year_month_day date(year, month, std::chrono::day(number(2, 31)));
    expect(date.ok(), "a day that exists, ending");
    const int64_t days = std::chrono::sys_days(date).time_since_epoch().count();
    if (!take("T") && !(rest_.find_first_of(kDigits) == 1 && take(" "))) return Date{days};

    constexpr int64_t kSecond = 1'000'000'000;
    __int128_t count = __int128_t{days} * 86'400 * kSecond + clock();
    const int64_t ahead = take("+") ? 1 : take("-") ? -1 : 0;
    if (ahead != 0) count -= __int128_t{ahead} * zone_offset() * kSecond;
    const bool coarse = count % 1000 == 0;
    if (coarse) count /= 1000;
    expect(count == static_cast<int64_t>(count), "nanoseconds only from 1677 to 2262, ending");
    return Timestamp{static_cast<int64_t>(count),
                     coarse ? TimeUnit::kMicrosecond : TimeUnit::kNanosecond,
                     ahead != 0 || take("Z")};
  }

  Duration duration() {
    int64_t count = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), count);
    expect(error == std::errc{}, "a whole number of 64 bits");
    take_count(end - rest_.data());
    const auto* unit = std::ranges::find_if(kUnits, [&](auto known) { return take(known.first); });
    expect(unit != std::end(kUnits), "s, ms, us or ns");
    return {count, unit->second};
  }

  std::string_view rest_;
  std::string_view subject_;
};

}  // namespace

Condition operator&&(Condition left, Condition right) {
  return joined(Comparison::kAnd, std::move(left), std::move(right));
}

Condition operator||(Condition left, Condition right) {
  return joined(Comparison::kOr, std::move(left), std::move(right));
}

Condition operator!(Condition condition) {
  if (condition.comparison == Comparison::kNot && condition.parts.size() == 1)
    return std::move(condition.parts[0]);
  Condition negation{.comparison = Comparison::kNot};
  negation.parts.push_back(std::move(condition));
  return negation;
}

void check_filter_depth(int depth) {
  if (depth <= kMaxFilterDepth) return;
  throw std::invalid_argument(
      fmt::format("the filter has more than {} levels of and, or and not", kMaxFilterDepth));
}

Filter parse_filter(std::string_view text) { return FilterParser(text, "the filter").filter(); }

Literal parse_time(std::string_view text) {
  return FilterParser(text, fmt::format("'{}' is no date or time", printable(text))).only_time();
}

}  // namespace parquetry
