#include "mesa/shim/device.h"

#include <fcntl.h>

#include "drm-uapi/drm.h"
#include "runtime/counters.h"
#include "util/events.h"
#include "util/shader_log.h"

namespace tepui::shim {
namespace {

// A buffer's offset in the render node is its handle, above room for any size.
constexpr unsigned map_offset_shift = 36;

// Copies as much as the caller has room for, and tells it the whole length.
void give_text(std::string_view text, char* destination, __kernel_size_t& length) {
    if (destination != nullptr)
        copy_to_caller(reinterpret_cast<uintptr_t>(destination), text.data(), std::min<size_t>(length, text.size()));
    length = text.size();
}

void answer_capability(const Request& request, bool has_timelines) {
    auto arguments = request.read<drm_get_cap>();
    switch (arguments.capability) {
    case DRM_CAP_PRIME: arguments.value = DRM_PRIME_CAP_IMPORT | DRM_PRIME_CAP_EXPORT; break;
    case DRM_CAP_TIMESTAMP_MONOTONIC:
    case DRM_CAP_SYNCOBJ: arguments.value = 1; break;
    case DRM_CAP_SYNCOBJ_TIMELINE: arguments.value = has_timelines ? 1 : 0; break;
    default: refuse(EOPNOTSUPP, "capability {} is one of a display", arguments.capability);
    }
    request.write(arguments);
}

} // namespace

void Device::answer(int descriptor, uint64_t inode, const Request& request) {
    const std::shared_ptr<File> file = file_of(descriptor, inode);
    if (synchronizer.answer(file->syncs, request))
        return;
    const std::lock_guard lock(buffers_mutex_);
    const unsigned number = request.number();
    if (number < DRM_COMMAND_BASE || number >= DRM_COMMAND_END) {
        // Programs try those for displays, authentication and global names, to find out what kind of node they have.
        if (!answer_core(*file, request))
            refuse(EACCES, "a render node does not allow ioctl {:#x}", number);
    } else if (!answer_driver(*file, number - DRM_COMMAND_BASE, request)) {
        report(fmt::format("the simulated GPU has no ioctl {:#x} of {}", number - DRM_COMMAND_BASE, version_.name));
        refuse(EINVAL, "unknown ioctl");
    }
}

std::shared_ptr<File> Device::file_of(int descriptor, uint64_t inode) {
    {
        const std::lock_guard lock(files_mutex_);
        if (const auto found = files_.find(inode); found != files_.end())
            return found->second;
    }
    // Files that have been closed go when the next one comes, and with them the handles that the program left open.
    const std::lock_guard buffers_lock(buffers_mutex_);
    const std::lock_guard files_lock(files_mutex_);
    std::erase_if(files_,
                  [](const auto& entry) { return entry.second.use_count() == 1 && entry.second->watch.is_closed(); });
    if (!files_.contains(inode))
        files_.emplace(inode, std::make_shared<File>(descriptor));
    return files_[inode];
}

bool Device::answer_core(File& file, const Request& request) {
    switch (request.number()) {
    case _IOC_NR(DRM_IOCTL_VERSION): answer_version(request); return true;
    case _IOC_NR(DRM_IOCTL_GET_CAP): answer_capability(request, version_.has_timelines); return true;
    case _IOC_NR(DRM_IOCTL_GEM_CLOSE): {
        const uint32_t handle = request.read<drm_gem_close>().handle;
        release(file, file.buffers.at(handle, EINVAL));
        file.buffers.remove(handle);
        return true;
    }
    case _IOC_NR(DRM_IOCTL_PRIME_HANDLE_TO_FD): export_buffer(file, request); return true;
    case _IOC_NR(DRM_IOCTL_PRIME_FD_TO_HANDLE): import_buffer(file, request); return true;
    default: return false;
    }
}

void Device::answer_version(const Request& request) const {
    auto arguments = request.read<drm_version>();
    arguments.version_major = version_.major;
    arguments.version_minor = version_.minor;
    arguments.version_patchlevel = 0;
    give_text(version_.name, arguments.name, arguments.name_len);
    give_text("0", arguments.date, arguments.date_len);
    give_text("tepui's simulated GPU", arguments.desc, arguments.desc_len);
    request.write(arguments);
}

uint32_t Device::create_buffer(File& file, uint64_t size) {
    if (!heap_ || !heap_->belongs_to_this_process())
        heap_ = std::make_shared<Heap>();
    auto buffer = std::make_shared<Buffer>(heap_, size);
    adopt(*buffer, file.buffers.next());
    return file.buffers.add(std::move(buffer));
}

void Device::export_buffer(File& file, const Request& request) {
    auto arguments = request.read<drm_prime_handle>();
    check_flags(arguments.flags, DRM_CLOEXEC | DRM_RDWR);
    const std::shared_ptr<Buffer>& buffer = file.buffers.at(arguments.handle);
    const int dma_buffer = buffer->dma_buffer();
    std::erase_if(dma_buffers_, [](const auto& entry) { return entry.second.expired(); });
    dma_buffers_[status_of(dma_buffer).inode] = buffer;
    arguments.fd = duplicate(dma_buffer, (arguments.flags & DRM_CLOEXEC) != 0).release();
    request.write(arguments);
}

// Drivers count on getting the same handle, and the same address, each time they import one buffer.
void Device::import_buffer(File& file, const Request& request) {
    auto arguments = request.read<drm_prime_handle>();
    const FileStatus status = expect_file(arguments.fd, FileKind::DmaBuffer, "dma-buf");
    std::erase_if(dma_buffers_, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<Buffer> buffer = dma_buffers_[status.inode].lock();
    if (!buffer) {
        buffer = std::make_shared<Buffer>(duplicate(arguments.fd), status.size);
        adopt(*buffer, file.buffers.next());
        dma_buffers_[status.inode] = buffer;
    }
    arguments.handle = file.buffers.handle_of(buffer);
    if (arguments.handle == 0)
        arguments.handle = file.buffers.add(std::move(buffer));
    request.write(arguments);
}

uint64_t Device::map_offset(const File& file, uint32_t handle) {
    file.buffers.at(handle);
    return uint64_t{handle} << map_offset_shift;
}

void* Device::map(int descriptor, uint64_t inode, void* address, size_t length, int protection, int flags,
                  uint64_t offset) {
    const std::shared_ptr<File> file = file_of(descriptor, inode);
    const std::lock_guard lock(buffers_mutex_);
    const uint32_t handle = offset >> map_offset_shift;
    if (offset != uint64_t{handle} << map_offset_shift)
        refuse(EINVAL, "no buffer starts at offset {:#x}", offset);
    return file->buffers.at(handle, EINVAL)->map(address, length, protection, flags);
}

void Device::submit_job(File& file, const char* what, const std::function<void(JobSyncs&)>& submit) {
    JobSyncs syncs;
    try {
        submit(syncs);
    } catch (const std::exception& error) {
        report(fmt::format("GPU fault in a {} job: {}", what, error.what()));
        events::record(events::faults, 1);
        const auto* refusal = dynamic_cast<const Refusal*>(&error);
        synchronizer.abandon(file.syncs);
        synchronizer.signal(file.syncs, syncs.signals);
        // libdrm would repeat the ioctl after EINTR or EAGAIN.
        throw Refusal(refusal != nullptr ? refusal->error_number : EIO, error.what());
    }
    synchronizer.signal(file.syncs, syncs.signals);
}

void Device::check_syncs(const File& file, const JobSyncs& syncs) {
    for (const SyncPoint& sync : syncs.waits)
        if (!synchronizer.has_fence(file.syncs, sync))
            refuse(EINVAL, "it waits for sync object {}, which holds no fence", sync.handle);
    for (const SyncPoint& sync : syncs.signals)
        synchronizer.has_fence(file.syncs, sync);
}

void Device::record_work(runtime::Counters& counters) {
    const uint64_t instructions = counters.executed_instructions, cycles = counters.estimated_cycles;
    events::record(events::executed_instructions, instructions - std::exchange(recorded_instructions_, instructions));
    events::record(events::estimated_cycles, cycles - std::exchange(recorded_cycles_, cycles));
    if (counters.by_code.empty())
        return;
    shader_log::Record record(shader_log::Kind::Work);
    for (const runtime::CodeWork& work : std::exchange(counters.by_code, {}))
        record.number(work.code).number(work.launches).number(work.cycles);
    record.append();
}

// fork() waits for a running job, so the child gets a device at rest.
void Device::before_fork() {
    buffers_mutex_.lock();
    files_mutex_.lock();
    synchronizer.before_fork();
}

void Device::after_fork(bool in_child) {
    synchronizer.after_fork(in_child);
    files_mutex_.unlock();
    buffers_mutex_.unlock();
}

} // namespace tepui::shim
