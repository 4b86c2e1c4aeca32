#include "gallium/drivers/drivers.h"

namespace tepui::gallium {

const tgsi::Driver& find_driver(std::string_view name) {
    for (const tgsi::Driver* driver : {&softpipe_driver(), &i915_driver(), &r300_driver(), &r500_driver()})
        if (name == driver->name)
            return *driver;
    fail(ErrorKind::Usage, "'{}' is no TGSI target", name);
}

} // namespace tepui::gallium
