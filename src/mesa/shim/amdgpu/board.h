// Mesa's record of what real boards answer to the kernel's queries. It is C.
#pragma once

extern "C" {
#include "amd/drm-shim/amdgpu_devices.h"
}
