// The fault is raised out of line, so that the check in a simulator's inner loop stays small.
#include "runtime/counters.h"

#include "util/error.h"

namespace tepui::runtime {

void Counters::fail_step_limit() const {
    fail(ErrorKind::Fault, "the shader has not ended after the step limit of {} instructions", step_limit);
}

} // namespace tepui::runtime
