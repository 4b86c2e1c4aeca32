#include "broadcom/simulator/value.h"

#include <bit>

#include "util/error.h"
#include "util/text.h"

namespace tepui::qpu {
namespace {

std::string describe_origin(Origin origin) {
    const std::string name =
        origin.reg.file == File::None
            ? "the flags or multop's state"
            : fmt::format(fmt::runtime(origin.reg.file == File::Rf ? "rf{}" : "r{}"), origin.reg.index);
    switch (origin.cause) {
    case Origin::NeverWritten: return name + ", which nothing wrote";
    case Origin::LostAtSwitch: return name + ", which a thread switch destroyed";
    case Origin::UnwrittenMemory: return "memory that holds no defined value";
    case Origin::MaskedLane: return "a lane that took no part in a load";
    case Origin::OverwrittenInput: return "an input whose VPM row the thread has overwritten";
    case Origin::UnspecifiedResult: break;
    }
    return "an operation whose result the hardware does not specify";
}

} // namespace

void Value::fail_varying(const char* use) {
    fail(ErrorKind::Fault, "{} differs between lanes", use);
}

void Value::fail_undefined(LaneMask lanes, Origin origin, const char* use) {
    fail(ErrorKind::Fault, "{} is undefined in lane {}: it comes from {}", use, std::countr_zero(lanes),
         describe_origin(origin));
}

} // namespace tepui::qpu
