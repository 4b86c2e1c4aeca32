// What the kernel's DRM core does for every driver: open files, buffer handles, PRIME, sync objects and mappings. A
// simulated GPU derives from Device, answers its own ioctls, and defines make_device() and tepui_shim_describe_node().
//
// Each process has a device of its own, made at its first ioctl. Processes share buffers and sync objects through
// exported descriptors. A child of fork() starts with a copy of its parent's handles, on the same pages.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>

#include "mesa/shim/buffer.h"
#include "mesa/shim/sync.h"

namespace tepui::runtime {
struct Counters;
}

namespace tepui::shim {

// What one driver keeps for each open file, such as its address space.
struct DriverFile {
    virtual ~DriverFile() = default;
};

// One open() of the render node, shared by all copies of its descriptor.
struct File {
    explicit File(int descriptor) : watch(descriptor) {}

    CloseWatch watch;
    HandleTable<Buffer> buffers{"buffer"};
    SyncHandles syncs;
    std::unique_ptr<DriverFile> driver; // null until the driver makes it
};

// What DRM_IOCTL_VERSION answers. Mesa's loader picks its driver by the name.
struct DriverVersion {
    const char* name;
    int major, minor;
    bool has_timelines = false;
};

// The sync objects of one submit.
struct JobSyncs {
    std::vector<SyncPoint> waits, signals;
};

class Device {
public:
    explicit Device(DriverVersion version) : synchronizer(version.has_timelines), version_(version) {}
    virtual ~Device() = default;

    void answer(int descriptor, uint64_t inode, const Request& request);
    void* map(int descriptor, uint64_t inode, void* address, size_t length, int protection, int flags, uint64_t offset);

    // Whether the driver's ioctl of this number, counted from DRM_COMMAND_BASE, runs a job.
    virtual bool is_submit(unsigned number) const = 0;

    void before_fork();
    void after_fork(bool in_child);

protected:
    // Takes the driver's ioctl of this number, or returns false if there is none. No other driver ioctl runs meanwhile,
    // and no buffer comes or goes.
    virtual bool answer_driver(File& file, unsigned number, const Request& request) = 0;
    // Called once for each buffer, when it is made or imported.
    virtual void adopt(Buffer& buffer, uint32_t handle) = 0;
    // Called just before a file's handle of the buffer is closed.
    virtual void release(File&, const std::shared_ptr<Buffer>&) {}

    uint32_t create_buffer(File& file, uint64_t size);
    // What the program passes to mmap() for this buffer.
    static uint64_t map_offset(const File& file, uint32_t handle);

    // Runs `submit`, which checks a job, fills in its sync objects and runs it. A failure of any kind is printed as a
    // fault of `what`, and refuses the ioctl. The sync objects are signalled even then, so that nothing waits for ever.
    void submit_job(File& file, const char* what, const std::function<void(JobSyncs&)>& submit);
    // Refuses a job that names a missing sync object, or waits for one that no earlier job has signalled.
    void check_syncs(const File& file, const JobSyncs& syncs);
    // Tells `tepui exec` what the counters have gained since the last call.
    void record_work(runtime::Counters& counters);

    Synchronizer synchronizer;

private:
    std::shared_ptr<File> file_of(int descriptor, uint64_t inode);
    bool answer_core(File& file, const Request& request);
    void answer_version(const Request& request) const;
    void export_buffer(File& file, const Request& request);
    void import_buffer(File& file, const Request& request);

    DriverVersion version_;
    // The locks are taken in this order, and the synchronizer's last. The first is held throughout a job.
    std::mutex buffers_mutex_, files_mutex_;
    std::shared_ptr<Heap> heap_;
    // Both by the inode of the descriptor.
    std::map<uint64_t, std::shared_ptr<File>> files_;
    std::map<uint64_t, std::weak_ptr<Buffer>> dma_buffers_;
    uint64_t recorded_instructions_ = 0, recorded_cycles_ = 0;
};

// Throws an Error if the environment does not say which chip to simulate.
std::unique_ptr<Device> make_device();

} // namespace tepui::shim
