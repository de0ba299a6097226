// Holds the hook table, and the list of what needs no hook, to an API.
#pragma once

#include <string>
#include <vector>

#include "tests/entry_points/headers.h"
#include "tests/entry_points/hook_rows.h"

namespace gaia::test {

// `list` is in paragraphs. Each begins with its reason, in lines that start with `#`. Its other
// lines hold names, or one name, a colon and a reason of its own.
//
// Gives a line for each problem, which starts with the function's name. Headers that are older than
// the table cannot show a name to be stale.
std::vector<std::string> audit(const Api& api, const std::vector<Row>& rows,
                               const std::string& list);

}  // namespace gaia::test
