// Collects batches, across draws, until there are enough to keep every core busy. They then run in any order, but reach
// the tile lists and transform feedback in the order of the list, so the result does not depend on the cores.
#pragma once

#include <memory>
#include <vector>

#include "broadcom/device/binning/transform_feedback.h"
#include "util/error.h"

namespace tepui::v3d_device {

// A draw fails after the list has moved on to other packets. This is no Error, so that it passes through the list's
// reader without getting the name of one of those.
struct DrawFailure {
    Error error;
};

class DrawQueue {
public:
    DrawQueue(Gpu& gpu, TransformFeedback& feedback) : gpu_(gpu), feedback_(feedback) {}

    // Both throw DrawFailure. After add(), all that the draw writes to memory is there.
    void add(const std::shared_ptr<Draw>& draw);
    void finish();

private:
    Gpu& gpu_;
    TransformFeedback& feedback_;
    std::vector<std::unique_ptr<Batch>> waiting_;
};

} // namespace tepui::v3d_device
