// The state packets of a binning list: each changes a part of what later draws use.
#pragma once

#include "broadcom/device/binning/draw.h"
#include "broadcom/device/packets/control_list.h"

namespace tepui::v3d_device {

// Says whether the packet was one that sets this state.
bool set_draw_state(const cle::Packet& packet, DrawState& state);
bool set_viewport_state(const cle::Packet& packet, ViewportState& viewport);

} // namespace tepui::v3d_device
