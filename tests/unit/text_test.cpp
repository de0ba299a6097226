// How a traced program's texts and names are shown.
#include "analysis/model/symbols.h"
#include "cli/os/terminal.h"
#include "tests/support/catch.h"

namespace gaia::test {
namespace {

using namespace std::string_view_literals;
using analysis::qualified_name;
using cli::printable;

TEST_CASE("printable keeps ordinary text", "[text]") {
  for (const std::string text : {"", "conv<3>(float*) ~\\", "1.3 µs, 46×", "行列", "🙂"}) {
    CHECK(printable(text) == text);
  }
}

TEST_CASE("printable escapes what would steer a terminal", "[text]") {
  CHECK(printable("\x1b[2J") == R"(\x1b[2J)");
  CHECK(printable("a\r\n\t\x7f") == R"(a\x0d\x0a\x09\x7f)");
  CHECK(printable("a\0z"sv) == R"(a\x00z)");
  CHECK(printable("\xc2\x9b") == R"(\xc2\x9b)");          // the one-character CSI
  CHECK(printable("\xe2\x80\xa8") == R"(\xe2\x80\xa8)");  // line separator
  CHECK(printable("\xe2\x80\xae-\xe2\x80\xac") == R"(\xe2\x80\xae-\xe2\x80\xac)");  // an override
  CHECK(printable("\xe2\x81\xa6-\xe2\x81\xa9") == R"(\xe2\x81\xa6-\xe2\x81\xa9)");  // an isolate
}

TEST_CASE("printable escapes what is not UTF-8, and goes on after it", "[text]") {
  CHECK(printable("\xffµ") == R"(\xffµ)");
  CHECK(printable("\x80z") == R"(\x80z)");
  CHECK(printable("\xe2\x82") == R"(\xe2\x82)");
  CHECK(printable("\xe2zz") == R"(\xe2zz)");
  CHECK(printable("\xc0\xaf") == R"(\xc0\xaf)");  // overlong, as are the next two
  CHECK(printable("\xe0\x82\xb5") == R"(\xe0\x82\xb5)");
  CHECK(printable("\xf0\x80\x82\xb5") == R"(\xf0\x80\x82\xb5)");
  CHECK(printable("\xed\xa0\x80") == R"(\xed\xa0\x80)");          // a surrogate
  CHECK(printable("\xf4\x90\x80\x80") == R"(\xf4\x90\x80\x80)");  // past the last code point
}

TEST_CASE("qualified_name drops types, arguments and qualifiers", "[text]") {
  CHECK(qualified_name("void ns::conv<3>(float*)") == "ns::conv");
  CHECK(qualified_name("unsigned long count(char const*)") == "count");
  CHECK(qualified_name("std::pair<int, std::vector<int> > ns::Model<float>::run<2>(int) const") ==
        "ns::Model::run");
  CHECK(qualified_name("(anonymous namespace)::Timer::stop()") == "Timer::stop");
  CHECK(qualified_name("run(void (*)(int)) [clone .cold]") == "run");
  CHECK(qualified_name("name[abi:cxx11](int)") == "name");
  CHECK(qualified_name("main::{lambda(int)#1}::operator()(int) const").starts_with("main::lambda"));
}

TEST_CASE("qualified_name keeps the name of a method with a reference qualifier", "[text]") {
  CHECK(qualified_name("Model::finish() &&") == "Model::finish");
  CHECK(qualified_name("Model::run(int) const &") == "Model::run");
}

TEST_CASE("qualified_name keeps a name that starts with const", "[text]") {
  CHECK(qualified_name("void constant_fill<float>(float*)") == "constant_fill");
}

TEST_CASE("qualified_name leaves C and Python names alone", "[text]") {
  for (const std::string name : {"", "main", "Model.forward", "<module>", "<lambda>"}) {
    CHECK(qualified_name(name) == name);
  }
}

}  // namespace
}  // namespace gaia::test
