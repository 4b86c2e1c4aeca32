#include "mesa/shim/x11/dri3.h"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <map>

#include <fcntl.h>
#include <pthread.h>

// The functions that are defined here take their visibility from these declarations.
#pragma GCC visibility push(default)
#include <xcb/dri3.h>
#include <xcb/present.h>
#include <xcb/sync.h>
#include <xcb/xcbext.h>
extern "C" {
#include <X11/xshmfence.h>
}
#pragma GCC visibility pop

#include "mesa/shim/request.h"
#include "mesa/shim/x11/libraries.h"
#include "mesa/shim/x11/shared_pixmap.h"
#include "util/bits.h"

namespace tepui::shim {
namespace {

using ResourceId = std::pair<xcb_connection_t*, uint32_t>;

// The resources of one kind that the server knows nothing of. No request is sent while the lock is held.
template <typename T>
class ResourceTable {
public:
    using Entries = std::map<ResourceId, std::shared_ptr<T>>;

    void add(ResourceId id, std::shared_ptr<T> resource) {
        const std::lock_guard lock(mutex_);
        entries_[id] = std::move(resource);
    }
    std::shared_ptr<T> find(ResourceId id) {
        const std::lock_guard lock(mutex_);
        const auto found = entries_.find(id);
        return found == entries_.end() ? nullptr : found->second;
    }
    std::shared_ptr<T> take(ResourceId id) {
        const std::lock_guard lock(mutex_);
        auto node = entries_.extract(id);
        return node ? node.mapped() : nullptr;
    }
    Entries all() {
        const std::lock_guard lock(mutex_);
        return entries_;
    }

private:
    std::mutex mutex_;
    Entries entries_;
};

struct Dri3Resources {
    // Those made from Mesa's buffers, and those of the program that Mesa has asked a buffer for.
    ResourceTable<SharedPixmap> mesa_pixmaps, program_pixmaps;
    // A fence is a word of shared memory, which the server would set once it had caught up.
    ResourceTable<xshmfence> fences;

    std::shared_ptr<SharedPixmap> find_pixmap(ResourceId id) {
        const std::shared_ptr<SharedPixmap> pixmap = mesa_pixmaps.find(id);
        return pixmap ? pixmap : program_pixmaps.find(id);
    }
    void forget_pixmap(ResourceId id) {
        for (const std::shared_ptr<SharedPixmap>& pixmap : {mesa_pixmaps.take(id), program_pixmaps.take(id)})
            if (pixmap)
                pixmap->detach();
    }
};

// They are never destroyed, for the sake of calls during exit. A child of fork() must keep off its parent's
// connections.
Dri3Resources& dri3_resources() {
    static Dri3Resources* resources = [] {
        pthread_atfork(nullptr, nullptr, [] { resources = new Dri3Resources; });
        return new Dri3Resources;
    }();
    return *resources;
}

// The caller frees a reply. Its lists follow it in memory, and then its descriptors.
template <typename Reply>
Reply* make_reply(Reply reply, std::initializer_list<uint32_t> lists = {}, Descriptor descriptor = {}) {
    reply.length = lists.size();
    auto* copy = static_cast<Reply*>(std::malloc(sizeof reply + (lists.size() + 1) * sizeof(uint32_t)));
    if (copy == nullptr)
        return nullptr;
    *copy = reply;
    *std::ranges::copy(lists, reinterpret_cast<uint32_t*>(copy + 1)).out = descriptor.release();
    return copy;
}

void clear_error(xcb_generic_error_t** error) {
    if (error != nullptr)
        *error = nullptr;
}

xcb_void_cookie_t create_mesa_pixmap(ResourceId id, xcb_drawable_t drawable, const PixmapLayout& layout,
                                     Descriptor dma_buffer, bool is_linear) {
    std::shared_ptr<SharedPixmap> pixmap;
    try {
        if (!is_linear)
            refuse(EINVAL, "the X server can show only a linear buffer of one plane");
        pixmap = std::make_shared<SharedPixmap>(id.first, id.second, layout, std::move(dma_buffer));
        dri3_resources().mesa_pixmaps.add(id, pixmap);
    } catch (const std::exception& error) {
        report(error.what());
    }
    // A depth of 0 makes the server fail the request.
    const xcb_void_cookie_t cookie = TEPUI_X11(libxcb, xcb_create_pixmap_checked)(
        id.first, pixmap ? layout.depth : 0, id.second, drawable, layout.width, layout.height);
    // A new pixmap holds leftovers.
    if (pixmap)
        pixmap->send_to_server(SharedPixmap::Rows::All);
    return cookie;
}

// Null if the server has no such pixmap.
std::shared_ptr<SharedPixmap> share_program_pixmap(xcb_connection_t* connection, xcb_pixmap_t id,
                                                   xcb_generic_error_t** error) {
    const xcb_get_geometry_cookie_t cookie = TEPUI_X11(libxcb, xcb_get_geometry)(connection, id);
    xcb_get_geometry_reply_t* geometry = TEPUI_X11(libxcb, xcb_get_geometry_reply)(connection, cookie, error);
    if (geometry == nullptr)
        return nullptr;
    PixmapLayout layout = server_layout(connection, geometry->width, geometry->height, geometry->depth);
    std::free(geometry);
    // What freedreno and radv ask of a linear image that they import.
    constexpr uint32_t stride_unit = 256;
    layout.stride = align_up(layout.stride, stride_unit);

    std::shared_ptr<SharedPixmap> pixmap = dri3_resources().find_pixmap({connection, id});
    // Xlib may have freed that one unseen, and used its number again.
    if (!pixmap || pixmap->layout() != layout) {
        // Drivers pad their own buffers, because the GPU reads ahead.
        constexpr uint64_t page = 4096, spare_rows = 16;
        const uint64_t size = (layout.stride * (layout.height + spare_rows) / page + 2) * page;
        pixmap = std::make_shared<SharedPixmap>(connection, id, layout, make_memory_file(FileKind::DmaBuffer, size));
        dri3_resources().program_pixmaps.add({connection, id}, pixmap);
    }
    pixmap->fetch_from_server();
    return pixmap;
}

bool trigger_fence(xcb_connection_t* connection, xcb_sync_fence_t id) {
    const std::shared_ptr<xshmfence> fence = dri3_resources().fences.find({connection, id});
    if (fence)
        TEPUI_X11(libxshmfence, xshmfence_trigger)(fence.get());
    return fence != nullptr;
}

} // namespace

void fetch_program_pixmaps() {
    for (const auto& [id, pixmap] : dri3_resources().program_pixmaps.all())
        if (!pixmap->fetch_from_server())
            dri3_resources().forget_pixmap(id);
}

void send_program_pixmaps() {
    for (const auto& [id, pixmap] : dri3_resources().program_pixmaps.all())
        pixmap->send_to_server();
}

} // namespace tepui::shim

using namespace tepui::shim;

// The replacements. A request that has a reply sends nothing, and its cookie carries what the reply needs.
extern "C" {

const xcb_query_extension_reply_t* xcb_get_extension_data(xcb_connection_t* connection, xcb_extension_t* extension) {
    static constexpr xcb_query_extension_reply_t present{.present = 1};
    if (std::strcmp(extension->name, "DRI3") == 0)
        return &present;
    return TEPUI_X11(libxcb, xcb_get_extension_data)(connection, extension);
}

xcb_dri3_query_version_cookie_t xcb_dri3_query_version(xcb_connection_t*, uint32_t, uint32_t) {
    return {};
}

xcb_dri3_query_version_reply_t* xcb_dri3_query_version_reply(xcb_connection_t*, xcb_dri3_query_version_cookie_t,
                                                             xcb_generic_error_t** error) {
    clear_error(error);
    return make_reply(xcb_dri3_query_version_reply_t{.major_version = 1, .minor_version = 2});
}

xcb_dri3_open_cookie_t xcb_dri3_open(xcb_connection_t*, xcb_drawable_t, uint32_t) {
    return {};
}

xcb_dri3_open_reply_t* xcb_dri3_open_reply(xcb_connection_t*, xcb_dri3_open_cookie_t, xcb_generic_error_t** error) {
    clear_error(error);
    Descriptor node(open("/dev/dri/renderD128", O_RDWR | O_CLOEXEC));
    return node ? make_reply(xcb_dri3_open_reply_t{.nfd = 1}, {}, std::move(node)) : nullptr;
}

xcb_dri3_get_supported_modifiers_cookie_t xcb_dri3_get_supported_modifiers(xcb_connection_t*, uint32_t, uint8_t,
                                                                           uint8_t) {
    return {};
}

// Only the linear layout, whose modifier is 0.
xcb_dri3_get_supported_modifiers_reply_t*
xcb_dri3_get_supported_modifiers_reply(xcb_connection_t*, xcb_dri3_get_supported_modifiers_cookie_t,
                                       xcb_generic_error_t** error) {
    clear_error(error);
    return make_reply(xcb_dri3_get_supported_modifiers_reply_t{.num_screen_modifiers = 1}, {0, 0});
}

xcb_void_cookie_t xcb_dri3_pixmap_from_buffer_checked(xcb_connection_t* connection, xcb_pixmap_t id,
                                                      xcb_drawable_t drawable, uint32_t, uint16_t width,
                                                      uint16_t height, uint16_t stride, uint8_t depth,
                                                      uint8_t bits_per_pixel, int32_t dma_buffer) {
    return create_mesa_pixmap({connection, id}, drawable, {width, height, depth, bits_per_pixel, stride},
                              Descriptor(dma_buffer), true);
}

xcb_void_cookie_t xcb_dri3_pixmap_from_buffers_checked(xcb_connection_t* connection, xcb_pixmap_t id,
                                                       xcb_window_t window, uint8_t planes, uint16_t width,
                                                       uint16_t height, uint32_t stride, uint32_t offset, uint32_t,
                                                       uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint8_t depth,
                                                       uint8_t bits_per_pixel, uint64_t modifier,
                                                       const int32_t* dma_buffers) {
    return create_mesa_pixmap({connection, id}, window, {width, height, depth, bits_per_pixel, stride},
                              Descriptor(dma_buffers[0]), planes == 1 && offset == 0 && modifier == 0);
}

xcb_dri3_buffers_from_pixmap_cookie_t xcb_dri3_buffers_from_pixmap(xcb_connection_t*, xcb_pixmap_t id) {
    return {id};
}

xcb_dri3_buffers_from_pixmap_reply_t* xcb_dri3_buffers_from_pixmap_reply(xcb_connection_t* connection,
                                                                         xcb_dri3_buffers_from_pixmap_cookie_t cookie,
                                                                         xcb_generic_error_t** error) {
    try {
        const std::shared_ptr<SharedPixmap> pixmap = share_program_pixmap(connection, cookie.sequence, error);
        if (!pixmap)
            return nullptr;
        const PixmapLayout& layout = pixmap->layout();
        const xcb_dri3_buffers_from_pixmap_reply_t reply{.nfd = 1,
                                                         .width = layout.width,
                                                         .height = layout.height,
                                                         .depth = layout.depth,
                                                         .bpp = layout.bits_per_pixel};
        return make_reply(reply, {layout.stride, 0}, duplicate(pixmap->dma_buffer()));
    } catch (const std::exception& failure) {
        report(failure.what());
        return nullptr;
    }
}

// Mesa asks this way only if the server's Present is older than 1.2, and then cannot import the buffer in any case.
xcb_dri3_buffer_from_pixmap_cookie_t xcb_dri3_buffer_from_pixmap(xcb_connection_t*, xcb_pixmap_t) {
    return {};
}

xcb_dri3_buffer_from_pixmap_reply_t* xcb_dri3_buffer_from_pixmap_reply(xcb_connection_t*,
                                                                       xcb_dri3_buffer_from_pixmap_cookie_t,
                                                                       xcb_generic_error_t** error) {
    clear_error(error);
    report("pixmaps and pbuffers need an X server with version 1.2 of Present");
    return nullptr;
}

xcb_void_cookie_t xcb_dri3_fence_from_fd_checked(xcb_connection_t* connection, xcb_drawable_t, uint32_t id,
                                                 uint8_t is_triggered, int32_t descriptor) {
    const Descriptor file(descriptor);
    if (xshmfence* fence = TEPUI_X11(libxshmfence, xshmfence_map_shm)(file.get()))
        dri3_resources().fences.add({connection, id}, {fence, TEPUI_X11(libxshmfence, xshmfence_unmap_shm)});
    if (is_triggered != 0)
        trigger_fence(connection, id);
    return TEPUI_X11(libxcb, xcb_no_operation_checked)(connection);
}

// Every copy is over by the time its request returns, so a fence has nothing to wait for.
xcb_void_cookie_t xcb_sync_trigger_fence(xcb_connection_t* connection, xcb_sync_fence_t id) {
    if (trigger_fence(connection, id))
        return TEPUI_X11(libxcb, xcb_no_operation)(connection);
    return TEPUI_X11(libxcb_sync, xcb_sync_trigger_fence)(connection, id);
}

xcb_void_cookie_t xcb_sync_destroy_fence(xcb_connection_t* connection, xcb_sync_fence_t id) {
    if (dri3_resources().fences.take({connection, id}))
        return TEPUI_X11(libxcb, xcb_no_operation)(connection);
    return TEPUI_X11(libxcb_sync, xcb_sync_destroy_fence)(connection, id);
}

xcb_void_cookie_t xcb_present_pixmap(xcb_connection_t* connection, xcb_window_t window, xcb_pixmap_t id,
                                     uint32_t serial, xcb_xfixes_region_t valid, xcb_xfixes_region_t update, int16_t x,
                                     int16_t y, xcb_randr_crtc_t crtc, xcb_sync_fence_t wait_fence,
                                     xcb_sync_fence_t idle_fence, uint32_t options, uint64_t target_frame,
                                     uint64_t divisor, uint64_t remainder, uint32_t notify_count,
                                     const xcb_present_notify_t* notifies) {
    if (const std::shared_ptr<SharedPixmap> pixmap = dri3_resources().find_pixmap({connection, id}))
        pixmap->send_to_server();
    if (trigger_fence(connection, idle_fence))
        idle_fence = XCB_NONE;
    return TEPUI_X11(libxcb_present, xcb_present_pixmap)(connection, window, id, serial, valid, update, x, y, crtc,
                                                         wait_fence, idle_fence, options, target_frame, divisor,
                                                         remainder, notify_count, notifies);
}

// Mesa draws to a window's front buffer in a pixmap, which it copies to and from the window.
xcb_void_cookie_t xcb_copy_area_checked(xcb_connection_t* connection, xcb_drawable_t from, xcb_drawable_t to,
                                        xcb_gcontext_t context, int16_t from_x, int16_t from_y, int16_t to_x,
                                        int16_t to_y, uint16_t width, uint16_t height) {
    const std::shared_ptr<SharedPixmap> destination = dri3_resources().find_pixmap({connection, to});
    for (const std::shared_ptr<SharedPixmap>& pixmap : {dri3_resources().find_pixmap({connection, from}), destination})
        if (pixmap)
            pixmap->send_to_server();
    const xcb_void_cookie_t cookie = TEPUI_X11(libxcb, xcb_copy_area_checked)(connection, from, to, context, from_x,
                                                                              from_y, to_x, to_y, width, height);
    if (destination)
        destination->fetch_from_server();
    return cookie;
}

xcb_void_cookie_t xcb_free_pixmap(xcb_connection_t* connection, xcb_pixmap_t id) {
    dri3_resources().forget_pixmap({connection, id});
    return TEPUI_X11(libxcb, xcb_free_pixmap)(connection, id);
}

void xcb_disconnect(xcb_connection_t* connection) {
    Dri3Resources& resources = dri3_resources();
    for (const auto& pixmaps : {resources.mesa_pixmaps.all(), resources.program_pixmaps.all()})
        for (const auto& [id, pixmap] : pixmaps)
            if (id.first == connection)
                resources.forget_pixmap(id);
    for (const auto& [id, fence] : resources.fences.all())
        if (id.first == connection)
            resources.fences.take(id);
    TEPUI_X11(libxcb, xcb_disconnect)(connection);
}

} // extern "C"
