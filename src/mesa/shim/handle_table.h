// The numbers by which one open render node knows its objects. As in the kernel, 0 is none and the lowest is reused.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <vector>

#include "mesa/shim/request.h"

namespace tepui::shim {

template <typename T>
class HandleTable {
public:
    // `noun` names the objects in refusals.
    explicit HandleTable(const char* noun) : noun_(noun) {}

    // The handle that add() will give.
    uint32_t next() const { return free_.empty() ? objects_.size() + 1 : *free_.begin(); }

    uint32_t add(std::shared_ptr<T> object) {
        const uint32_t handle = next();
        if (free_.erase(handle) == 0)
            objects_.emplace_back();
        objects_[handle - 1] = std::move(object);
        return handle;
    }

    const std::shared_ptr<T>& at(uint32_t handle, int error_number = ENOENT) const {
        if (handle == 0 || handle > objects_.size() || !objects_[handle - 1])
            refuse(error_number, "no {} has the handle {}", noun_, handle);
        return objects_[handle - 1];
    }

    // 0 if the object has none.
    uint32_t handle_of(const std::shared_ptr<T>& object) const {
        const auto found = std::find(objects_.begin(), objects_.end(), object);
        return found == objects_.end() ? 0 : found - objects_.begin() + 1;
    }

    void remove(uint32_t handle) {
        at(handle, EINVAL);
        objects_[handle - 1].reset();
        free_.insert(handle);
    }

private:
    const char* noun_;
    std::vector<std::shared_ptr<T>> objects_;
    std::set<uint32_t> free_;
};

} // namespace tepui::shim
