// Preloaded before the simulated GPU, this damages the jobs that a real driver submits.
//
// With MUTANTS=N, each job first runs N times with a few bytes changed: in its control lists, its registers, or the
// start of a buffer that it lists, where the records, uniforms and code are. Each mutant runs in a child process, and
// gets a line "mutant SEED: OUTCOME" on stderr. Then the buffers are put back, and the job runs as it was. MUTANT_SEED
// is the first seed. Without MUTANTS, each rendering list starts with a packet that does not exist, and the driver is
// told.
#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <random>
#include <span>
#include <vector>

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "drm-uapi/v3d_drm.h"

namespace {

using Bytes = std::span<uint8_t>;

// Enough for an endless shader to reach the simulator's limit.
constexpr rlim_t max_mutant_seconds = 60;

int next_ioctl(int node, unsigned long request, void* argument) {
    static const auto next = reinterpret_cast<int (*)(int, unsigned long, ...)>(dlsym(RTLD_NEXT, "ioctl"));
    return next(node, request, argument);
}

unsigned number_in(const char* variable) {
    const char* text = std::getenv(variable);
    return text != nullptr ? std::strtoul(text, nullptr, 10) : 0;
}

class JobMutator {
public:
    int answer(int node, uint32_t request, void* argument);

private:
    struct Mapped {
        uint32_t address;
        Bytes bytes;
    };

    void follow_buffers(int node, uint32_t request, void* argument);
    Bytes list_at(uint32_t start, uint32_t end) const;
    void add_buffers(std::vector<Bytes>& targets, std::span<const uint32_t> handles) const;
    std::vector<Bytes> targets_of(uint32_t request, void* argument) const;
    void run_mutants(int node, uint32_t request, void* argument, const std::vector<Bytes>& targets);

    std::mutex mutex_;
    std::map<uint32_t, Mapped> buffers_;
    unsigned seed_ = number_in("MUTANT_SEED");
};

void JobMutator::follow_buffers(int node, uint32_t request, void* argument) {
    if (request == DRM_IOCTL_V3D_CREATE_BO) {
        const auto& made = *static_cast<drm_v3d_create_bo*>(argument);
        drm_v3d_mmap_bo place{.handle = made.handle};
        next_ioctl(node, DRM_IOCTL_V3D_MMAP_BO, &place);
        void* bytes = mmap(nullptr, made.size, PROT_READ | PROT_WRITE, MAP_SHARED, node, place.offset);
        buffers_[made.handle] = {made.offset, {static_cast<uint8_t*>(bytes), made.size}};
    } else if (request == DRM_IOCTL_GEM_CLOSE) {
        if (const auto gone = buffers_.extract(static_cast<drm_gem_close*>(argument)->handle))
            munmap(gone.mapped().bytes.data(), gone.mapped().bytes.size());
    }
}

// As much of a list as lies in its first buffer.
Bytes JobMutator::list_at(uint32_t start, uint32_t end) const {
    for (const auto& [handle, buffer] : buffers_)
        if (const size_t offset = start - buffer.address; offset < buffer.bytes.size())
            return buffer.bytes.subspan(offset, std::min<size_t>(end - start, buffer.bytes.size() - offset));
    return {};
}

void JobMutator::add_buffers(std::vector<Bytes>& targets, std::span<const uint32_t> handles) const {
    // v3dv lists them in the order of a hash table of pointers, which differs from run to run.
    for (const auto& [handle, buffer] : buffers_) {
        if (std::ranges::count(handles, handle) == 0)
            continue;
        Bytes used = buffer.bytes.first(std::min<size_t>(buffer.bytes.size(), 1024));
        while (!used.empty() && used.back() == 0)
            used = used.first(used.size() - 1);
        targets.push_back(used);
    }
}

std::vector<Bytes> JobMutator::targets_of(uint32_t request, void* argument) const {
    const auto handles_of = [](const auto& submit) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        return std::span(reinterpret_cast<const uint32_t*>(submit.bo_handles), submit.bo_handle_count);
    };
    auto* registers = static_cast<uint8_t*>(argument);
    std::vector<Bytes> targets;
    if (request == DRM_IOCTL_V3D_SUBMIT_CL) {
        const auto& submit = *static_cast<drm_v3d_submit_cl*>(argument);
        targets.emplace_back(registers, offsetof(drm_v3d_submit_cl, in_sync_bcl));
        targets.emplace_back(registers + offsetof(drm_v3d_submit_cl, qma), 3 * sizeof(uint32_t));
        for (unsigned weight = 0; weight < 4; ++weight)
            targets.insert(targets.end(),
                           {list_at(submit.bcl_start, submit.bcl_end), list_at(submit.rcl_start, submit.rcl_end)});
        add_buffers(targets, handles_of(submit));
    } else if (request == DRM_IOCTL_V3D_SUBMIT_CSD) {
        targets.emplace_back(registers, offsetof(drm_v3d_submit_csd, coef));
        add_buffers(targets, handles_of(*static_cast<drm_v3d_submit_csd*>(argument)));
    } else if (request == DRM_IOCTL_V3D_SUBMIT_TFU) {
        targets.emplace_back(registers, offsetof(drm_v3d_submit_tfu, coef));
    }
    std::erase_if(targets, [](Bytes bytes) { return bytes.empty(); });
    return targets;
}

void mutate(const std::vector<Bytes>& targets, unsigned seed) {
    std::mt19937 random(seed);
    for (unsigned changes = 1 + random() % 3; changes > 0; --changes) {
        const Bytes target = targets[random() % targets.size()];
        uint8_t& byte = target[random() % target.size()];
        const uint8_t bit = 1U << random() % 8, any = random();
        const uint8_t choices[] = {uint8_t(byte ^ bit), any, 0, 0xff};
        byte = choices[random() % std::size(choices)];
    }
}

void JobMutator::run_mutants(int node, uint32_t request, void* argument, const std::vector<Bytes>& targets) {
    std::map<uint32_t, std::vector<uint8_t>> saved;
    for (const auto& [handle, buffer] : buffers_)
        saved[handle].assign(buffer.bytes.begin(), buffer.bytes.end());
    for (unsigned count = number_in("MUTANTS"); count > 0; --count, ++seed_) {
        const pid_t child = fork();
        if (child == 0) {
            const rlimit seconds{max_mutant_seconds, max_mutant_seconds};
            setrlimit(RLIMIT_CPU, &seconds);
            mutate(targets, seed_);
            _exit(next_ioctl(node, request, argument) == 0 ? 0 : 1);
        }
        int status = 0;
        waitpid(child, &status, 0);
        const char* outcome = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : status == 0 ? "ran" : "failed";
        fmt::print(stderr, "mutant {}: {}\n", seed_, outcome);
        for (const auto& [handle, bytes] : saved)
            std::ranges::copy(bytes, buffers_[handle].bytes.begin());
    }
}

int JobMutator::answer(int node, uint32_t request, void* argument) {
    const std::lock_guard lock(mutex_);
    if (number_in("MUTANTS") != 0) {
        if (const std::vector<Bytes> targets = targets_of(request, argument); !targets.empty())
            run_mutants(node, request, argument, targets);
    } else if (request == DRM_IOCTL_V3D_SUBMIT_CL) {
        const auto& submit = *static_cast<drm_v3d_submit_cl*>(argument);
        list_at(submit.rcl_start, submit.rcl_end).front() = 0xff;
    }
    const int result = next_ioctl(node, request, argument);
    if (result == 0)
        follow_buffers(node, request, argument);
    return result;
}

} // namespace

extern "C" [[gnu::visibility("default")]] int ioctl(int descriptor, unsigned long request, ...) noexcept {
    va_list arguments;
    va_start(arguments, request);
    void* argument = va_arg(arguments, void*);
    va_end(arguments);
    // A wait must not hold the lock, which the thread that ends it needs.
    if (_IOC_TYPE(request) != DRM_IOCTL_BASE || _IOC_NR(request) >= DRM_COMMAND_END)
        return next_ioctl(descriptor, request, argument);
    try {
        static auto* const mutator = new JobMutator;
        return mutator->answer(descriptor, request, argument);
    } catch (const std::bad_alloc&) {
        errno = ENOMEM;
        return -1;
    }
}
