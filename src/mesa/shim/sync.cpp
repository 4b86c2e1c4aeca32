#include "mesa/shim/sync.h"

#include <new>

#include <sys/mman.h>

#include "drm-uapi/dma-buf.h"
#include "drm-uapi/drm.h"
#include "drm-uapi/sync_file.h"

namespace tepui::shim {
namespace {

void give_sync_file(const Request& request, auto& arguments, int32_t& field) {
    Descriptor file = make_sync_file();
    field = file.get();
    request.write(arguments);
    file.release();
}

void expect_sync_file(int descriptor) {
    expect_file(descriptor, FileKind::SyncFile, "sync file");
}

std::vector<uint32_t> read_sync_handles(uint64_t address, uint32_t count) {
    if (count == 0)
        refuse(EINVAL, "the list of sync objects is empty");
    return read_from_caller<uint32_t>(address, count);
}

std::vector<uint32_t> read_sync_array(const Request& request) {
    const auto arguments = request.read<drm_syncobj_array>();
    check_flags(arguments.pad, 0);
    return read_sync_handles(arguments.handles, arguments.count_handles);
}

// Without a list of points, all are 0.
std::vector<SyncPoint> read_sync_points(uint64_t handles, uint64_t points, uint32_t count) {
    const std::vector<uint32_t> which = read_from_caller<uint32_t>(handles, count);
    const std::vector<uint64_t> values = read_from_caller<uint64_t>(points, points != 0 ? count : 0);
    std::vector<SyncPoint> syncs(which.begin(), which.end());
    for (size_t i = 0; i < values.size(); ++i)
        syncs[i].point = values[i];
    return syncs;
}

constexpr uint32_t binary_wait_flags =
    DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL | DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT | DRM_SYNCOBJ_WAIT_FLAGS_WAIT_DEADLINE;

// A bad handle is refused before any object changes.
std::vector<std::shared_ptr<SyncObject>> look_up_all(const SyncHandles& handles, std::span<const uint32_t> which) {
    std::vector<std::shared_ptr<SyncObject>> objects;
    for (const uint32_t handle : which)
        objects.push_back(handles.at(handle));
    return objects;
}

// One object of a wait, and how it stood at the start.
struct Awaited {
    std::shared_ptr<SyncObject> object;
    uint64_t point;
    uint32_t fences_before;
    bool had_fence;

    bool is_over() const {
        return had_fence || (point == 0 ? object->fences() != fences_before : object->has_fence(point));
    }
};

} // namespace

SyncObject::SyncObject(Descriptor exported) {
    map_state(std::move(exported));
}

SyncObject::~SyncObject() {
    if (file_)
        munmap(state_, sizeof(State));
}

void SyncObject::signal(uint64_t point) {
    state_->point = point == 0 ? 0 : std::max<uint64_t>(point, state_->point);
    state_->has_fence = true;
    ++state_->fences;
    changed_at_ = SyncClock::now();
}

void SyncObject::reset() {
    state_->has_fence = false;
    state_->point = 0;
    changed_at_ = SyncClock::now();
}

void SyncObject::map_state(Descriptor file) {
    state_ = static_cast<State*>(map_file(nullptr, sizeof(State), PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0));
    file_ = std::move(file);
}

int SyncObject::exported() {
    if (!file_) {
        map_state(make_memory_file(FileKind::SyncObject, sizeof(State)));
        state_->has_fence = private_state_.has_fence.load();
        state_->fences = private_state_.fences.load();
        state_->point = private_state_.point.load();
    }
    return file_.get();
}

bool Synchronizer::answer(SyncHandles& handles, const Request& request) {
    switch (request.number()) {
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_CREATE): {
        auto arguments = request.read<drm_syncobj_create>();
        check_flags(arguments.flags, DRM_SYNCOBJ_CREATE_SIGNALED);
        arguments.handle = create(handles, arguments.flags != 0);
        request.write(arguments);
        return true;
    }
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_DESTROY): {
        const auto arguments = request.read<drm_syncobj_destroy>();
        check_flags(arguments.pad, 0);
        const std::lock_guard lock(mutex_);
        handles.remove(arguments.handle);
        return true;
    }
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD): export_file(handles, request); return true;
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE): import_file(handles, request); return true;
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_WAIT): {
        auto arguments = request.read<drm_syncobj_wait>();
        check_flags(arguments.flags, binary_wait_flags);
        arguments.first_signaled = wait(handles, read_sync_points(arguments.handles, 0, arguments.count_handles),
                                        arguments.flags, arguments.timeout_nsec);
        request.write(arguments);
        return true;
    }
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_RESET): reset(handles, read_sync_array(request)); return true;
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_SIGNAL): signal(handles, read_sync_array(request)); return true;
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT):
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_QUERY):
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_TRANSFER):
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL): answer_timeline(handles, request); return true;
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_EVENTFD): refuse(EOPNOTSUPP, "a sync object cannot signal an eventfd");
    default: return false;
    }
}

void Synchronizer::answer_timeline(const SyncHandles& handles, const Request& request) {
    if (!has_timelines_)
        refuse(EOPNOTSUPP, "the driver has no timelines");
    if (request.number() == _IOC_NR(DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT)) {
        auto arguments = request.read<drm_syncobj_timeline_wait>();
        check_flags(arguments.flags, binary_wait_flags | DRM_SYNCOBJ_WAIT_FLAGS_WAIT_AVAILABLE);
        arguments.first_signaled =
            wait(handles, read_sync_points(arguments.handles, arguments.points, arguments.count_handles),
                 arguments.flags, arguments.timeout_nsec);
        return request.write(arguments);
    }
    if (request.number() == _IOC_NR(DRM_IOCTL_SYNCOBJ_TRANSFER)) {
        const auto arguments = request.read<drm_syncobj_transfer>();
        check_flags(arguments.flags, DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT);
        check_flags(arguments.pad, 0);
        const SyncPoint from{arguments.src_handle, arguments.src_point}, to{arguments.dst_handle, arguments.dst_point};
        // The kernel gives the source's submit so long.
        const auto deadline = std::chrono::nanoseconds(SyncClock::now().time_since_epoch() + std::chrono::seconds(5));
        wait(handles, {&from, 1}, arguments.flags, deadline.count());
        return signal(handles, {&to, 1});
    }
    const auto arguments = request.read<drm_syncobj_timeline_array>();
    const std::vector<uint32_t> which = read_sync_handles(arguments.handles, arguments.count_handles);
    if (request.number() == _IOC_NR(DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL)) {
        check_flags(arguments.flags, 0);
        return signal(handles, read_sync_points(arguments.handles, arguments.points, arguments.count_handles));
    }
    check_flags(arguments.flags, DRM_SYNCOBJ_QUERY_FLAGS_LAST_SUBMITTED);
    const std::lock_guard lock(mutex_);
    std::vector<uint64_t> points;
    for (const auto& object : look_up_all(handles, which))
        points.push_back(object->point());
    copy_to_caller(arguments.points, points.data(), points.size() * sizeof points[0]);
}

bool Synchronizer::has_fence(const SyncHandles& handles, SyncPoint sync) {
    const std::lock_guard lock(mutex_);
    return handles.at(sync.handle)->has_fence(sync.point);
}

uint32_t Synchronizer::create(SyncHandles& handles, bool signalled) {
    auto object = std::make_shared<SyncObject>();
    if (signalled)
        object->signal();
    const std::lock_guard lock(mutex_);
    return handles.add(std::move(object));
}

void Synchronizer::signal(const SyncHandles& handles, std::span<const SyncPoint> which) {
    const std::lock_guard lock(mutex_);
    for (const SyncPoint& sync : which)
        handles.at(sync.handle);
    for (const SyncPoint& sync : which)
        handles.at(sync.handle)->signal(sync.point);
    signalled_.notify_all();
}

void Synchronizer::signal(const SyncHandles& handles, std::span<const uint32_t> which) {
    signal(handles, std::vector<SyncPoint>(which.begin(), which.end()));
}

void Synchronizer::reset(const SyncHandles& handles, std::span<const uint32_t> which) {
    const std::lock_guard lock(mutex_);
    for (const auto& object : look_up_all(handles, which))
        object->reset();
}

void Synchronizer::abandon(SyncHandles& handles) {
    const std::lock_guard lock(mutex_);
    handles.abandoned_at = SyncClock::now() + std::chrono::seconds(1);
    handles.abandoned_by = std::this_thread::get_id();
}

void Synchronizer::after_fork(bool in_child) {
    // The child lacks the threads that were waiting, and a notification would wait for them.
    if (in_child)
        new (&signalled_) std::condition_variable;
    mutex_.unlock();
}

uint32_t Synchronizer::wait(const SyncHandles& handles, std::span<const SyncPoint> which, uint32_t flags,
                            int64_t deadline_ns) {
    using namespace std::chrono;
    if (which.empty())
        return 0;
    const bool needs_all = (flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_ALL) != 0;

    std::unique_lock lock(mutex_);
    std::vector<Awaited> awaited;
    for (const SyncPoint& sync : which) {
        const std::shared_ptr<SyncObject>& object = handles.at(sync.handle);
        awaited.push_back({object, sync.point, object->fences(), object->has_fence(sync.point)});
        if (!awaited.back().had_fence &&
            (flags & (DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT | DRM_SYNCOBJ_WAIT_FLAGS_WAIT_AVAILABLE)) == 0)
            refuse(EINVAL, "a sync object holds no fence");
    }

    const SyncClock::time_point deadline{nanoseconds(deadline_ns)};
    const auto is_over = [](const Awaited& entry) { return entry.is_over(); };
    while (!(needs_all ? std::ranges::all_of(awaited, is_over) : std::ranges::any_of(awaited, is_over))) {
        const SyncClock::time_point now = SyncClock::now();
        const auto is_abandoned = [&](const Awaited& entry) {
            return !entry.is_over() && entry.object->changed_at() < handles.abandoned_at && handles.abandoned_at <= now;
        };
        if (std::ranges::any_of(awaited, is_abandoned))
            refuse(ECANCELED, "an earlier job has failed");
        if (now >= deadline)
            refuse(ETIME, "the wait timed out");
        // Another process signals without a notification, so an exported object is polled.
        const bool polls =
            std::ranges::any_of(awaited, [](const Awaited& entry) { return entry.object->is_exported(); });
        signalled_.wait_until(lock, std::min(deadline, now + milliseconds(polls ? 1 : 250)));
    }
    // A failed job's fences have signalled too, but the thread that submitted it may not have heard of the failure yet.
    const SyncClock::time_point heard_at = handles.abandoned_at;
    if (handles.abandoned_by != std::this_thread::get_id())
        signalled_.wait_until(lock, heard_at, [] { return false; });
    return std::ranges::find_if(awaited, is_over) - awaited.begin();
}

void Synchronizer::export_file(const SyncHandles& handles, const Request& request) {
    auto arguments = request.read<drm_syncobj_handle>();
    check_flags(arguments.flags, DRM_SYNCOBJ_HANDLE_TO_FD_FLAGS_EXPORT_SYNC_FILE);
    check_flags(arguments.pad, 0);
    const std::lock_guard lock(mutex_);
    SyncObject& object = *handles.at(arguments.handle);
    if (arguments.flags == 0) {
        arguments.fd = duplicate(object.exported()).release();
        request.write(arguments);
        return;
    }
    if (!object.has_fence())
        refuse(EINVAL, "sync object {} holds no fence", arguments.handle);
    give_sync_file(request, arguments, arguments.fd);
}

void Synchronizer::import_file(SyncHandles& handles, const Request& request) {
    auto arguments = request.read<drm_syncobj_handle>();
    check_flags(arguments.flags, DRM_SYNCOBJ_FD_TO_HANDLE_FLAGS_IMPORT_SYNC_FILE);
    check_flags(arguments.pad, 0);
    if (arguments.flags != 0) {
        expect_sync_file(arguments.fd);
        signal(handles, std::span(&arguments.handle, 1));
        return;
    }
    expect_file(arguments.fd, FileKind::SyncObject, "sync object");
    auto object = std::make_shared<SyncObject>(duplicate(arguments.fd));
    const std::lock_guard lock(mutex_);
    arguments.handle = handles.add(std::move(object));
    request.write(arguments);
}

// An empty regular file is always ready for poll(), as a sync file is once its fence has signalled.
Descriptor make_sync_file() {
    return make_memory_file(FileKind::SyncFile, 0);
}

void answer_sync_file(const Request& request) {
    switch (request.code()) {
    case SYNC_IOC_MERGE: {
        auto arguments = request.read<sync_merge_data>();
        check_flags(arguments.flags | arguments.pad, 0);
        expect_sync_file(arguments.fd2);
        give_sync_file(request, arguments, arguments.fence);
        break;
    }
    case SYNC_IOC_FILE_INFO: {
        auto arguments = request.read<sync_file_info>();
        check_flags(arguments.flags | arguments.pad, 0);
        constexpr int32_t signalled = 1;
        const sync_fence_info fence{.obj_name = "job", .driver_name = "tepui", .status = signalled};
        if (arguments.num_fences != 0)
            copy_to_caller(arguments.sync_fence_info, &fence, sizeof fence);
        arguments.name[0] = '\0';
        arguments.status = signalled;
        arguments.num_fences = 1;
        request.write(arguments);
        break;
    }
    default: refuse(ENOTTY, "a sync file has no request {:#x}", request.code());
    }
}

void answer_dma_buffer(const Request& request) {
    switch (request.code()) {
    // No job is pending and there are no caches, so neither the program nor a later job has anything to wait for.
    case DMA_BUF_IOCTL_SYNC: check_flags(request.read<dma_buf_sync>().flags, DMA_BUF_SYNC_VALID_FLAGS_MASK); break;
    case DMA_BUF_IOCTL_IMPORT_SYNC_FILE: {
        const auto arguments = request.read<dma_buf_import_sync_file>();
        check_flags(arguments.flags, DMA_BUF_SYNC_RW);
        expect_sync_file(arguments.fd);
        break;
    }
    case DMA_BUF_IOCTL_EXPORT_SYNC_FILE: {
        auto arguments = request.read<dma_buf_export_sync_file>();
        check_flags(arguments.flags, DMA_BUF_SYNC_RW);
        give_sync_file(request, arguments, arguments.fd);
        break;
    }
    default: refuse(ENOTTY, "a dma-buf has no request {:#x}", request.code());
    }
}

} // namespace tepui::shim
