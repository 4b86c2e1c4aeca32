#include "runtime/counters.h"

#include <cinttypes>

#include "util/error.h"

namespace tepui::runtime {

void Counters::fail_step_limit() const {
    fail(ErrorKind::Fault, "the shader has not ended after the step limit of %" PRIu64 " instructions", step_limit);
}

} // namespace tepui::runtime
