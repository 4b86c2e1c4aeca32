#include "tools/exec/environment.h"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <unistd.h>

#include "api/compile.h"
#include "util/error.h"
#include "util/file.h"
#include "util/shader_log.h"
#include "util/text.h"

namespace tepui::tools {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view v3d_device_library = "libtepui_v3d_device.so";

// A program cannot observe compression, and the simulated Radeon has none.
constexpr DriverOption radv_options[] = {
    {"RADV_DEBUG", "nodcc,nohiz,nofmask,nofastclears"},
    {"MESA_LOADER_DRIVER_OVERRIDE", "zink", false},
    // Lets zink present on an X server without DRI3.
    {"LIBGL_KOPPER_DRI2", "1", false},
    // Otherwise zink goes round its list of batches for ever once a fault has lost the device.
    {"ZINK_HANG_ABORT", "true", false},
    // zink then compiles its optimised pipelines at once, so that the same code runs each time.
    {"ZINK_DEBUG", "nobgc"},
    // Rays are intersected by shader code, since the ray accelerator is not simulated.
    {"RADV_PERFTEST", "emulate_rt"},
};

constexpr ExecTarget radeon_target(const char* name) {
    return {.name = name,
            .device_library = "libtepui_amd_device.so",
            .vulkan_library = "libvulkan_radeon.so",
            .options = radv_options};
}

// The simulated Adreno renders straight to memory, with no compression and no low-resolution depth buffer.
constexpr DriverOption adreno_options[] = {
    {"TU_DEBUG", "sysmem,noubwc,nolrz"},
    {"FD_MESA_DEBUG", "sysmem,noubwc,nolrz"},
};

constexpr ExecTarget adreno_target(std::string_view name) {
    return {.name = name,
            .device_library = "libtepui_adreno_device.so",
            .vulkan_library = "libvulkan_freedreno.so",
            .options = adreno_options};
}

constexpr ExecTarget exec_targets[] = {
    {.name = "v3d42", .device_library = v3d_device_library, .vulkan_library = "libvulkan_broadcom.so"},
    {.name = "v3d71", .device_library = v3d_device_library, .vulkan_library = "libvulkan_broadcom.so"},
    adreno_target("a630"),
    adreno_target("a660"),
    adreno_target("a750"),
    radeon_target("gfx1030"),
    radeon_target("gfx1033"),
    radeon_target("gfx1100"),
    {.name = "softpipe", .software_driver = "softpipe"},
    {.name = "virgl", .software_driver = "virpipe", .needs_virgl_server = true},
};

// Each of these can send a program to another driver, or to a window system that this Mesa is not built for.
constexpr const char* rival_variables[] = {
    "AMD_FORCE_FAMILY",
    "DRI_PRIME",
    "GBM_BACKEND",
    "LIBGL_ALWAYS_INDIRECT",
    "LIBGL_ALWAYS_SOFTWARE",
    "LIBGL_DRI3_DISABLE",
    "MESA_LOADER_DRIVER_OVERRIDE",
    "RADV_FORCE_FAMILY",
    "VK_ADD_DRIVER_FILES",
    "VK_LOADER_DRIVERS_DISABLE",
    "VK_LOADER_DRIVERS_SELECT",
    "WAYLAND_DISPLAY",
    "__GLX_FORCE_VENDOR_LIBRARY_0",
    "__NV_PRIME_RENDER_OFFLOAD",
};

// Whether a path can stand in the dynamic linker's lists and in JSON, neither of which is given a way to quote it here.
bool is_plain_path(const std::string& path) {
    return std::ranges::none_of(path, [](unsigned char c) { return c <= ' ' || c > '~' || std::strchr(":;$\"\\", c); });
}

// The path itself if it is plain, so that it stays valid for a child that outlives the run. Otherwise a link to it.
std::string plain_path(const fs::path& path, const RunFolder& folder) {
    if (is_plain_path(path))
        return path;
    std::string link = folder.file(path.filename().string());
    if (!fs::is_symlink(link))
        fs::create_symlink(path, link);
    return link;
}

fs::path program_folder() {
    return fs::read_symlink("/proc/self/exe").parent_path();
}

void require_built(const fs::path& path, const char* what) {
    if (!fs::exists(path))
        fail(ErrorKind::InvalidInput, "{} is missing: there is no {}. bin/build-mesa builds it", what, path.string());
}

fs::path mesa_libraries() {
    const char* chosen = std::getenv("TEPUI_MESA");
    const fs::path mesa = chosen != nullptr && *chosen != '\0' ? fs::absolute(chosen) : program_folder() / "mesa";
    return fs::exists(mesa / "lib") ? mesa / "lib" : mesa / "install/lib";
}

// An empty entry in a list of folders would stand for the working folder.
void extend_list(std::string& list, const std::string& first, const std::string& second, char separator = ':') {
    list = first.empty() || second.empty() ? first + second : first + separator + second;
}

// GLVND and the Vulkan loader take the same form. A full path holds even if a script replaces LD_LIBRARY_PATH.
std::string write_manifest(const std::string& path, const std::string& library) {
    write_text_file(path, fmt::format(R"({{"file_format_version": "1.0.0", )"
                                      R"("ICD": {{"library_path": "{}", "api_version": "1.3.0"}}}})",
                                      library));
    return path;
}

} // namespace

std::string exec_target_names() {
    std::vector<std::string> names;
    for (const ExecTarget& target : exec_targets)
        names.emplace_back(target.name);
    return join(names, ", ");
}

const ExecTarget& find_exec_target(const std::string& name) {
    for (const ExecTarget& target : exec_targets)
        if (target.name == name)
            return target;
    if (backend_named(name) != nullptr)
        fail(ErrorKind::Usage, "{} has no simulated device; exec takes {}", name, exec_target_names());
    fail(ErrorKind::Usage, "unknown target '{}'; exec takes {}", name, exec_target_names());
}

RunFolder::RunFolder() {
    // A socket's whole path has to fit in 108 bytes.
    constexpr size_t max_length = 64;
    const char* chosen = std::getenv("TMPDIR");
    const bool is_usable = chosen != nullptr && *chosen == '/' && is_plain_path(chosen) &&
                           std::strlen(chosen) <= max_length && access(chosen, W_OK) == 0;
    std::string pattern = fmt::format("{}/tepui-XXXXXX", is_usable ? chosen : P_tmpdir);
    if (mkdtemp(pattern.data()) == nullptr)
        fail(ErrorKind::InvalidInput, "cannot make the folder {}: {}", pattern, std::strerror(errno));
    path_ = pattern;
}

RunFolder::~RunFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
}

Variables variables_without_real_gpus(const ExecTarget& target, const RunFolder& folder) {
    Variables variables = inherited_variables();
    for (const char* name : rival_variables)
        variables.erase(name);
    variables["TEPUI_TARGET"] = target.name;

    // Even for a CPU driver Mesa opens the GPUs that it finds. Any device library hides them, and adds no GPU for a
    // target that is not its own.
    const fs::path library =
        program_folder() / (target.device_library.empty() ? v3d_device_library : target.device_library);
    if (!target.device_library.empty())
        require_built(library, "the simulated GPU");
    // It goes last, because a sanitizer's library insists on being first.
    if (fs::exists(library))
        extend_list(variables["LD_PRELOAD"], variables["LD_PRELOAD"], plain_path(library, folder));
    return variables;
}

void select_driver(const ExecTarget& target, const RunFolder& folder, Variables& variables) {
    require_built(mesa_libraries() / "libEGL_mesa.so.0", "Mesa");
    const std::string libraries = plain_path(mesa_libraries(), folder);
    extend_list(variables["LD_LIBRARY_PATH"], libraries, variables["LD_LIBRARY_PATH"]);
    variables["GBM_BACKENDS_PATH"] = libraries + "/gbm";
    variables["__GLX_VENDOR_LIBRARY_NAME"] = "mesa";
    variables["__EGL_VENDOR_LIBRARY_FILENAMES"] =
        write_manifest(folder.file("egl.json"), libraries + "/libEGL_mesa.so.0");
    // A cached shader would be neither compiled nor counted.
    variables["MESA_SHADER_CACHE_DISABLE"] = "true";

    // Where the manifest is not written, a Vulkan program finds no driver at all.
    const std::string vulkan_manifest = folder.file("vulkan.json");
    variables["VK_DRIVER_FILES"] = variables["VK_ICD_FILENAMES"] = vulkan_manifest;
    if (!target.vulkan_library.empty()) {
        require_built(mesa_libraries() / target.vulkan_library, "Mesa's Vulkan driver");
        write_manifest(vulkan_manifest, fmt::format("{}/{}", libraries, target.vulkan_library));
        // The driver then sends each frame to the X server as an image, and needs no display controller.
        variables["MESA_VK_WSI_DEBUG"] = "sw,linear";
    }

    for (const DriverOption& option : target.options) {
        std::string& value = variables[option.variable];
        extend_list(value, option.value, option.is_list ? value : "", ',');
    }

    // If a GPU's driver fails, Mesa turns to the software driver of this name. There is none called "none".
    variables["GALLIUM_DRIVER"] = target.software_driver.empty() ? "none" : target.software_driver;
    if (!target.software_driver.empty())
        variables["LIBGL_ALWAYS_SOFTWARE"] = "1";
}

void record_shaders(const ExecTarget& target, const RunFolder& folder, const std::string& log_file,
                    const std::string& gl_folder, Variables& variables) {
    write_text_file(log_file, "");
    variables[shader_log::file_variable] = log_file;
    fs::create_directory(gl_folder);
    variables["MESA_SHADER_CAPTURE_PATH"] = gl_folder;
    if (target.vulkan_library.empty())
        return;

    const std::string name = "VK_LAYER_TEPUI_capture", layers = folder.file("layers");
    const fs::path library = program_folder() / "libtepui_capture_layer.so";
    require_built(library, "the Vulkan layer that records shaders");
    fs::create_directory(layers);
    write_text_file(layers + "/capture.json",
                    fmt::format(R"({{"file_format_version": "1.1.2", "layer": {{"name": "{}", "type": "GLOBAL", )"
                                R"("library_path": "{}", "api_version": "1.4.0", "implementation_version": "1", )"
                                R"("description": "Records shaders for tepui exec"}}}})",
                                name, plain_path(library, folder)));
    // The loader ignores the second variable if the first is set.
    std::string& folders = variables[variables.contains("VK_LAYER_PATH") ? "VK_LAYER_PATH" : "VK_ADD_LAYER_PATH"];
    extend_list(folders, folders, layers);
    extend_list(variables["VK_INSTANCE_LAYERS"], variables["VK_INSTANCE_LAYERS"], name);
}

} // namespace tepui::tools
