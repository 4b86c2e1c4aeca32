#include "compiler/glsl/large_stack.h"

#include <cstring>
#include <future>

#include <pthread.h>

#include "compiler/glsl/macro_growth.h"
#include "util/error.h"

namespace tepui::glsl {

void run_on_large_stack(const std::function<void()>& work) {
    // A term takes at least two bytes of source or two tokens of a macro, and glslang 12 takes 224 bytes of stack for
    // it.
    constexpr size_t stack_bytes = (2 * max_source_bytes + max_macro_tokens) * 128;
    using Task = std::packaged_task<void()>;
    Task task(work);
    auto start = [](void* argument) -> void* {
        (*static_cast<Task*>(argument))();
        return nullptr;
    };
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    pthread_t thread{};
    const int error = pthread_create(&thread, &attributes, start, &task);
    pthread_attr_destroy(&attributes);
    if (error != 0)
        fail(ErrorKind::Limit, "cannot start a thread with a stack of %zu MiB for glslang: %s", stack_bytes >> 20,
             std::strerror(error));
    pthread_join(thread, nullptr);
    task.get_future().get();
}

} // namespace tepui::glsl
