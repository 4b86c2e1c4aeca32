// What is rare is out of line, so that a simulator's inner loop stays small.
#include "runtime/counters.h"

#include <algorithm>

#include "util/error.h"

namespace tepui::runtime {

void Counters::add_by_code(const CodeWork& work) {
    auto entry = std::ranges::lower_bound(by_code, work.code, {}, &CodeWork::code);
    if (entry == by_code.end() || entry->code != work.code)
        entry = by_code.insert(entry, {work.code});
    entry->launches += work.launches;
    entry->cycles += work.cycles;
}

void Counters::fail_step_limit() const {
    fail(ErrorKind::Fault, "the shader has not ended after the step limit of {} instructions", step_limit);
}

} // namespace tepui::runtime
