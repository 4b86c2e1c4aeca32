// Where calls from the program enter the simulated kernel driver, and where its exceptions become errno.
#include "mesa/shim/hooks.h"

#include <pthread.h>
#include <sys/mman.h>

#include "drm-uapi/dma-buf.h"
#include "drm-uapi/drm.h"
#include "drm-uapi/sync_file.h"
#include "mesa/shim/device.h"
#include "mesa/shim/x11/dri3.h"
#include "util/error.h"

namespace tepui::shim {
namespace {

// Most processes under `tepui exec` are shells and the like, and never make it. It is never destroyed, because a
// driver's destructors and threads still use it while the process exits.
Device& the_device() {
    static Device* const device = [] {
        static Device* made = nullptr;
        made = make_device().release();
        pthread_atfork([] { made->before_fork(); }, [] { made->after_fork(false); }, [] { made->after_fork(true); });
        return made;
    }();
    return *device;
}

// Returns whether `call` succeeded. If so errno is as it was, since a driver may print it much later.
template <typename Call>
bool call_as_system(Call call) {
    int error_number = errno;
    bool succeeded = false;
    // A thread that is cancelled in here would leave a job half done.
    int cancel_state = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    try {
        call();
        succeeded = true;
    } catch (const Refusal& refusal) {
        error_number = refusal.error_number;
    } catch (const std::bad_alloc&) {
        error_number = ENOMEM;
    } catch (const std::exception& error) {
        report(error.what());
        error_number = ENODEV;
    }
    pthread_setcancelstate(cancel_state, nullptr);
    errno = error_number;
    return succeeded;
}

// The X server is spoken to outside the device's lock, for which a thread that has locked its display may be waiting.
void answer_node(int descriptor, uint64_t inode, const Request& request) {
    const bool is_submit = the_device().is_submit(request.number() - DRM_COMMAND_BASE);
    if (is_submit)
        fetch_program_pixmaps();
    the_device().answer(descriptor, inode, request);
    if (is_submit)
        send_program_pixmaps();
}

void answer_ioctl(int descriptor, const FileStatus& status, const Request& request) {
    switch (status.kind) {
    case FileKind::SyncFile: answer_sync_file(request); break;
    case FileKind::DmaBuffer: answer_dma_buffer(request); break;
    // Real nodes are hidden, but a program can still be handed one, by a display server for instance.
    case FileKind::RealNode: fail(ErrorKind::Usage, "refused a request to a real GPU");
    default:
        if (status.kind != FileKind::RenderNode || request.type() != DRM_IOCTL_BASE)
            refuse(ENOTTY, "the request is for another kind of file");
        answer_node(descriptor, status.inode, request);
    }
}

} // namespace
} // namespace tepui::shim

void tepui_shim_open_node(int descriptor) {
    tepui::shim::replace_with_render_node(descriptor);
}

bool tepui_shim_is_node(int descriptor) {
    return tepui::shim::status_of(descriptor).kind == tepui::shim::FileKind::RenderNode;
}

bool tepui_shim_ioctl(int descriptor, unsigned long code, void* argument, int* result) {
    using namespace tepui::shim;
    const Request request(code, argument);
    if (request.type() != DRM_IOCTL_BASE && request.type() != SYNC_IOC_MAGIC && request.type() != DMA_BUF_BASE)
        return false;
    const FileStatus status = status_of(descriptor);
    if (status.kind == FileKind::Other)
        return false;
    *result = call_as_system([&] { answer_ioctl(descriptor, status, request); }) ? 0 : -1;
    return true;
}

void* tepui_shim_map_node(void* address, size_t length, int protection, int flags, int descriptor, uint64_t offset) {
    using namespace tepui::shim;
    void* mapped = MAP_FAILED;
    call_as_system([&] {
        mapped = the_device().map(descriptor, status_of(descriptor).inode, address, length, protection, flags, offset);
    });
    return mapped;
}
