// Stands here until the draw pipeline exists.
#include "freedreno/device/gpu.h"
#include "util/error.h"

namespace tepui::adreno {

void run_draw(Gpu&, const DrawCall&) {
    fail(ErrorKind::Unsupported, "draws are not simulated yet");
}

} // namespace tepui::adreno
